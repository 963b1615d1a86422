"""Files of OpenVINO's Python passes, run by the OpenVINO of another interpreter."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from passlens import load
from passlens.core.debugger.extensions import RulesError
from passlens.core.graph import Kind, find_faults
from passlens.core.rewrite.outcome import Verdict

HERE = Path(__file__).parent
MODEL = HERE.parent / "models" / "scaled.xml"
PASSES = HERE / "assorted_passes.py"


@pytest.fixture(scope="module")
def shared(runtimes_python):
    debugger = load(MODEL, rules=PASSES, python=runtimes_python)
    yield debugger
    debugger.close()


@pytest.fixture
def debugger(shared):
    yield shared
    assert find_faults(shared.graph) == []
    shared.reset()


def line_of(text):
    return next(at for at, line in enumerate(PASSES.read_text().splitlines(), 1) if text in line)


def apply_all(debugger, name):
    steps = []
    while matches := debugger.matches(name):
        steps.append(debugger.apply(matches[0]))
        assert len(steps) < 20
    return steps


def test_each_class_and_instance_is_a_pass(debugger):
    own = {each.name: each for each in debugger.pipeline.passes if each.source_file == str(PASSES)}
    assert {name for name, each in own.items() if not each.enabled} == {"ToAbs", "ToSine"}
    assert {"both", "ConstantFolding", "AddsEnds", "Picky"} <= own.keys()
    assert "OnOp" not in own
    assert own["SquaredRelu"].doc == "It makes what it matches."
    assert own["SquaredRelu"].source_line == line_of("class SquaredRelu")


def test_a_match_is_a_step_that_leaves_other_layers_as_they_were(debugger, tmp_path):
    others = {node.id: node for node in debugger.graph if node.op != "ReLU"}
    assert [m.names for m in debugger.matches("SquaredRelu")] == [("act0",), ("act1",), ("act2",)]
    assert len(apply_all(debugger, "SquaredRelu")) == 3
    assert all(debugger.graph[at] is node for at, node in others.items())
    debugger.save(tmp_path / "out.xml")
    saved = load(tmp_path / "out.xml")
    assert (saved.node("act2").op, saved.node("act2/ReLU").op) == ("Multiply", "ReLU")
    assert [node.name for node in saved.graph.of_kind(Kind.OUTPUT)] == ["y"]
    assert {str(node.data.dtype) for node in saved.graph.of_kind(Kind.CONSTANT)} == {"float16"}
    debugger.undo()
    assert [match.names for match in debugger.matches("SquaredRelu")] == [("act2",)]


def test_a_graph_rewrite_matches_the_nodes_that_it_registers(debugger):
    assert len(apply_all(debugger, "both")) == 6
    assert debugger.graph.op_counts() == {"Convert": 6, "Convolution": 3, "Multiply": 3, "Sin": 3}


def test_a_callback_that_raises_is_an_error_at_its_line(debugger):
    errors = debugger.outcomes("Raises", Verdict.ERROR)
    reason = f"assorted_passes.py, line {line_of('missing')}: KeyError: 'missing'"
    assert [(error.reason, error.delta) for error in errors] == [(reason, None)] * 3
    assert len(debugger.matches("SquaredRelu")) == 3


def test_why_not_names_the_predicate_or_the_callback_that_said_no(debugger):
    why = debugger.explain("Picky", "scale2")
    predicate = f"the predicate is_single (assorted_passes.py:{line_of('def is_single')})"
    assert why.reason.startswith(f'{predicate} said no to Convert "s2" at port 1 of scale2')
    assert why.culprit == debugger.node("s2").id
    why = debugger.explain("Picky", "conv0")
    assert why.verdict is Verdict.REFUSED
    assert (why.refusal.line, why.refusal.code) == (line_of("return False"), "return False")
    assert "wanted one tensor twice" in debugger.explain("Twice", "scale0").reason


def test_weights_that_are_overwritten_change_once(debugger):
    before = debugger.node("w1_compressed").data.array
    assert len(apply_all(debugger, "DoublesInPlace")) == 3
    np.testing.assert_array_equal(debugger.node("w1_compressed").data.array, 2 * before)


def test_a_changed_attribute_restates_the_shapes_below_it(debugger):
    debugger.apply(debugger.matches("Strides")[0])
    assert debugger.node("conv0").attr_ints("strides") == (2, 2)
    assert debugger.node("conv2").outputs[0].stated.shape == (1, 2, 3, 3)


def test_a_model_pass_may_change_the_interface(debugger):
    debugger.run("AddsEnds")
    graph = debugger.graph
    assert [node.name for node in graph.of_kind(Kind.INPUT)] == ["x", "extra"]
    assert [node.name for node in graph.of_kind(Kind.OUTPUT)] == ["y", "sum"]
    assert graph.op_counts()["Convert"] == 6


def test_a_crash_costs_only_its_own_match(debugger):
    why = debugger.explain("Crashes", "act0")
    assert (why.verdict, why.reason) == (Verdict.ERROR, "OpenVINO crashed with exit code 3")
    assert len(apply_all(debugger, "SquaredRelu")) == 3


def test_a_file_that_fails_to_load_names_its_line(runtimes_python, tmp_path):
    (file := tmp_path / "mine.py").write_text("from openvino.passes import MatcherPass\nx = 1 / 0")
    with pytest.raises(RulesError, match=r"^mine\.py, line 2: ZeroDivisionError"):
        load(MODEL, rules=file, python=runtimes_python)


@pytest.mark.skipif(find_spec("openvino") is not None, reason="OpenVINO is installed")
def test_without_openvino_one_line_says_what_to_install():
    with pytest.raises(RulesError, match=r"needs OpenVINO; install passlens\[openvino\], or give"):
        load(MODEL, rules=PASSES)

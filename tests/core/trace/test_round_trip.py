import math
import struct

import ml_dtypes
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from passlens.core.debugger import Debugger, Status, internals, load
from passlens.core.errors import UsageError
from passlens.core.graph import (
    UNKNOWN,
    Dialect,
    Fact,
    Graph,
    ModelInfo,
    Node,
    Opaque,
    Output,
    Shape,
    Tensor,
)
from passlens.core.graph.dims import symbol
from passlens.core.trace.passes import Recorded
from passlens.viewer.examples import ASSETS, TOUR
from tests.viewer.own_rules import RULE, with_rule

EXAMPLES = [ASSETS / "examples" / name for name in ("classifier.onnxtxt", "resize.xml")] + [TOUR]


def reopened(debugger, folder, **options):
    debugger.save_trace(folder / "t.passlens")
    return load(folder / "t.passlens", **options)


def move(debugger, name, number):
    history = internals(debugger).history
    if name == "jump":
        debugger.jump(number % (len(history.steps) + 1))
    elif name == "note":
        debugger.note(number % (len(history.steps) + 1), f"note {number} <b>é\n二")
    elif name == "layout":
        debugger.set_layout("NHWC" if debugger.graph.info.layout == "NCHW" else "NCHW")
    elif name == "skip" and (match := internals(debugger).scheduler.upcoming()):
        debugger.skip(match)
    else:
        for _ in range(1 + number % 3):
            debugger.step()


MOVES = st.sampled_from(["step", "step", "jump", "note", "layout", "skip"])


@settings(max_examples=25)
@given(st.sampled_from(EXAMPLES), st.lists(st.tuples(MOVES, st.integers(0, 20)), max_size=8))
def test_any_history_comes_back_whole(tmp_path, model, moves):
    debugger = load(model)
    for name, number in moves:
        move(debugger, name, number)
    again = reopened(debugger, tmp_path)
    assert internals(again).history.steps == internals(debugger).history.steps
    assert internals(again).history.refusals == internals(debugger).history.refusals
    assert (again.notes, again.report()) == (debugger.notes, debugger.report())
    assert again.pipeline.turns == debugger.pipeline.turns
    for position in (
        internals(debugger).history.position,
        0,
        len(internals(debugger).history.steps),
    ):
        assert again.graph == debugger.graph
        debugger.jump(position)
        again.jump(position)
    assert again.graph == debugger.graph


SIZES = st.integers(0, 9) | st.sampled_from([UNKNOWN, symbol("n"), symbol("n") * symbol("m") - 2])
TENSORS = st.one_of(
    npst.arrays(npst.floating_dtypes(endianness="="), npst.array_shapes(min_dims=0, min_side=0)),
    npst.arrays(st.sampled_from(["bool", "int8", "uint64", "complex64"]), (2, 1)),
    st.lists(st.binary(max_size=4)).map(lambda items: np.array(items, object)),
    st.sampled_from([ml_dtypes.bfloat16, ml_dtypes.int4]).map(lambda kind: np.ones(3, kind)),
).map(Tensor.of)
ATTRIBUTES = st.recursive(
    st.one_of(
        st.booleans(),
        st.integers(-(2**63), 2**63 - 1),
        st.floats(allow_nan=False),
        st.text(),
        st.just("not UTF-8: \udcff"),
        st.binary(),
        st.sampled_from(["float16", "object", ml_dtypes.float8_e5m2]).map(np.dtype),
        st.lists(SIZES, max_size=3).map(Shape),
        st.builds(Opaque, st.integers().map(b'<port id="%d"/>'.__mod__), st.text()),
        TENSORS,
    ),
    lambda items: st.lists(items, max_size=3).map(tuple),
    max_leaves=5,
)


def holding(attrs, stated=None):
    node = Node(3, "Odd", Dialect.OPENVINO, attrs=attrs, outputs=(Output("y", stated),))
    return Debugger(Graph(ModelInfo(Dialect.OPENVINO), [node]))


@settings(max_examples=80)
@given(st.dictionaries(st.text(max_size=4), ATTRIBUTES), st.none() | st.lists(SIZES, max_size=2))
@pytest.mark.slow
def test_attributes_of_every_kind_come_back(tmp_path, attrs, shape):
    debugger = holding(attrs, Fact.of(None, shape))
    node = reopened(debugger, tmp_path).graph[3]
    assert node == debugger.graph[3]
    assert repr(dict(node.attrs)) == repr(attrs)  # 1, 1.0 and True are equal


def test_nan_keeps_its_bits(tmp_path):
    back = reopened(holding({"a": -math.nan}), tmp_path).graph[3].attrs["a"]
    assert struct.pack("d", back) == struct.pack("d", -math.nan)


@pytest.mark.parametrize("model", EXAMPLES)
def test_the_model_is_saved_as_it_would_have_been(tmp_path, model):
    debugger = load(model)
    debugger.run()
    first, second = (tmp_path / f"{name}{model.suffix}" for name in "ab")
    debugger.save(first)
    reopened(debugger, tmp_path).save(second)
    assert first.read_bytes() == second.read_bytes()


def test_a_model_from_memory_is_embedded(tmp_path):
    debugger = load(onnx.parser.parse_model(EXAMPLES[0].read_text()))
    debugger.save_trace(tmp_path / "t.passlens", embed=False)
    assert load(tmp_path / "t.passlens").to_onnx() == debugger.to_onnx()


def test_it_is_known_by_its_content_under_any_name(tmp_path):
    load(TOUR).save_trace(tmp_path / "t.passlens")
    renamed = (tmp_path / "t.passlens").rename(tmp_path / "download.zip")
    assert load(renamed).graph == load(TOUR).graph


@pytest.fixture
def ruleless(tmp_path):
    """A trace, at its start, of a rule whose file has gone."""
    debugger, rules = with_rule(tmp_path, 1.0, passes=["times-one", "remove-identity"])
    debugger.run()
    debugger.set_layout("NHWC")
    debugger.note(2, "kept")
    debugger.reset()
    debugger.save_trace(tmp_path / "t.passlens")
    rules.unlink()
    return tmp_path / "t.passlens"


def test_step_goes_through_the_recorded_future_without_the_rules(ruleless):
    debugger = load(ruleless)
    recorded = list(internals(debugger).history.steps)
    assert debugger.pipeline["times-one"].doc == "Multiplying by one does nothing."
    assert internals(debugger).record.options.rules == ("mine.py",)
    for step in recorded:
        assert debugger.preview() is step.delta
        assert debugger.step() is step
    assert debugger.graph.op_counts() == {"Tanh": 2}
    assert (debugger.step(), debugger.notes) == (None, {2: "kept"})


def test_running_one_pass_keeps_the_rest_of_the_recording(ruleless):
    debugger = load(ruleless)
    recorded = list(internals(debugger).history.steps)
    assert debugger.run(recorded[0].pass_name) == recorded[:1]
    assert internals(debugger).history.steps == recorded


def test_other_switches_leave_the_recording(ruleless):
    debugger = load(ruleless, passes=["remove-identity"])
    debugger.run()
    assert debugger.graph.op_counts() == {"Mul": 1, "Tanh": 2}
    assert [step.pass_name for step in debugger.steps] == ["remove-identity"]
    assert debugger.notes == {2: "kept"}  # the run only repeated the first step
    debugger.reset()
    debugger.edit.bypass(debugger.search("Tanh")[0].id)
    assert debugger.notes == {}


def test_rules_that_are_given_take_the_place_of_the_recorded(ruleless, tmp_path):
    (tmp_path / "again.py").write_text(RULE.format(factor=1.0))
    assert isinstance(load(ruleless).pipeline["times-one"], Recorded)
    assert (
        "replace_uses" in load(ruleless, rules=tmp_path / "again.py").pipeline["times-one"].source
    )


def test_built_in_passes_go_on_from_the_end(tmp_path):
    part, whole = load(TOUR), load(TOUR)
    part.step()
    again = reopened(part, tmp_path)
    again.run()
    whole.run()
    assert again.graph.op_counts() == whole.graph.op_counts()


def test_a_note_stays_with_its_step_when_the_rules_are_edited(tmp_path):
    debugger, rules = with_rule(tmp_path, 1.0)
    old = debugger.step()
    debugger.note(1, "mine")
    rules.write_text(rules.read_text().replace("m.x)", 'edit.add("Identity", m.x))'))
    debugger.reload()
    assert debugger.steps[0] is not old
    assert debugger.notes == {1: "mine"}


def test_notes_need_a_step_that_exists():
    with pytest.raises(UsageError, match="there is no step 1"):
        load(TOUR).note(1, "too soon")


def test_the_load_options_are_kept_and_cannot_be_changed(tmp_path):
    feeds = {"x": np.array([1, 2], np.float32)}
    again = reopened(with_rule(tmp_path, 1.0, layout="nhwc", feeds=feeds)[0], tmp_path)
    assert (again.graph.info.layout, internals(again).record.options.layout) == ("NHWC", "nhwc")
    assert internals(again).verification.settings.feeds["x"].tolist() == [1, 2]
    with pytest.raises(UsageError, match="is a trace"):
        load(tmp_path / "t.passlens", layout="nchw")


def test_run_writes_verdicts_and_other_commands_take_the_trace(tmp_path, command):
    _, rules = with_rule(tmp_path, 1.0)
    model, out, trace = (tmp_path / name for name in ("m.onnxtxt", "o.onnx", "t.passlens"))
    rules.write_text(rules.read_text().replace("m.x)", 'edit.add("Neg", m.x))'))
    ran = command("run", model, "-o", out, "--rules", rules, "--verify", "--trace", trace)
    rules.unlink()
    assert (ran.status, out.exists()) == (1, False)
    debugger = load(trace)
    check = internals(debugger).verification.known(debugger.steps[0])
    assert (check.verdict, bool(check.difference.worst)) == ("differs", True)
    assert "times-one" in command("bisect", trace).out
    assert "times-one" in command("passes", trace).out
    assert "scale" in command("diff", model, trace).out
    assert command("why", trace, "--pass", "times-one", "--node", "first").status == 0
    assert command("run", trace, "-o", out).status == 0
    assert load(out).graph.op_counts() == debugger.graph.op_counts()


def test_run_writes_the_trace_when_it_stops_at_an_error(tmp_path, command):
    model, trace = ASSETS / "examples" / "sparse_error.pb", tmp_path / "t.passlens"
    assert command("run", model, "-o", tmp_path / "o.pb", "--trace", trace).status == 1
    assert load(trace).steps[-1].status is Status.ERROR


@pytest.mark.parametrize("name", ["m.onnxtxt", "o.onnx", "nowhere/t.passlens", "r.json"])
def test_run_refuses_a_bad_place_before_it_starts(tmp_path, command, name):
    with_rule(tmp_path, 1.0)
    files = ["-o", tmp_path / "o.onnx", "--report", tmp_path / "r.json", "--trace", tmp_path / name]
    ran = command("run", tmp_path / "m.onnxtxt", *files)
    assert (ran.status, ran.out) == (2, "")

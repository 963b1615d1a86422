"""What every dialect must do. The toy one is the manual's, installed as a package would be."""

import os
import pickle
import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import passlens
from passlens import Dialect, Kind, PasslensError, op, rule, value
from passlens.core.debugger import internals
from passlens.core.dialects import definition_of, registry
from passlens.core.graph import Delta, Value
from passlens.core.process.interpreters import checked_python
from passlens.core.verify.engines import Engines
from passlens.viewer.features.canvas.actions import select
from passlens.viewer.features.inspector import panel as inspector
from passlens.viewer.session.session import Session
from tests.core.dialects.tflite import models
from tests.core.dialects.torch.files import archives

MANUAL = (Path(__file__).parents[3] / "docs" / "dialects.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


ONNX = """<ir_version: 8, opset_import: ["" : 17]>
g (float[2,3] x) => (float[2,3] y) { [a] t = Relu(x)  [b] y = Relu(t) }"""
FLOAT = "value { type: DT_FLOAT } }"
TENSORFLOW = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" {FLOAT}
  attr {{ key: "shape" value {{ shape {{ dim {{ size: 2 }} dim {{ size: 3 }} }} }} }} }}
node {{ name: "a" op: "Relu" input: "x" attr {{ key: "T" {FLOAT} }}
node {{ name: "b" op: "Relu" input: "a" attr {{ key: "T" {FLOAT} }}"""
DIMS = "<dim>2</dim><dim>3</dim>"
IN = f'<input><port id="0" precision="FP32">{DIMS}</port></input>'
OUT = f'<output><port id="1" precision="FP32" names="{{}}">{DIMS}</port></output>'
EDGE = '<edge from-layer="{}" from-port="1" to-layer="{}" to-port="0"/>'
OPENVINO = f"""<net name="g" version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1">
  <data shape="2,3" element_type="f32"/>{OUT.format("x")}</layer>
<layer id="1" name="a" type="ReLU" version="opset1">{IN}{OUT.format("t")}</layer>
<layer id="2" name="b" type="ReLU" version="opset1">{IN}{OUT.format("y")}</layer>
<layer id="3" name="y/sink" type="Result" version="opset1">{IN}</layer>
</layers><edges>{"".join(EDGE.format(at, at + 1) for at in range(3))}</edges></net>"""
X = np.array([[-1, 2, 3], [4, -5, 6]], np.float32)


@dataclass(frozen=True)
class Case:
    """A model that is b = relu(a = relu(x)), and the dialect's names for two ops."""

    dialect: str
    suffix: str
    text: str | bytes | dict  # or an archive's members
    relu: str
    times: str

    def constant(self, number):
        """To torch, a bare number is an argument of the call."""
        return [number] if self.dialect == "torch" else number

    def counts(self, relu, times=0):
        """As `op_counts` spells them, with no domain."""
        counts = {self.relu: relu, self.times: times}
        return {name.rpartition(".")[2]: count for name, count in counts.items() if count}


CASES = [
    Case("onnx", ".onnxtxt", ONNX, "Relu", "Mul"),
    Case("tensorflow", ".pbtxt", TENSORFLOW, "Relu", "Mul"),
    Case("openvino", ".xml", OPENVINO, "ReLU", "Multiply"),
    Case("torch", ".pt2", archives.members(archives.relus()), "aten.relu", "aten.mul"),
    Case("tflite", ".tflite", models.relus(), "RELU", "MUL"),
    Case("toy", ".toy", block("json"), "relu", "times"),
]


def install(folder, name, target):
    metadata = folder / f"{name}-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[passlens.dialects]\n{name} = {target}\n")


@pytest.fixture(scope="module", autouse=True)
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "toy_dialect.py").write_text(block("python"))
    points = tomllib.loads(block("toml"))["project"]["entry-points"]["passlens.dialects"]
    install(folder, "toy", points["toy"])
    install(folder, "broken", "no_such_module:Broken")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        registry._installed.cache_clear()
        yield folder
    registry._installed.cache_clear()
    definition_of.cache_clear()


@pytest.fixture(params=CASES, ids=lambda case: case.dialect)
def case(request):
    return request.param


@pytest.fixture
def model(case, tmp_path):
    path = tmp_path / f"model{case.suffix}"
    if isinstance(case.text, dict):
        return archives.write(path, case.text)
    path.write_bytes(case.text if isinstance(case.text, bytes) else case.text.encode())
    return path


@pytest.fixture
def python(case, request):
    """For the tests that compute: passlens has no kernels of its own for torch."""
    return request.getfixturevalue("torch_python") if case.dialect == "torch" else None


@pytest.fixture
def checked(debugger, python):
    """Lets the debugger's checks use that interpreter."""
    internals(debugger).verification.python = python and checked_python(python)


@pytest.fixture
def debugger(case, model):
    """Its rule puts a multiplication by 1 in the place of the second relu, which is right."""

    @rule(
        op(case.relu, op(case.relu, value("x"), role="first"), role="second"),
        formats=[case.dialect],
    )
    def scale(m, edit):
        edit.replace(m.second, case.times, m.first, edit.constant(1.0), **m.second.record.attrs)

    debugger = passlens.load(model, rules=[scale])
    yield debugger
    debugger.close()


def result(debugger):
    debugger.set_feeds({"x": X})
    return debugger.tensor("b")


def test_load_and_infer(case, debugger):
    assert debugger.graph.info.format is Dialect(case.dialect)
    assert debugger.graph.op_counts() == case.counts(relu=2)
    assert str(internals(debugger).facts(Value(debugger.node("a").id))) == "float32[2,3]"


def test_match_rewrite_check_and_undo(case, debugger, checked):
    before = debugger.graph.fork()
    (match,) = debugger.matches("scale")
    assert debugger.check(match).verdict == "exact"
    debugger.apply(match)
    assert debugger.graph.op_counts() == case.counts(relu=1, times=1)
    assert debugger.check_whole().verdict == "exact"
    debugger.undo()
    assert debugger.graph == before


def test_a_shared_pass_fires(case, model):
    debugger = passlens.load(model, passes=["fold-constants"])
    debugger.edit.insert("a", case.times, case.constant(-2.0))
    (constant,) = debugger.graph.of_kind(Kind.CONSTANT)
    debugger.edit.insert(constant.id, case.times, case.constant(3.0))
    assert debugger.graph.op_counts() == case.counts(relu=2, times=2)
    debugger.run()
    assert debugger.graph.op_counts() == case.counts(relu=2, times=1)
    assert [node.data.array for node in debugger.graph.of_kind(Kind.CONSTANT)] == [-6]


@pytest.mark.slow
def test_a_wrong_edit_is_caught(case, debugger, checked):
    debugger.edit.insert("a", case.times, 2.0)
    assert debugger.check(1).verdict == "differs"
    np.testing.assert_array_equal(result(debugger), 2 * np.maximum(X, 0))


def test_edits_by_hand_are_saved(case, debugger, python, tmp_path):
    debugger.edit.insert("a", case.times, case.constant(2.0))
    (constant,) = debugger.graph.of_kind(Kind.CONSTANT)
    debugger.edit.set_constant(constant.id, 3)
    debugger.edit.rename("a", "first")
    debugger.edit.mark_output("first", "early")
    debugger.save(saved := tmp_path / f"saved{case.suffix}")
    again = passlens.load(saved, python=python)
    assert again.node("first").full_op == case.relu
    np.testing.assert_array_equal(result(again), 3 * np.maximum(X, 0))
    again.close()


def test_the_inspector_shows_the_model_and_every_node(case, debugger):
    debugger.run("scale")
    session = Session(debugger, is_guest=True)
    assert repr(definition_of(case.dialect).title) in str(inspector.render(session))
    for node in debugger.graph:
        select(session, str(node.id))
        assert repr(node.label) in str(inspector.render(session))


def test_diff(case, debugger, model, python, tmp_path):
    debugger.save(same := tmp_path / f"same{case.suffix}")
    assert not passlens.diff(model, same)
    debugger.edit.insert("a", case.times, 2.0)
    debugger.save(other := tmp_path / f"other{case.suffix}")
    found = passlens.diff(model, other, verify=True, python=python)
    assert any(case.times.rpartition(".")[2] in name for name in found.added)
    assert not found.removed
    assert found.bisection.check.verdict == "differs"


def test_trace(debugger, tmp_path):
    start = debugger.graph.fork()
    debugger.run("scale")
    debugger.save_trace(trace := tmp_path / "work.passlens")
    again = passlens.load(trace)
    again.jump(1)
    assert again.graph == debugger.graph != start
    again.undo()
    assert again.graph == start


def test_draw(case, debugger, tmp_path):
    debugger.run("scale")
    passlens.export(debugger, picture := tmp_path / "graph.svg")
    words = {text.strip() for text in ElementTree.parse(picture).getroot().itertext()}
    assert {case.relu, case.times, "2×3"} <= words


def test_a_bad_file_and_a_wrong_name_get_a_line(case, debugger, tmp_path):
    (bad := tmp_path / f"bad{case.suffix}").write_text("<{ nonsense")
    with pytest.raises(PasslensError, match=r"bad\."):
        passlens.load(bad)
    with pytest.raises(PasslensError, match=f"must end in .*{case.suffix}"):
        debugger.save(tmp_path / "model.other")


def test_each_node_runs_on_its_own_dialect(debugger, python):
    graph, last = debugger.graph.fork(), debugger.node("b")
    graph.apply(
        Delta(changed=((last, replace(last, op="relu", domain="", dialect=Dialect("toy"))),))
    )
    with Engines(python=python) as engines:
        ((given,),) = engines.run(graph, [{debugger.node("x").id: X}])
    np.testing.assert_array_equal(given, np.maximum(X, 0))


def test_a_file_of_rules_runs_on_an_added_dialect(site, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    (model := tmp_path / "model.toy").write_text(block("json"))
    (rules := tmp_path / "rules.py").write_text(
        "from passlens import op, rule\n"
        "@rule(op('relu', op('relu', role='first'), role='second'), formats=['toy'])\n"
        "def once(m, edit): edit.replace_uses(m.second, m.first)\n"
    )
    command = [Path(sys.executable).with_name("passlens"), "run", model, "--rules", rules]
    subprocess.run([*command, "-o", tmp_path / "out.toy"], check=True)
    assert passlens.load(tmp_path / "out.toy").graph.op_counts() == {"relu": 1}


def test_an_added_dialect_is_a_member_like_the_others():
    toy = Dialect("toy")
    assert toy is Dialect("toy") is pickle.loads(pickle.dumps(toy))
    assert (toy, toy.name, toy.value, str(toy)) == ("toy", "TOY", "toy", "toy")
    assert list(Dialect) == ["onnx", "tensorflow", "openvino", "torch", "tflite"]
    with pytest.raises(ValueError, match="nothing"):
        Dialect("nothing")


def test_a_broken_package_is_named_when_a_file_is_not_recognised(tmp_path):
    (path := tmp_path / "model.broken").write_text("text")
    with pytest.raises(PasslensError, match=r'\.toy; the dialect "broken".*no_such_module'):
        passlens.load(path)


def test_a_trace_needs_its_dialect_and_imports_nothing_that_it_names(tmp_path):
    (model := tmp_path / "model.toy").write_text(block("json"))
    passlens.load(model).save_trace(tmp_path / "work.passlens")
    (tmp_path / "toy.py").write_text("raise SystemExit('imported')")
    program = "import passlens\ntry: passlens.load('work.passlens')\n"
    program += "except passlens.PasslensError as error: print(error)"
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "cannot open work.passlens: the dialect 'toy' is not installed\n"

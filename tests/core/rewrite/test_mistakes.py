"""A beginner's mistake is named, with the file and line, and never passes in silence."""

import numpy as np
import onnx
import pytest

from passlens import PasslensError, load, op, rule
from tests.onnx_models import model_from_text

MODEL = model_from_text("g (float[4] x) => (float[4] y) { y = Relu(x) }")
HEAD = "from passlens import const, either, graph_pass, kernel, op, optional, rule, value\n"
RULE = '@rule(op("Relu", value("x")))\ndef mine(m, edit):\n    {}\n'


def write(tmp_path, text, name="mine.py"):
    (tmp_path / name).write_text(HEAD + text)
    return tmp_path / name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@graph_pass\ndef mine(graph): pass", "needs brackets"),
        ("@kernel\ndef mine(x): pass", "needs an op"),
        ("@graph_pass()\ndef mine(graph, edit): pass", r"must take \(graph\)"),
        ('@rule(op("Relu"))\ndef mine(m): pass', r"must take \(m, edit\)"),
        ('@rule(op("Relu"))\ndef mine(m, edit): yield', "plain function"),
        ('rule(op("Relu", value("root")))', "m.root is taken"),
        ('rule(op("Relu", role="graph"))', "m.graph is taken"),
        ('const("c")', 'role="c"'),
        ('either("Add", "Sub")', "either takes patterns"),
        ("optional(const())", "optional takes an op"),
    ],
)
def test_a_mistake_in_a_definition_stops_the_file_loading(tmp_path, text, message):
    with pytest.raises(PasslensError, match=f"mine.py, line 2: .*{message}"):
        load(MODEL, rules=write(tmp_path, text))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('edit.replace(m.x, "Abs", m.x)', "x is a tensor"),
        ("edit.remove(m.x)", "x is a tensor"),
        ("edit.replace(m.root, m.x)", "edit.replace_uses takes tensors"),
        ('edit.replace(m.root, "Abs", m.root.inputs)', "unpack it"),
        ('edit.replace(m.root, "Abs", X=m.x)', "by position"),
        ('edit.replace(m.root, "Elu", m.x, attrs={"alpha": 1.0})', "as a keyword"),
    ],
)
def test_a_mistake_in_an_edit_is_an_error_step(tmp_path, body, message):
    (step,) = load(MODEL, rules=write(tmp_path, RULE.format(body))).run()
    assert "mine.py, line 4" in step.reason
    assert message in step.reason


def test_returning_the_replacement_is_explained(tmp_path):
    debugger = load(MODEL, rules=write(tmp_path, RULE.format("return m.x")))
    assert "pass it to edit.replace_uses" in debugger.explain("mine", "y").reason


def test_a_clash_names_both_files_and_one_file_twice_is_no_clash(tmp_path):
    a, b = (write(tmp_path, RULE.format("pass"), name) for name in ("a.py", "b.py"))
    with pytest.raises(PasslensError, match=r"a\.py, line 2 and .*b\.py, line 2"):
        load(MODEL, rules=[a, b])
    assert "mine" in load(MODEL, rules=[a, str(a)]).pipeline


def test_an_undecorated_function_is_not_ignored():
    with pytest.raises(PasslensError, match="write is neither"):
        load(MODEL, rules=[write])


def test_a_condition_that_finds_nothing_skips_the_pass():
    @rule(op("Relu", role="root"), condition=lambda graph: graph.nodes("Conv"))
    def mine(m, edit):
        edit.replace(m.root, "Abs", m.root.input())

    assert load(MODEL, rules=mine).explain("mine", "y").verdict == "skipped"


def test_a_numpy_type_is_a_type_attribute():
    @rule(op("Relu"))
    def mine(m, edit):
        edit.replace(m.root, "Cast", m.root.input(), to=np.float32)

    debugger = load(MODEL, rules=mine)
    debugger.run()
    assert debugger.to_onnx().graph.node[0].attribute[0].i == onnx.TensorProto.FLOAT

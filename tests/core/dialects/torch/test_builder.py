import numpy as np
import pytest

from passlens import Verdict, op, rule
from passlens.core.debugger import internals
from passlens.core.dialects import definition_of
from passlens.core.errors import EditError
from passlens.core.graph import Value
from tests.core.dialects.torch.calls import debugger_of

MODEL = """x = float32['b', 4]; w = ramp[4]; n = aten.sym_size.int(self=x, dim=0)
    s = mylib.scale(x=x, by=2.0); a = aten.add.Tensor(self=x, other=1e-5)
    y = aten.mul.Tensor(self=a, other=w); v = aten.view(self=y, size=[n, 2, 2]); return v, s"""


def spelled(node):
    arguments = ", ".join(f"{name}={value}" for name, value in node.attrs.items())
    return f"{node.full_op}.{node.version}({arguments})"


def made(target, inputs, **attrs):
    @rule(op("aten.mul", role="old"))
    def make(m, edit):
        known = {"x": m.old.input(0), "w": m.old.input(1), "-": None}
        known["n"] = m.graph.nodes("aten.sym_size")[0]
        edit.replace(m.old, target, *map(known.get, inputs), **attrs)

    debugger = debugger_of(MODEL, make)
    return debugger, debugger.explain("make", "y")


@pytest.mark.parametrize(
    ("target", "inputs", "attrs", "call", "fact"),
    [
        ("aten.sub", "xw", {}, "Tensor(self=%0, other=%1)", "float32[b,4]"),
        ("aten.sub.Tensor", "x", {"other": 2}, "Tensor(self=%0, other=2)", "float32[b,4]"),
        ("aten.gt", "x", {"other": 0}, "Scalar(self=%0, other=0)", "bool[b,4]"),
        ("aten.gt", "xn", {}, "Scalar(self=%0, other=%1)", "bool[b,4]"),
        ("aten.cat", "xx", {"dim": 1}, "default(tensors=(%0, %1), dim=1)", "float32[b,8]"),
        ("aten.mean", "x", {"dim": 0}, "dim(self=%0, dim=(0,))", "float32[4]"),
        ("aten.to", "x", {"dtype": np.int32}, "dtype(self=%0, dtype=torch.int32)", "int32[b,4]"),
        (
            "aten.reshape",
            "xn",
            {"shape": [-1, "%1"]},
            "default(self=%0, shape=(-1, %1))",
            "float32[4,b]",
        ),
        (
            "aten.rms_norm",
            "xw",
            {"normalized_shape": [4], "eps": 1e-6},
            "default(input=%0, normalized_shape=(4,), weight=%1, eps=1e-06)",
            "float32[b,4]",
        ),
        (
            "aten.layer_norm",
            "x-w",
            {"normalized_shape": 4},
            "default(input=%0, normalized_shape=(4,), weight=None, bias=%1)",
            "float32[b,4]",
        ),
        ("mylib.scale", "x", {"by": 3}, "default(x=%0, by=3.0)", "?"),
        ("mylib.mix", "xww", {"input_names": [*"abb"]}, "default(a=%0, b=(%1, %2))", "?"),
        ("torch.mul", "x", {"arg1": 2}, "(arg0=%0, arg1=2)", "float32[b,4]"),
    ],
)
def test_a_new_node_gets_its_overload_slots_and_type(target, inputs, attrs, call, fact):
    debugger, _ = made(target, inputs, **attrs)
    debugger.apply(debugger.matches("make")[0])
    node = debugger.node("y")
    assert spelled(node) == f"{target.removesuffix('.Tensor')}.{call}"
    assert None not in debugger.graph.inputs(node.id)
    assert str(internals(debugger).facts(Value(node.id))) == fact


@pytest.mark.parametrize(
    ("target", "inputs", "attrs", "reason"),
    [
        ("aten.softmax", "x", {}, "aten.softmax needs the argument dim"),
        ("aten.softmax", "x", {"axis": 1}, 'no argument "axis"; it has self, dim, dtype'),
        ("aten.softmax", "x", {"dim": 0.5}, "dim of aten.softmax takes a whole number, not 0.5"),
        ("aten.relu", "xw", {}, "no argument for its last 1"),
        ("aten.topk", "x", {"k": 1}, "give outputs=2"),
        ("mylib.mix", "x", {}, "input_names="),
        ("Relu", "x", {}, "namespace"),
    ],
)
def test_a_call_that_torch_would_reject_is_refused(target, inputs, attrs, reason):
    _, explanation = made(target, inputs, **attrs)
    assert explanation.verdict is not Verdict.MATCHES
    assert reason in explanation.reason


@pytest.mark.parametrize(
    ("typed", "call"),
    [
        ("aten.relu", "aten.relu.default(self=%0)"),
        ("aten.mul(0.1)", "aten.mul.Tensor(self=%0, other=0.1)"),
        ("aten.softmax(-1)", "aten.softmax.int(self=%0, dim=-1)"),
        ("aten.gelu(approximate=tanh)", "aten.gelu.default(self=%0, approximate=tanh)"),
        ("aten.sub(w, ...)", "aten.sub.Tensor(self=%0, other=%1)"),
        ("aten.add([1, 2, 3, 4])", "aten.add.Tensor(self=%0, other=%1)"),
        ("aten.flip([0])", "aten.flip.default(self=%0, dims=(0,))"),
        ("torch.clamp(0, 6)", "torch.clamp.(arg0=%0, arg1=0, arg2=6)"),
    ],
)
def test_insertion_by_hand(typed, call):
    step = debugger_of(MODEL).edit.insert("a", typed)
    assert [spelled(node) for node in step.delta.added if node.data is None] == [call]


def test_attributes_by_hand():
    debugger = debugger_of(MODEL)
    debugger.edit.set_attribute("a", "other", "1e-6")
    debugger.edit.set_attribute("a", "alpha", "2")
    debugger.edit.set_attribute("v", "size", "[%1, 4, 1]")
    assert spelled(debugger.node("a")) == "aten.add.Tensor(self=%0, other=1e-06, alpha=2)"
    assert str(internals(debugger).facts(Value(debugger.node("v").id))) == "float32[b,4,1]"
    with pytest.raises(EditError, match="needs the argument other"):
        debugger.edit.set_attribute("a", "other", None)
    with pytest.raises(EditError, match="do not broadcast"):
        debugger.edit.insert("a", "aten.add([1, 2, 3])")


def test_why_not_names_the_literal():
    @rule(op("aten.add", attrs={"other": 1e-6}))
    def epsilon(m, edit):
        edit.replace_uses(m.root, m.root.input(0))

    reason = debugger_of(MODEL, epsilon).explain("epsilon", "a").reason
    assert "other of a is 1e-05, not 1e-06" in reason


def test_a_box_shows_literals_and_names_ports():
    debugger, captions = debugger_of(MODEL), definition_of("torch").captions
    assert captions.attribute_rows(debugger.node("a")) == ["other 1e-05"]
    assert captions.attribute_rows(debugger.node("y")) == []
    assert captions.port_names(debugger.node("v")) == ["self", "size[0]"]


@pytest.mark.parametrize("typed", definition_of("torch").catalogue.examples.split(", "))
def test_what_the_page_suggests_can_be_inserted(typed):
    step = debugger_of(MODEL).edit.insert("a", typed)
    assert [node.full_op for node in step.delta.added] == [typed.partition("(")[0]]

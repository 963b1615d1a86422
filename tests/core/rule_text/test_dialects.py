import numpy as np
import pytest

from passlens import load
from passlens.core.rule_text import RuleTextError
from passlens.testing import assert_same_results
from passlens.viewer.examples import TOUR
from tests.core.dialects.torch.calls import debugger_of
from tests.core.rule_text.test_python import assert_both_do_the_same
from tests.sketch import Sketch, fact, ir_sketch

TORCH = """x = float32['b', 4]; w = ramp[4]; n = aten.sym_size.int(self=x, dim=0)
    a = aten.div.Tensor(self=x, other=4); b = aten.div.Tensor(self=a, other=w)
    c = aten.mul.Tensor(self=b, other=1); r = aten.relu(self=c)
    s = aten.softmax.int(self=r, dim=-1)
    g = aten.gelu(self=s); j = aten.cat(tensors=[g, g], dim=1)
    v = aten.view(self=j, size=[n, 8]); return v"""


def fire(debugger, text):
    """Gives the ops that the rule adds at its first match."""
    name = debugger.add_rewrite(text)
    refused = [each.reason for each in debugger.find(text, refused=True)]
    steps = debugger.run(name)
    assert [step.status for step in steps] == ["applied"] * max(len(steps), 1), refused
    assert debugger.edit.problems() == {}
    return [node for node in steps[0].delta.added if node.kind.value == "op"]


def reopened(debugger, path):
    debugger.save(path)
    again = load(path)
    assert (again.faults(), again.edit.problems()) == ([], {})
    return again


def test_tensorflow_nodes_state_their_types(tmp_path):
    g, half = Sketch(), np.dtype("float16")
    x = g.op("Relu", g.input("x", [2, 3], "float16"), T=half)
    joined = g.op("ConcatV2", x, x, 0, T=half, N=2)
    debugger = g.debugger(g.op("Mean", joined, [1], T=half), passes=[])
    (new,) = fire(debugger, "Relu(x) => Maximum(x, 0)")
    assert new.attrs == {"T": half}
    (_, new) = fire(
        debugger, "Mean(x, axes, keep_dims=false) => RealDiv(Sum(x, axes), shape(x)[1])"
    )
    assert_same_results(debugger)
    _, new = fire(debugger, "ConcatV2(x, x, 0) => ConcatV2(x, Slice(x, [0, 0], [0, 3]), x, 0)")
    assert new.attrs == {"T": half, "N": 3, "Tidx": np.int32}
    assert reopened(debugger, tmp_path / "new.pb").graph.op_counts()["Sum"] == 1


def test_an_op_whose_type_is_not_its_first_inputs_keeps_it():
    g, single = Sketch(), np.dtype("float32")
    x = g.input("x", [2])
    debugger = g.debugger(g.op("SelectV2", g.op("Less", x, x, T=single), x, x, T=single), passes=[])
    new = fire(debugger, "SelectV2(Less(x, x), a, b) => SelectV2(Greater(x, 0), a, b)")
    assert [each.attrs for each in new] == [{"T": single}] * 2
    g = ir_sketch()
    x = g.input("x", [2])
    debugger = g.debugger(g.op("Less", x, x, version="opset1", stated=fact([2], "bool")), passes=[])
    _, new = fire(debugger, "Less(x, x) => Less(x, Negative(x))")
    assert new.outputs[0].stated.dtype == bool


def test_ir_attributes_are_values_though_the_file_has_text(tmp_path):
    g = ir_sketch()
    x = g.op("ReLU", g.input("x", [2, 3]), version="opset1", stated=fact([2, 3]))
    y = g.op("SoftMax", x, version="opset8", axis="1", stated=fact([2, 3]))
    z = g.op("Convert", y, version="opset1", destination_type="f16", stated=fact([2, 3], "f2"))
    debugger = g.debugger(z, passes=[])
    assert len(debugger.find("Convert(Softmax(x, axis=1), destination_type=float16)")) == 1
    (new,) = fire(debugger, "Relu(x) => Maximum(x, 0)")
    assert (new.version, new.attrs) == ("opset1", {"auto_broadcast": "numpy"})
    (new,) = fire(debugger, "Softmax(x, axis=a) => Softmax(x, axis=a - rank(x)) if a >= 0")
    assert (new.version, new.attrs) == ("opset8", {"axis": "-1"})
    assert_same_results(debugger)
    fire(
        debugger,
        "Maximum(x, 0) => Convert(Convert(x, destination_type=int8), destination_type=float32)",
    )
    assert reopened(debugger, tmp_path / "new.xml").graph.op_counts()["Convert"] == 3


@pytest.mark.parametrize(
    ("text", "count", "made"),
    [
        ("aten.mul(1, x) => x", 1, []),
        ("aten.div(x, c) => aten.mul(x, 1 / c) if const(c)", 2, ["mul(self=%0, other=0.25)"]),
        ("torch.ops.aten.relu.default(x) => aten.clamp(x, 0)", 1, ["clamp(self=%0, min=0)"]),
        (
            "aten.softmax(x, d) => aten.exp(aten.log_softmax(x, d))",
            1,
            ["log_softmax(self=%0, dim=-1)", "exp(self=%0)"],
        ),
        (
            'aten.gelu(x, approximate="none") => aten.gelu(x, approximate="tanh")',
            1,
            ["gelu(self=%0, approximate=tanh)"],
        ),
        (
            "aten.cat(x, x) => aten.cat(x, aten.alias(x))",
            1,
            ["alias(self=%0)", "cat(tensors=(%0, %1), dim=1)"],
        ),
    ],
)
def test_torch_numbers_are_arguments(text, count, made, tmp_path):
    debugger = debugger_of(TORCH)
    spelled = [
        f"{new.op}({', '.join(f'{name}={value}' for name, value in new.attrs.items())})"
        for new in fire(debugger, text)
    ]
    assert (len(debugger.steps), spelled) == (count, made)
    assert_both_do_the_same(lambda rules: debugger_of(TORCH, *rules), text, tmp_path)


def test_tflite_rules_keep_the_results(tmp_path):
    pytest.importorskip("ai_edge_litert")
    from tests.core.dialects.tflite import models

    (path := tmp_path / "old.tflite").write_bytes(models.relus())
    debugger = load(path, passes=[])
    fire(debugger, "RELU(RELU(x)) => MAXIMUM(MUL(x, 1), 0)")
    fire(debugger, 'MUL(1, x, fused_activation_function="NONE") => RESHAPE(x, shape(x))')
    assert_same_results(debugger)
    again = reopened(debugger, tmp_path / "new.tflite")
    assert again.graph.op_counts() == {"MAXIMUM": 1, "RESHAPE": 1}


@pytest.mark.parametrize(
    ("make", "text", "said"),
    [
        (lambda: debugger_of(TORCH), "relu(x)", 'did you mean "aten.relu"?'),
        (lambda: debugger_of(TORCH), "aten.softmax(x, axis=1)", 'no attribute "axis"'),
        (lambda: load(TOUR), "Transpose(x, p) => Relu(x, p)", "takes 1 input, not 2"),
        (lambda: load(TOUR), "Transpose(x, p) => Conv3D(x, p)", "are not known"),
        (lambda: load(TOUR), "Transpose(x, perm=p)", 'no attribute "perm"'),
    ],
)
def test_mistakes_are_told_in_the_dialects_own_terms(make, text, said):
    with pytest.raises(RuleTextError) as raised:
        make().find(text)
    assert said in str(raised.value)


def test_a_hint_is_the_dialects_usual_name():
    with pytest.raises(RuleTextError, match=r'did you mean "aten\.silu"'):
        debugger_of(TORCH).find("silu(x)")
    g = ir_sketch()
    with pytest.raises(RuleTextError, match='did you mean "Multiply"'):
        g.debugger(g.op("Relu", g.input("x", [2])), passes=[]).find("Mul(x, y)")

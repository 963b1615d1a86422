import onnx
import onnxslim
import pytest

import passlens
from passlens.core.debugger.debugger import internals

TEXT = """<ir_version: 8, opset_import: ["" : 17]>
g (float[1,1,4,4] x, int64[8] p) => (float[1,1,H,W] y)
<float[1,1,1,1] w = {2}, float[1] s = {3}, float[1] b = {4}, float[1] m = {5}, float[1] v = {6},
 float[4] k = {1, 2, 3, 4}, float[4] j = {-1, -2, -3, -4},
 float[1,1,1,1] u = {7}> {
    [conv] c = Conv(x, w)
    [norm] n = BatchNormalization(c, s, b, m, v)
    [skip] i = Identity(n)
    [one] t1 = Tanh(i)
    [two] t2 = Tanh(i)
    [neg] minus = Neg(k)
    [left] l = Div(t1, minus)
    [right] r = Sub(t2, j)
    [sum] z = Max(l, r)
    [pad] padded = Pad<mode = "reflect">(z, p)
    [last] y = Conv(padded, u)
}"""


@pytest.fixture(scope="module")
def slimmed():
    with passlens.record() as recording:
        result = onnxslim.slim(onnx.parser.parse_model(TEXT))
    assert recording.remarks == []
    (debugger,) = recording.debuggers
    return debugger, result


def test_each_rewrite_is_a_named_step_in_its_pass(slimmed):
    steps = {step.pass_name: [run.name for run in step.source.passes] for step in slimmed[0].steps}
    assert steps.pop("shape_infer") == []
    assert steps.pop("update_outputs_dims")[-2:] == ["slim", "update_outputs_dims"]
    assert steps == {
        "fold_constants": ["optimize", "fold_constants"],
        "FusionConvBN": ["optimize", "graph_fusion"],
        "dead_node_elimination": ["optimize", "dead_node_elimination"],
        "subexpression_elimination": ["optimize", "subexpression_elimination"],
        "tie_weights": ["optimize", "tie_weights"],
    }


def test_a_fusion_is_whole_though_onnxslim_adds_its_node_later(slimmed):
    debugger, _ = slimmed
    for position in range(len(debugger.steps) + 1):
        debugger.jump(position)
        assert debugger.faults() == []


def test_the_result_is_untouched_and_is_the_last_graph(slimmed):
    debugger, result = slimmed
    assert result == onnxslim.slim(onnx.parser.parse_model(TEXT))
    debugger.jump(len(debugger.steps))
    recorded, real = (
        sorted((n.name, n.op_type, [*n.input], [*n.output]) for n in model.graph.node)
        for model in (debugger.to_onnx(), result)
    )
    assert recorded == real


def test_a_refusal_by_parameter_check_is_kept(slimmed):
    attempts = internals(slimmed[0]).record.program.attempts
    refused = {(each.pass_name, each.names) for each in attempts}
    assert ("FusionPadConv", ("last",)) in refused

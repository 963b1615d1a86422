import numpy as np
import onnx
import onnxruntime
import pytest

from passlens.core.accuracy.pairing import pair
from passlens.core.dialects.quantisation import Encoding
from passlens.core.formats import adopt_model
from passlens.core.graph import Dialect, Edge, Graph, Kind, ModelInfo, Node, Tensor
from tests.core.accuracy.models import attention, build, convnet, normal, residual
from tests.quantised import converted, nameless, preprocessed

FORMS = ["qdq", "qop", "dynamic", "int4", "fp16"]


def paired(before, after):
    return pair(adopt_model(before, ()), adopt_model(after, ()))


def layout(pairing):
    return [(each.ops, each.lead, each.nodes, len(each.weights)) for each in pairing.counterparts]


def ops_for(pairing, name):
    (node,) = (node for node in pairing.before if node.name == name and node.id in pairing.of_op)
    return [pairing.after[each].op for each in pairing.of_op[node.id].nodes]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("make", [convnet, attention])
def test_every_op_is_paired_and_in_the_same_way_without_names(make, form):
    model, feed = make()
    after = converted(model, form, feed)
    pairing = paired(model, after)
    assert pairing.unpaired == pairing.unpaired_after == ()
    assert len(pairing.of_op) == len(model.graph.node)
    assert layout(paired(model, nameless(after))) == layout(pairing)


def test_a_quantiser_belongs_to_the_producer_and_that_of_an_input_to_its_reader():
    model, feed = convnet()
    pairing = paired(model, converted(model, "qop", feed))
    assert ops_for(pairing, "c1") == ops_for(pairing, "r1") == ["QuantizeLinear", "QLinearConv"]
    assert ops_for(pairing, "c2") == ["QLinearConv"]
    assert ops_for(pairing, "y") == ["QGemm", "DequantizeLinear"]


def test_an_integer_sum_comes_with_its_quantiser_and_its_tail():
    model, feed = attention()
    pairing = paired(model, converted(model, "dynamic", feed))
    for name in "qkv":
        expected = ["Cast", "DynamicQuantizeLinear", "MatMulInteger", "Mul", "Mul"]
        assert sorted(ops_for(pairing, name)) == expected


def test_siblings_with_no_names_are_told_apart_by_their_weights(measured):
    model, feed = attention()
    after = nameless(converted(model, "int4", feed))
    products = [at for at, node in enumerate(after.graph.node) if node.op_type == "MatMulNBits"]
    nodes = list(after.graph.node)
    nodes[products[0]], nodes[products[1]] = nodes[products[1]], nodes[products[0]]
    after.graph.CopyFrom(
        onnx.helper.make_graph(
            nodes, "g", after.graph.input, after.graph.output, after.graph.initializer
        )
    )
    found = measured(model, after, feed)
    assert all(15 < found.node(name).local_db < 30 for name in "qkv")


def test_without_names_it_finds_its_way_past_an_op_that_was_split(measured):
    model, feed = residual()
    found = measured(model, nameless(converted(preprocessed(model), "qdq", feed)), feed)
    assert "HardSigmoid" in found.debugger.graph.op_counts()
    assert found.report.unpaired == found.report.unpaired_after == ()
    assert all(30 < found.node(name).local_db < 50 for name in ("swish", "c3"))


def test_a_scaling_that_only_the_original_has_folded_is_no_noise(measured):
    text = "g (float[4,8] x) => (float[4,8] y) {{ {} y = Tanh(s) }}"
    w, k, b = normal(8, 8), normal(8, seed=2), normal(8, seed=3)
    before = build(text.format("folded = MatMul(x, w) s = Add(folded, b)"), w=w * k, b=b)
    after = build(text.format("p = MatMul(x, w) q = Mul(p, k) s = Add(q, b)"), w=w, k=k, b=b)
    found = measured(before, after, {"x": normal(4, 8)})
    assert all(node.total_db > 100 and not node.weights for node in found.nodes)


def test_one_range_is_the_same_in_any_rank():
    first, second = (Encoding(np.ones(shape), np.zeros(shape), 0, 255) for shape in ((1, 1), (1,)))
    assert first.equals(second)


def test_names_that_were_renumbered_are_not_believed(measured):
    text = """g (float[4,8] x) => (float[4,8] y) {{
        {0} = MatMul(x, u) {1} = MatMul({0}, w) y = Neg({1})
    }}"""
    before, after = (build(text.format(*names), u=(8, 8), w=(8, 8)) for names in ("ab", "ba"))
    found = measured(before, after, {"x": normal(4, 8)})
    assert [node.total_db for node in found.nodes] == [np.inf] * 3


def test_ops_that_the_runtime_fuses_are_paired_with_all_that_they_replace(measured, tmp_path):
    model, feed = attention()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(converted(model, "dynamic", feed).SerializeToString(), options)
    found = measured(model, tmp_path / "fused.onnx", feed)
    assert {"DynamicQuantizeMatMul", "MatMulIntegerToFloat"} <= {*found.debugger.graph.op_counts()}
    assert found.report.unpaired == found.report.warnings == ()
    assert found.node("y").merged_into == "out"
    for name in ("q", "k", "v", "out"):
        assert 30 < found.node(name).local_db < 50
        assert 35 < found.node(name).weights[0].db < 50


def test_a_block_quantised_table_is_paired_and_unpacked(measured):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model, feed = attention()
    quantiser = MatMulNBitsQuantizer(
        attention()[0], block_size=16, op_types_to_quantize=("Gather",)
    )
    quantiser.process()
    found = measured(model, quantiser.model.model, feed)
    assert "GatherBlockQuantized" in found.debugger.graph.op_counts()
    assert [node.name for node in found.report.ranked] == ["rows"]
    assert found.node("rows").weights[0].db == pytest.approx(found.node("rows").local_db, abs=1)


def test_what_has_no_counterpart_is_listed(measured):
    before = build("g (float[8] x) => (float[8] y, float[8] z) { y = Neg(x) z = Exp(x) }")
    after = build("g (float[8] x) => (float[8] y, float[8] w) { y = Neg(x) w = Sin(x) }")
    report = measured(before, after, {"x": normal(8)}).report
    assert (report.unpaired, report.unpaired_after) == (("z",), ("w",))


def test_integers_that_go_straight_from_a_table_into_a_product_are_read(measured):
    text = "g (int64[n] ids) => (float[n,32] y) { rows = Gather(table, ids) y = MatMul(rows, w) }"
    model, feed = build(text, table=(32, 32), w=(32, 32)), {"ids": np.arange(32)}
    found = measured(model, converted(model, "dynamic", feed), feed)
    assert "DynamicQuantizeLinear" not in found.debugger.graph.op_counts()
    for node in found.nodes:
        assert node.local_db == pytest.approx(node.weights[0].db, abs=1)
        assert 35 < node.local_db < 50


def test_the_range_of_a_fake_quantiser_is_read():
    before, after = (ir_model(fake) for fake in (False, True))
    (counterpart,) = pair(before, after).counterparts
    assert [after[node].op for node in counterpart.nodes] == ["ReLU", "FakeQuantize"]
    assert counterpart.results[0].encoding.range == pytest.approx((-1, 2))
    assert not counterpart.results[0].is_stored


def ir_model(fake):
    def node(at, op, kind=Kind.OP, **more):
        return Node(at, op, Dialect.OPENVINO, f"n{at}", kind, order=at, **more)

    nodes = [node(0, "Parameter", Kind.INPUT), node(1, "ReLU"), node(5, "Result", Kind.OUTPUT)]
    edges = [Edge(0, 0, 1, 0), Edge(4 if fake else 1, 0, 5, 0)]
    if fake:
        for at, end in ((2, -1), (3, 2)):
            nodes.append(node(at, "Const", Kind.CONSTANT, data=Tensor.of(np.float32(end))))
        nodes.append(node(4, "FakeQuantize", attrs={"levels": "256"}))
        edges += (Edge(source, 0, 4, port) for port, source in enumerate((1, 2, 3, 2, 3)))
    return Graph(ModelInfo(Dialect.OPENVINO), nodes, edges)

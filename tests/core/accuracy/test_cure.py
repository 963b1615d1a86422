import math
import random

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import version_converter

from passlens.core.errors import UsageError
from tests.core.accuracy.models import attention, build, chain, convnet, normal
from tests.quantised import converted, nameless, with_bad_scale, with_outlier

FORMS = ("qdq", "qop", "dynamic", "int4", "fp16")


def outputs_of(model, feed):
    onnx.checker.check_model(model)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)[0]


def ratio(exact, found):
    return 10 * np.log10(np.sum(exact**2) / np.sum((exact - found) ** 2))


def keepable(found):
    return [node for node in sorted(found.before.ids) if found.can_keep(node)]


def maker(found, node):
    graph = found.debugger.graph
    return graph[graph.inputs(found.debugger.node(node).id)[0].node]


@pytest.mark.parametrize(
    ("make", "form"),
    [(attention, form) for form in FORMS] + [(convnet, f) for f in FORMS if f != "int4"],
)
def test_random_subsets_stay_valid_and_all_of_them_give_the_original(measured, make, form):
    model, feed = make()
    found, exact = measured(model, converted(model, form, feed), feed), outputs_of(model, feed)
    start, rng = found.debugger.graph.fork(), random.Random(form)
    while left := keepable(found):
        cure = found.keep(rng.sample(left, min(len(left), rng.randint(1, 3))))
        result = outputs_of(found.debugger.to_onnx(), feed)
        assert set(cure.kept) <= set(found.kept)
        assert (found.pairing.unpaired, found.pairing.unpaired_after) == ((), ())
        if form != "fp16" and cure.db < 100:  # onnxruntime skips some rounding to float16
            assert cure.db == pytest.approx(ratio(exact, result), abs=0.01)
    np.testing.assert_array_equal(result, exact)
    assert found.debugger.graph.op_counts() == found.before.op_counts()
    found.debugger.reset()
    assert (found.debugger.graph, found.kept) == (start, ())


@pytest.mark.parametrize("form", ["qdq", "qop", "fp16"])
def test_kept_neighbours_pass_floats_and_the_rest_stays_converted(measured, form):
    model, feed = chain()
    found = measured(model, converted(model, form, feed), feed)
    widening, narrowing = ["Cast"] * 2 if form == "fp16" else ["DequantizeLinear", "QuantizeLinear"]
    assert found.keep("b").rounded_for == ("c",)
    assert maker(found, "b").op == widening
    found.keep("c")
    graph, c = found.debugger.graph, found.debugger.node("c")
    assert maker(found, "c").name == "b"
    assert [graph[reader].op for reader in graph.successors(c.id)] == [narrowing]
    assert graph[graph.inputs(c.id)[1].node].data == found.original("wc").data
    assert found.nodes_to_exclude == ["b", "c"]


def test_a_bad_scale_goes_only_with_the_readers_that_need_it(measured):
    model, feed = chain()
    found = measured(model, with_bad_scale(model, converted(model, "qdq", feed), "b", 0.1), feed)
    assert found.try_keeping("b").db < 6
    cure = found.keep("b", with_readers=True)
    assert cure.kept == ("b", "c")
    assert cure.was_db < 6 < 30 < cure.db


def test_the_figures_follow_a_cure_and_its_undoing(measured):
    model, feed = chain()
    model = with_outlier(model, "c")
    found = measured(model, converted(model, "dynamic", feed), feed)
    first = found.node("c").local_db
    found.keep(found.worst)
    assert found.node("c").local_db == math.inf
    found.debugger.undo()
    assert found.node("c").local_db == first < 30


def test_a_cure_is_a_step_that_no_check_blames_and_a_trace_keeps(measured, tmp_path):
    model, feed = chain()
    found = measured(model, converted(model, "qop", feed), feed)
    found.keep(["b", "d"])
    debugger = found.debugger
    assert str(debugger.check(1)) == "unchecked: it changes the numbers on purpose"
    assert debugger.check_whole().verdict == "unchecked"
    assert not debugger.bisect().differs
    debugger.save_trace(tmp_path / "cure.passlens")
    again = measured(model, tmp_path / "cure.passlens", feed)
    again.debugger.jump(1)
    assert again.kept == ("b", "d")
    assert again.debugger.to_onnx() == debugger.to_onnx()


def test_a_scope_keeps_all_that_is_quantised_in_it(measured):
    model, feed = chain()
    for node, scope in zip(model.graph.node, ("l.1", "l.1", "l.10", "head"), strict=True):
        node.name = f"/net/{scope}/{node.name}"
    found = measured(model, converted(model, "int4", feed), feed)
    assert found.keep("/net/l.1").kept == ("/net/l.1/a", "/net/l.1/b")
    assert found.keep("net").kept == ("/net/l.10/c", "/net/head/d")


def test_a_weight_that_a_quantised_op_shares_gets_another_name(measured):
    text = "g (float[n,64] x) => (float[n,64] b) { a = MatMul(x, w) b = MatMul(a, w) }"
    model, feed = build(text, w=(64, 64)), {"x": normal(8, 64)}
    found = measured(model, converted(model, "fp16", feed), feed)
    found.keep("a")
    weights = {w.name: w.data_type for w in found.debugger.to_onnx().graph.initializer}
    assert weights == {"w": onnx.TensorProto.FLOAT16, "w_kept": onnx.TensorProto.FLOAT}
    assert found.keep("b").db == math.inf
    assert len(found.debugger.to_onnx().graph.initializer) == 1


def test_an_op_comes_back_in_the_newer_opset_of_the_other_model(measured):
    text = "g (float[2,3,4] x) => (float[2,1,4] y) { p = Softmax(x) y = ReduceMax<axes=[1]>(p) }"
    model, feed = build(text, opset=11), {"x": normal(2, 3, 4)}
    found = measured(model, converted(version_converter.convert_version(model, 18), "fp16", feed))
    assert found.keep(keepable(found)).db > 120
    result = outputs_of(found.debugger.to_onnx(), feed)
    np.testing.assert_allclose(result, outputs_of(model, feed), rtol=1e-5)


def test_an_op_comes_back_with_its_bodies(measured):
    text = """g (float[8,64] x, bool flag) => (float[8,64] y) {
        a = MatMul(x, w)
        b = If(flag) <then_branch = t () => (float[8,64] p) { p = MatMul(a, v) },
                      else_branch = e () => (float[8,64] q) { q = Neg(a) }>
        y = Add(b, a)
    }"""
    model, feed = build(text, w=(64, 64), v=(64, 64)), {"x": normal(8, 64), "flag": np.array(True)}
    found = measured(model, converted(model, "fp16", feed), feed)
    assert found.keep("b").db > 50
    assert found.keep(["a", "y"]).db == math.inf
    assert (outputs_of(found.debugger.to_onnx(), feed) == outputs_of(model, feed)).all()


def test_names_are_not_needed(measured):
    model, feed = chain()
    found = measured(nameless(model), converted(model, "qop", feed), feed)
    assert found.keep(keepable(found)).db == math.inf
    assert (len(found.kept), found.nodes_to_exclude) == (4, [])


def test_what_cannot_be_kept_is_refused_and_takes_no_step(measured):
    model, feed = attention()
    found = measured(model, converted(model, "dynamic", feed), feed)
    stale = found.try_keeping("k")
    found.keep("q")
    for nodes, message in [
        ("q", "q is in float already"),
        (["v", "p"], "p is in float already"),
        ("wq", "wq has no counterpart"),
        ("scroes", 'did you mean "scores"'),
        ([], "name a node or a scope"),
    ]:
        with pytest.raises(UsageError, match=message):
            found.keep(nodes)
    with pytest.raises(UsageError, match="has changed since"):
        found.apply(stale)
    assert len(found.debugger.steps) == 1

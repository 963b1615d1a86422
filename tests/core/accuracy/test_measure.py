import json
import math
import subprocess

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantType

import passlens
from benchmarks.qdq_debug import total_ratios
from passlens import PasslensError
from tests.core.accuracy.models import attention, build, convnet, normal, residual
from tests.quantised import (
    changed,
    converted,
    preprocessed,
    with_bad_scale,
    with_initializers,
    with_outlier,
    with_scaled_weights,
)

LAYERS = [(convnet, "c2"), (convnet, "c3"), (attention, "k"), (attention, "out")]


@pytest.mark.parametrize("form", ["qdq", "qop", "dynamic"])
@pytest.mark.parametrize(("make", "node"), [*LAYERS, (convnet, "c1")])
def test_an_outlier_weight_is_ranked_first(measured, make, node, form):
    model, feed = make()
    model = with_outlier(model, node)
    found = measured(model, converted(model, form, feed), feed)
    assert found.worst == node
    assert "one weight is" in found.node(node).cause


@pytest.mark.parametrize("form", ["qdq", "qop"])
@pytest.mark.parametrize(
    ("times", "cause"), [(0.1, "the range ends at"), (30, "the range is from")]
)
@pytest.mark.parametrize(("make", "node"), LAYERS)
def test_a_bad_scale_blames_one_node(measured, make, node, form, times, cause):
    model, feed = make()
    found = measured(model, with_bad_scale(model, converted(model, form, feed), node, times), feed)
    first, second = found.report.ranked[:2]
    assert (first.name, first.cause[: len(cause)]) == (node, cause)
    assert (first.clipped > 0.2) == (times < 1)
    assert second.local_db > first.local_db + 8


@pytest.mark.parametrize("form", ["dynamic", "int4"])
@pytest.mark.parametrize("node", ["q", "v", "out"])
def test_a_bad_scale_of_weights_is_ranked_first(measured, node, form):
    model, feed = attention()
    found = measured(model, with_bad_scale(model, converted(model, form, feed), node, 3), feed)
    assert found.worst == node
    assert "as it is stored" in found.node(node).cause


@pytest.mark.parametrize(("form", "options"), [("int4", {}), ("qdq", {"per_channel": True})])
def test_the_channel_that_an_outlier_spoils_is_named(measured, form, options):
    model, feed = attention()
    spiked = with_outlier(model, "v")
    after = converted(spiked, form, feed, **options)
    worst = measured(spiked, after, feed).report.worst
    assert (worst.name, worst.rank_db < 10) == ("v", True)
    assert f"so channel {64 * 64 // 3 % 64} is stored at" in worst.cause
    assert measured(model, after, feed).worst == "v"


def test_a_lesser_outlier_does_not_rank_its_node_by_one_channel(measured):
    model, feed = attention()
    model = with_outlier(model, "v", 10)
    node = measured(model, converted(model, "int4", feed), feed).node("v")
    assert node.weights[0].channel_db < 10 < node.rank_db == node.local_db


@pytest.mark.parametrize(
    "options", [{}, {"per_channel": True}, {"activation_type": QuantType.QUInt16}]
)
def test_an_outlier_is_found_in_weights_that_a_norm_was_folded_into(measured, options):
    model, feed = residual()
    model = with_outlier(model, "c2")
    found = measured(model, converted(preprocessed(model), "qdq", feed, **options), feed)
    assert (found.worst, found.node("n2").merged_into) == ("c2", "c2")
    assert found.node("c2").cause.startswith('in "w2", one weight is')
    assert 35 < found.node("c1").weights[0].db < 50


def test_an_ir_with_fake_quantisers_is_measured_and_cured(runtimes_python, tmp_path):
    model, feed = residual()
    sound = converted(model, "qdq", feed)
    models = {"float": model, "sound": sound, "bad": with_bad_scale(model, sound, "c3", 0.1)}
    for name, each in models.items():
        onnx.save(each, tmp_path / f"{name}.onnx")
    script = f"""import openvino as ov
for name in {list(models)}:
    ov.save_model(ov.convert_model(name + ".onnx"), name + ".xml", compress_to_fp16=False)"""
    subprocess.run([runtimes_python, "-c", script], cwd=tmp_path, check=True)
    before, *afters = (tmp_path / f"{name}.xml" for name in models)
    with passlens.accuracy(before, afters[0], feeds=feed, python=runtimes_python) as found:
        assert "FakeQuantize" in found.debugger.graph.op_counts()
        assert 25 < found.report.worst.rank_db < 45
        assert found.report.unpaired == found.report.warnings == ()
    with passlens.accuracy(before, afters[1], feeds=feed, python=runtimes_python) as found:
        assert found.worst == "c3"
        assert found.node("c3").cause.startswith("the range ends at")
        cure = found.keep("c3", with_readers=True)
        assert cure.db > cure.was_db + 10


def test_the_scale_of_an_input_is_charged_to_its_first_reader(measured):
    model, feed = convnet()
    after = changed(converted(model, "qdq", feed), "x_scale", lambda scale: scale / 10)
    worst = measured(model, after, feed).report.worst
    assert (worst.name, worst.clipped > 0.5) == ("c1", True)
    assert worst.cause.startswith('at the input "x", the range ends at')


@pytest.mark.parametrize(("make", "node"), [(convnet, "c2"), (convnet, "y"), (attention, "v")])
def test_an_overflow_is_found_in_one_node_and_spoils_the_output(measured, make, node):
    model, feed = make()
    model = with_scaled_weights(model, node, 6e4)
    found = measured(model, converted(model, "fp16", feed), feed)
    assert found.worst == found.first_overflow == node
    assert found.node(node).cause.endswith("and float16 ends at 65504")
    assert found.report.output_db == found.measure_outputs()[0].db == -math.inf
    json.dumps(found.as_json(), allow_nan=False)


def test_an_underflow_reaches_the_total_although_the_runtime_would_hide_it(measured):
    model = build("g (float[64] x) => (float[64] y) { square = Mul(x, x) y = Sqrt(square) }")
    feed = {"x": (1 + normal(64) / 10) * 1e-4}
    found = measured(model, converted(model, "fp16", feed), feed)
    assert (found.worst, found.first_overflow) == ("square", None)
    assert found.node("square").underflow == 1
    assert "100% become zero" in found.node("square").cause
    assert found.node("y").total_db == 0


@pytest.mark.parametrize("lowest", [-np.inf, -3e38, -1e9, -1e4])
def test_a_mask_is_neither_an_overflow_nor_signal(measured, lowest):
    text = "g (float[8,8] x) => (float[8,8] y) { masked = Add(x, mask) y = Softmax(masked) }"
    model = build(text, mask=np.triu(np.full((8, 8), lowest, np.float32), 1))
    feed = {"x": normal(8, 8)}
    found = measured(model, converted(model, "fp16", feed), feed)
    assert found.first_overflow is None
    assert 60 < found.node("masked").local_db < 90
    assert 60 < found.node("masked").total_db < 90


def test_a_mask_that_calibration_never_saw_is_lost(measured):
    model, feed = attention()
    padded = {**feed, "padding": (np.arange(24) > 15).astype(np.float32)}
    found = measured(model, converted(model, "qdq", feed), padded)
    assert found.node("masked").local_db <= 0
    assert "no longer masked" in found.node("masked").cause


def test_a_range_need_not_cover_what_a_relu_removes(measured):
    text = "g (float[256] x) => (float[256] y) {{ a = Neg(x) {} }}"
    through = "q = QuantizeLinear(a, scale) d = DequantizeLinear(q, scale) y = Relu(d)"
    before = build(text.format("y = Relu(a)"))
    after = build(text.format(through), scale=np.float32(4 / 255))
    node = measured(before, after, {"x": normal(256)}).node("a")
    assert (node.local_db > 40, node.clipped) == (True, 0)


def test_zeros_nans_and_integers_give_valid_json(measured):
    model = build(
        """g (float[4,8] x) => (float[4,8] zero, float[4,8] root, int64[1,8] top, int64[2] size) {
            zero = Sub(x, x)
            root = Sqrt(x)
            top = ArgMax(x)
            size = Shape(x)
        }"""
    )
    feed = {"x": normal(4, 8)}
    found = measured(model, converted(model, "fp16", feed), feed)
    answer = json.loads(json.dumps(found.as_json(), allow_nan=False))
    nodes = {node["node"]: node for node in answer["nodes"]}
    assert (answer["worst"], answer["first_overflow"]) == ("root", None)
    assert nodes["root"]["local_db"] > 60
    assert (nodes["zero"]["local_db"], nodes["zero"]["exact"]) == (None, True)
    assert (nodes["size"]["local_db"], nodes["size"]["exact"]) == (None, False)
    assert [each["changed"] for each in answer["outputs"]] == [None, None, 0, 0]


def test_a_model_against_itself_has_no_worst_node(measured):
    model, feed = convnet()
    quantised = converted(model, "qdq", feed)
    found = measured(quantised, quantised, feed)
    assert (found.worst, found.report.unpaired, found.report.warnings) == (None, (), ())
    assert found.report.output_db == math.inf


def test_models_in_the_wrong_order_get_a_warning(measured):
    model, feed = convnet()
    (warning,) = measured(converted(model, "qdq", feed), model, feed).report.warnings
    assert "give the original first" in warning


def test_a_folder_of_batches_measures_as_one_large_batch(measured, tmp_path):
    model, feed = convnet()
    after = converted(model, "qop", feed)
    parts = [normal(size, 4, 8, 8, seed=size) * size for size in (1, 2, 3)]
    for number, part in enumerate(parts):
        np.savez(tmp_path / f"{number}.npz", x=part)
    folder, whole = (measured(model, after, f) for f in (tmp_path, {"x": np.concatenate(parts)}))
    assert folder.report.batches == 3
    for ours, theirs in zip(folder.nodes, whole.nodes, strict=True):
        figures = theirs.local_db, theirs.total_db, theirs.clipped
        assert (ours.local_db, ours.total_db, ours.clipped) == pytest.approx(figures, abs=0.01)
    shown = folder.histograms("c2", bins=16)
    assert shown.before.sum() == shown.after.sum() == 6 * 8 * 4 * 4
    assert shown.before.tolist() == whole.histograms("c2", bins=16).before.tolist()
    assert shown.edges[0] < shown.range[0] < shown.range[1] < shown.edges[-1]


def test_progress_reaches_its_total_and_can_call_the_work_off(measured):
    model, feed = attention()
    found, calls = measured(model, converted(model, "fp16", feed), [feed] * 3), []

    def stop(done, total):
        raise PasslensError("stopped")

    with pytest.raises(PasslensError, match="stopped"):
        found.measure(stop)
    found.measure(lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls)
    assert calls[-1] == (39, 39)


def assert_totals_agree(found, before, after, feeds, least):
    theirs = total_ratios(before, after, [feeds])
    ours = {found.before[node.id].tensor_name(0): node.total_db for node in found.nodes}
    # It puts a floor under both norms, so it has no figure for tensors that are exact or zero.
    shared = [name for name in theirs if name in ours and ours[name] < math.inf]
    assert len(shared) >= least
    assert {n: ours[n] for n in shared} == pytest.approx({n: theirs[n] for n in shared}, abs=0.5)


def test_totals_agree_with_qdq_loss_debug(measured, tmp_path):
    model, feed = convnet()
    files = [tmp_path / name for name in ("before.onnx", "after.onnx", "feed.npz")]
    onnx.save(model, files[0])
    onnx.save(converted(model, "qdq", feed), files[1])
    np.savez(files[2], **feed)
    assert_totals_agree(measured(*files), *files, least=8)


@pytest.mark.parametrize("name", ["ocr_cls", "minilm"])
def test_totals_of_real_models_agree_with_qdq_loss_debug(measured, real_models, tmp_path, name):
    files = real_models / f"{name}.onnx", tmp_path / "after.onnx", real_models / f"{name}.npz"
    onnx.save(converted(onnx.load(files[0]), "qdq", dict(np.load(files[2]))), files[1])
    assert_totals_agree(measured(*files), *files, least=150)


@pytest.mark.parametrize(
    ("name", "form", "fault", "node"),
    [
        ("ocr_cls", "qdq", "outlier", "Conv@2"),
        ("ocr_cls", "qdq", "scale", "Conv@21"),
        ("ocr_cls", "qop", "outlier", "Conv@46"),
        ("ocr_cls", "qop", "scale", "Conv@2"),
        ("ocr_cls", "dynamic", "outlier", "Conv@21"),
        ("ocr_cls", "dynamic", "scale", "Conv@46"),
        ("ocr_cls", "int4", "scale", "MatMul@0"),
        ("ocr_cls", "fp16", "overflow", "Conv@21"),
        ("minilm", "qdq", "outlier", "/encoder/layer.0/attention/self/query/MatMul"),
        ("minilm", "qdq", "scale", "/encoder/layer.2/intermediate/dense/MatMul"),
        ("minilm", "qop", "outlier", "/encoder/layer.5/attention/output/dense/MatMul"),
        ("minilm", "qop", "scale", "/encoder/layer.0/attention/self/query/MatMul"),
        ("minilm", "dynamic", "outlier", "/encoder/layer.2/intermediate/dense/MatMul"),
        ("minilm", "dynamic", "scale", "/encoder/layer.5/attention/output/dense/MatMul"),
        ("minilm", "int4", "outlier", "/encoder/layer.5/attention/output/dense/MatMul"),
        ("minilm", "int4", "scale", "/encoder/layer.0/attention/self/query/MatMul"),
        ("minilm", "fp16", "overflow", "/encoder/layer.2/intermediate/dense/MatMul"),
    ],
)
def test_a_fault_in_a_real_model_is_ranked_first(measured, real_models, name, form, fault, node):
    model = with_initializers(onnx.load(real_models / f"{name}.onnx"))
    feed = dict(np.load(real_models / f"{name}.npz"))
    if fault == "outlier":
        model = with_outlier(model, node)
    elif fault == "overflow":
        model = with_scaled_weights(model, node, 1e5)
    after = converted(model, form, feed)
    if fault == "scale":
        after = with_bad_scale(model, after, node, 0.1)
    found = measured(model, after, feed)
    assert found.worst == node
    assert found.first_overflow == (node if fault == "overflow" else None)
    assert found.report.unpaired == found.report.warnings == ()

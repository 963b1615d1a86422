import math

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

import passlens
from passlens.core.errors import UsageError
from tests.core.accuracy.models import build, chain, convnet, normal
from tests.quantised import changed, converted, with_bad_scale, with_outlier, with_scaled_weights


@pytest.fixture
def two_outliers():
    model, feed = chain("abcdefgh")
    return with_outlier(with_outlier(model, "c", 30), "g", 30), feed


def test_it_finds_the_faulty_nodes_and_the_quantiser_agrees(measured, two_outliers, tmp_path):
    model, feed = two_outliers
    found = measured(model, converted(model, "dynamic", feed), feed)
    cure = found.search(23)
    assert (cure.kept, cure.shortfall, found.debugger.steps) == (("c", "g"), "", [])
    assert cure.was_db < 20 < 23 <= cure.db
    found.apply(cure)
    assert found.report.output_db == pytest.approx(cure.db, abs=0.01)
    onnx.save(model, source := tmp_path / "float.onnx")
    options = {"weight_type": QuantType.QUInt8, "nodes_to_exclude": found.nodes_to_exclude}
    quantize_dynamic(source, again := tmp_path / "again.onnx", **options)
    assert measured(model, again, feed).report.output_db == pytest.approx(cure.db, abs=0.01)


def test_a_gemm_is_excluded_by_the_name_that_the_dynamic_quantiser_gives_it(measured, tmp_path):
    model, feed = convnet()
    found = measured(model, converted(model, "dynamic", feed), feed)
    found.keep("y")
    onnx.save(model, source := tmp_path / "float.onnx")
    quantize_dynamic(source, tmp_path / "again.onnx", nodes_to_exclude=found.nodes_to_exclude)
    ops = {node.op_type for node in onnx.load(tmp_path / "again.onnx").graph.node}
    assert ops & {"ConvInteger", "MatMulInteger"} == {"ConvInteger"}


@pytest.mark.parametrize("form", ["qdq", "qop"])
def test_a_bad_scale_takes_the_node_and_its_reader(measured, form):
    model, feed = chain("abcdef")
    after = with_bad_scale(model, converted(model, form, feed), "d", 0.1)
    assert measured(model, after, feed).search(25).kept == ("d", "e")


def test_overflows_that_hide_each_other_are_all_cured(measured):
    model, feed = chain("abcdefgh")
    for node, times in {"b": 1e5, "c": 1e-3, "f": 1e4, "g": 1e-3}.items():
        model = with_scaled_weights(model, node, times)
    cure = measured(model, converted(model, "fp16", feed), feed).search(40)
    assert (cure.kept, cure.was_db) == (("b", "c", "f", "g"), -math.inf)


def test_the_effect_at_the_outputs_counts_and_not_the_local_figure(measured):
    names = "abcdef"
    products = "\n".join(f"{name} = MatMul(x, w{name})" for name in names)
    text = f"g (float[n,64] x) => (float[n,64] y) {{ {products} y = Sum({', '.join(names)}) }}"
    model = build(text, **{f"w{name}": (64, 64) for name in names})
    for name in "abcde":
        model = changed(with_outlier(model, name), f"w{name}", lambda weights: weights / 1e4)
    feed = {"x": normal(8, 64)}
    found = measured(model, converted(model, "dynamic", feed), feed)
    assert "f" not in [node.name for node in found.report.ranked[:5]]
    assert found.search(55).kept == ("f",)


def test_a_target_that_is_met_keeps_nothing(measured, two_outliers):
    model, feed = two_outliers
    found = measured(model, converted(model, "dynamic", feed), feed)
    cure = found.search(1)
    assert (cure.kept, cure.trials, cure.shortfall, found.apply(cure)) == ((), 0, "", None)


def test_it_says_why_it_falls_short(measured, two_outliers):
    model, feed = two_outliers
    found = measured(model, converted(model, "dynamic", feed), feed)
    few = found.search(23, most=1)
    assert few.shortfall == "23 dB was not reached: the smallest set found that does has 2 nodes"
    assert len(few.kept) == 1
    assert few.was_db < few.db < 23
    brief = found.search(60, trials=2)
    assert (brief.trials, brief.shortfall) == (2, "60 dB was not reached in the 2 trials allowed")
    other = changed(model, "wa", np.negative)
    assert "even with every" in measured(model, other, feed).search(20).shortfall


def test_progress_can_call_it_off(measured, two_outliers):
    model, feed = two_outliers
    found = measured(model, converted(model, "dynamic", feed), feed)

    def progress(done, total):
        if (done, total) == (3, 50):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        found.search(35, trials=50, progress=progress)
    assert found.debugger.steps == []
    assert found.search(35).db >= 35


def test_a_target_must_be_a_number_and_an_output_real(measured):
    text = "g (float[n,64] x) => (int64[n,1] y) { a = MatMul(x, w) y = ArgMax<axis=1>(a) }"
    model, feed = build(text, w=(64, 64)), {"x": normal(8, 64)}
    found = measured(model, converted(model, "dynamic", feed), feed)
    with pytest.raises(UsageError, match="not nan"):
        found.search(math.nan)
    with pytest.raises(UsageError, match="no output holds real numbers"):
        found.search(20)


def test_minilm_gains_ten_decibels(real_models):
    path, feed = real_models / "minilm.onnx", dict(np.load(real_models / "minilm.npz"))
    with passlens.accuracy(path, converted(onnx.load(path), "dynamic", feed), feeds=feed) as found:
        cure = found.search(found.report.output_db + 10)
        found.apply(cure)
        assert found.report.output_db >= cure.was_db + 10
        # Its noise is spread out: the best of all sets of a tenth of the nodes gains less.
        assert len(cure.kept) <= cure.quantised / 3

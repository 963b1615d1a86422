import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from passlens.core.debugger import load
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.files import to_proto
from passlens.core.dialects.onnx.passes.on_request import upgrading
from passlens.core.dialects.onnx.passes.on_request.adapters import ADAPTERS, REVIEWED_OPSET
from passlens.core.errors import UsageError
from tests.onnx_models import assert_same_outputs, model_from_text

X = "float[2,4,5,6] x"
RANK_4 = "float[?,?,?,?] y"


def graph(body, inputs=X, outputs=RANK_4):
    return f"g ({inputs}) => ({outputs}) {{ {body} }}"


def resize(op, mode, scales):
    return graph(f's = Constant<value=float[4] {{{scales}}}>() y = {op}<mode="{mode}">(x, s)')


CASES = [
    *(
        (9, graph(f"y = {op}{axis}(x)"))
        for op in ("Softmax", "LogSoftmax", "Hardmax")
        for axis in ("", "<axis=2>", "<axis=3>")
    ),
    (11, graph("y = Softmax(x)", "float[2,4,1,1] x")),
    (7, graph("y = Upsample<scales=[1.0,1.0,1.7,3.0]>(x)")),
    (9, resize("Upsample", "linear", "1,1,2,2.5")),
    *(
        (10, resize("Resize", mode, scales))
        for mode in ("nearest", "linear")
        for scales in ("1,1,1.7,3", "1,1,0.6,0.7", "1,1,0.7,2.6")
    ),
    (
        11,
        graph(
            "e = Constant<value=float[0] {}>() n = Constant<value=int64[4] {2,4,7,3}>()"
            "y = Resize(x, e, e, n)"
        ),
    ),
    (9, graph("a, b = Split<axis=1>(x) y, z = Split<axis=3, split=[2,4]>(b)")),
    (9, graph("a = ReduceSum<axes=[1]>(x) b = ReduceMean<axes=[2]>(a) y = ReduceMax(b)")),
    (9, graph("a = Unsqueeze<axes=[0]>(x) y = Squeeze<axes=[0]>(a)")),
    (9, graph("a = Pad<pads=[0,0,1,2,0,0,0,1], value=1.5>(x) y = Clip<max=2.0>(a)")),
    (9, graph("y, mask = Dropout<ratio=0.3>(x)")),
    (9, graph("a = Slice<starts=[1], ends=[9], axes=[2]>(x) y, i = TopK<k=2>(a)")),
    (9, graph("v, i = TopK<k=2>(x) n = Neg(v) y = Scatter<axis=3>(x, i, n)")),
    (7, graph("p = Abs(c) y = BatchNormalization<spatial=1>(x,c,c,c,p)", f"{X}, float[4] c")),
    (
        10,
        graph(
            "r = Constant<value=float[1,4] {0.5,1,4,3}>() i = Constant<value=int64[1] {1}>()"
            "y = RoiAlign<output_height=2, output_width=2>(x, r, i)"
        ),
    ),
    (16, graph('y = GridSample<mode="bicubic">(x, g)', f"{X}, float[2,3,3,2] g")),
    (17, graph("y = DFT(x)", "float[2,4,6,1] x")),
    (18, graph("y = GroupNormalization<num_groups=2>(x, s, s)", f"{X}, float[2] s")),
    (
        11,
        graph(
            f"y = If(c) <then_branch = t () => ({RANK_4}1) {{ y1 = Softmax(x) }},"
            f"else_branch = e () => ({RANK_4}2) {{ y2 = ReduceSum<axes=[1]>(x) }}>",
            f"{X}, bool c",
        ),
    ),
]


@pytest.mark.parametrize(("source", "text"), CASES)
def test_outputs_stay_the_same(source, text):
    for target in (at for at in (10, 11, 13, 18, 21, 23) if at > source):
        if ("GroupNorm" in text and target < 21) or ("RoiAlign" in text and target > 21):
            continue  # onnx has withdrawn the one, and onnxruntime lacks the other
        model = model_from_text(text, source)
        debugger = load(model, passes=[], opset=target)
        first = debugger.step()
        assert (first.pass_name, first.status) == ("upgrade-opset", "applied"), first.reason
        assert debugger.to_onnx().opset_import[0].version == target
        assert_same_outputs(debugger)
        debugger.undo()
        assert debugger.to_onnx() == model


def test_only_nodes_that_differ_change_and_the_step_is_checked():
    text = graph("[keep] a = Relu(x) [sum] y = ReduceSum<axes=[1]>(a)")
    debugger = load(model_from_text(text, 11), opset=20)
    assert [node.name for node in debugger.preview().removed] == ["sum"]
    debugger.step()
    assert debugger.node("sum").outputs[0].name == "y"
    assert debugger.check(1).verdict == "exact"
    debugger.close()


def test_old_broadcasts_are_aligned():
    text = graph("y = Add<broadcast=1, axis=1>(x, c)", f"{X}, float[4] c")
    debugger = load(model_from_text(text, 6), passes=[], opset=13)
    debugger.run()
    feed = {"x": np.zeros((2, 4, 5, 6), "f4"), "c": np.arange(4, dtype="f4")}
    (y,) = start_runtime(debugger.to_onnx().SerializeToString()).run(None, feed)
    np.testing.assert_array_equal(y[1, :, 2, 3], feed["c"])


def test_weights_of_ir_3_stop_being_inputs():
    text = """<ir_version: 3, opset_import: ["" : 8]>
        g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Add(x, w) }"""
    debugger = load(model_from_text(text), opset=21)
    debugger.run()
    saved = debugger.to_onnx()
    assert (saved.ir_version, [value.name for value in saved.graph.input]) == (10, ["x"])


def with_function(body):
    return model_from_text(f"""<ir_version: 8, opset_import: ["" : 11, "local" : 1]>
        {graph("y = local.F<k=1>(x)")}
        <domain: "local", opset_import: ["" : 11]> F <k> (a) => (b) {{ {body} }}""")


def test_functions_are_upgraded_too():
    model = with_function("c = Softmax(a) b = ReduceMax<axes=[2], keepdims: int = @k>(c)")
    debugger = load(model, passes=[], opset=21)
    debugger.run()
    assert debugger.to_onnx().functions[0].opset_import[0].version == 21
    assert_same_outputs(debugger)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (with_function("b = Softmax<axis: int = @k>(a)"), "function F (Softmax): its axis"),
        (model_from_text(graph("[d] a, y = Dropout(x)"), 9), "d (Dropout): its mask"),
        (model_from_text(graph("y = Erf(x)", "int32[2] x", "int32[2] y"), 9), "takes int32"),
        (model_from_text(graph("y = Pad(x)"), 9), "not valid in opset 9"),
    ],
)
def test_a_node_with_no_equal_is_an_error(model, reason):
    debugger = load(model, opset=20)
    (step,) = debugger.run()
    assert step.status == "error"
    assert reason in step.reason
    assert debugger.graph.info.opsets[""] < 20


@pytest.mark.parametrize("opset", [12, 0, onnx.defs.onnx_opset_version() + 1])
def test_an_impossible_target_names_the_option(opset):
    with pytest.raises(UsageError, match="--opset"):
        load(model_from_text(graph("y = Relu(x)"), 13), opset=opset)


def test_other_formats_name_the_option():
    with pytest.raises(UsageError, match="--opset is for ONNX"):
        load(Path(__file__).parents[3] / "openvino/files/assorted.xml", opset=20)


@pytest.mark.skipif("PASSLENS_MODELS" not in os.environ, reason="needs the real models")
@pytest.mark.parametrize("name", ["minilm", "piper", "ocr_rec", "ocr_cls", "silero", "magika"])
def test_real_models(name):
    path = Path(os.environ["PASSLENS_MODELS"], f"{name}.onnx")
    feed = dict(np.load(path.with_suffix(".npz")))
    wanted = start_runtime(path.read_bytes()).run(None, feed)
    for opset in (20, 23):
        debugger = load(path, passes=[], opset=opset)
        assert debugger.step().status == "applied"
        model = debugger.to_onnx()
        onnx.checker.check_model(model)
        for node in model.graph.node:
            # onnxruntime lacks this op from opset 22 on, and the feed scales the noise to zero.
            if node.op_type == "RandomNormalLike" and opset >= 22:
                node.op_type = "Identity"
                node.ClearField("attribute")
        results = start_runtime(model.SerializeToString()).run(None, feed)
        for got, want in zip(results, wanted, strict=True):
            np.testing.assert_allclose(got, want, 1e-4, 1e-5)


def upgraded(text, source, target):
    debugger = load(model_from_text(text, source), opset=target, passes=[])
    (step,) = debugger.run()
    return step, to_proto(debugger.graph)


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 29, reason="onnx has no opset 29")
def test_a_hamming_window_keeps_its_coefficients():
    text = "g (int64 n) => (float[?] y) { y = HammingWindow(n) }"
    feed = {"n": np.array(9)}
    before = start_runtime(model_from_text(text, 17).SerializeToString()).run(None, feed)
    after = ReferenceEvaluator(upgraded(text, 17, 29)[1]).run(None, feed)
    np.testing.assert_allclose(after, before, atol=1e-6)


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 24, reason="onnx has no opset 24")
def test_infinity_still_becomes_nan_in_a_float8_without_one():
    text = "g (float[3] x) => (float[3] y) { q = Cast<to = 18>(x) y = Cast<to = 1>(q) }"
    feed = {"x": np.float32([np.inf, 2, 1e9])}
    with np.errstate(invalid="ignore"):
        (y,) = ReferenceEvaluator(upgraded(text, 21, 24)[1]).run(None, feed)
    np.testing.assert_array_equal(y, [np.nan, 2, 240])


def test_an_experimental_op_cannot_pass_opset_9():
    text = graph("y = ImageScaler<scale=0.25, bias=[1.0, 2.0, 3.0, 4.0]>(x)")
    assert upgraded(text, 8, 9)[0].status == "applied"
    step, _ = upgraded(text, 8, 21)
    assert (step.status, "opset 10 withdrew" in step.reason) == ("error", True)


def test_an_op_that_changed_after_the_last_known_opset_is_refused(monkeypatch):
    monkeypatch.setattr(upgrading, "REVIEWED_OPSET", 19)
    step, _ = upgraded(graph("y = MaxPool<kernel_shape=[2,2]>(x)"), 16, 22)
    upgrading._needs_a_look.cache_clear()
    assert (step.status, "changed after opset 19" in step.reason) == ("error", True)


def test_every_default_that_changed_has_an_adapter():
    changed = set()
    for new in onnx.defs.get_all_schemas_with_history():
        if not new.domain and onnx.defs.has(new.name, new.since_version - 1):
            old = onnx.defs.get_schema(new.name, new.since_version - 1).attributes
            for name in old.keys() & new.attributes.keys():
                was = old[name].default_value
                if was.type and was != new.attributes[name].default_value:
                    changed.add((new.name, new.since_version))
    unadapted = {(op, at) for op, at in changed if at not in ADAPTERS.get(op, ())}
    assert {each for each in unadapted if each[1] <= REVIEWED_OPSET} == {("GRU", 3)}  # a typo

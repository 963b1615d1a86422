import numpy as np
import onnx
import pytest

from passlens.core.debugger import internals, load
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.graph import Kind, Value
from tests.onnx_models import debugger_from_text

CONSTANTS = """int64[1] zero = {0}, int64[1] one = {1}, int64[1] minus = {-1}, int64[1] two = {2},
    int64[1] far = {9223372036854775807}, int64 first = {0}, int64 unit = {1}, float[4,3,3,3] w,
    int64[8] pads = {0,0,1,0,0,0,2,0}, float[4] scales = {1,1,2,2}"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w)", "float32[N,4,((H+1)//2),4]"),
        ("y = MaxPool<kernel_shape=[3,3]>(x)", "float32[N,3,H-2,6]"),
        ("y = MaxPool<kernel_shape=[1,1], strides=[1,2], ceil_mode=1>(x)", "float32[N,3,H,?]"),
        ("y = Flatten(x)", "float32[N,24*H]"),
        ("y = Concat<axis=0>(x, x)", "float32[2*N,3,H,8]"),
        ("y = Pad(x, pads)", "float32[N,3,H+3,8]"),
        ('y = Resize(x, "", scales)', "float32[N,3,2*H,16]"),
        ("y = Slice(x, zero, far, two)", "float32[N,3,H,8]"),
        ("y = Slice(x, zero, two, two)", "float32[N,3,min(H,2),8]"),
        (
            "s = Shape(x) n = Gather(s, zero) t = Concat<axis=0>(minus, n) y = Reshape(x, t)",
            "float32[≈24*H,≈N]",  # where N is 0, it copies the 3
        ),
        (
            "s = Shape(x) n = Gather(s, zero) t = Concat<axis=0>(n, minus) y = Reshape(x, t)",
            "float32[N,24*H]",
        ),
        ("s = Shape(x) n = Gather(s, first) y = Range(first, n, unit)", "int64[N]"),
        ("s = Shape(x) h = Div(s, two) y = ConstantOfShape(h)", "float32[(N//2),1,(H//2),4]"),
        ("y = NonZero(x)", "int64[4,?]"),
        ("y = vendor.Mystery(x)", "?"),
        ("y = com.microsoft.Gelu(x)", "float32[N,3,H,8]"),
        ("m = vendor.Mystery(x) y = Relu(m)", "?"),
    ],
)
def test_shapes(body, expected):
    weights = CONSTANTS.replace("] w", "] w = {" + ",".join("1" * 108) + "}")
    debugger = debugger_from_text(f"""<ir_version: 8, opset_import: ["" : 18, "com.microsoft" : 1]>
        g (float[N,3,H,8] x) => (float[N] z) <{weights}> {{ {body} z = Identity(y) }}""")
    assert str(internals(debugger).facts(Value(debugger.node("y").id))) == expected


def test_sizes_that_share_a_placeholder_name_are_not_equal():
    debugger = debugger_from_text('g (float["?","?"] x) => (float[A,B] y) { y = Relu(x) }')
    height, width = internals(debugger).facts(Value(debugger.node("y").id)).shape
    assert height != width


def test_a_shape_error_in_a_branch_is_only_a_note():
    debugger = debugger_from_text("""g (float[2,3] x, bool c) => (float[2,3] y) <int64[1] a = {1}> {
        y = If(c) <then_branch = t () => (float[2] p) { p = Squeeze(x, a) },
                   else_branch = e () => (float[2,3] q) { q = Neg(x) }> }""")
    assert debugger.run() == []
    assert "would fail" in internals(debugger).facts.of_node(debugger.node("p").id).notes[0][1]


@pytest.mark.parametrize("name", ["minilm", "piper", "ocr_rec", "ocr_cls", "silero", "magika"])
def test_every_fact_about_a_real_model_is_true(name, real_models):
    debugger = load(real_models / f"{name}.onnx")
    facts = {
        output.name: internals(debugger).facts(Value(node.id, port))
        for node in debugger.graph.of_kind(Kind.OP)
        for port, output in enumerate(node.outputs)
        if output.name and node.scope is None
    }
    model = onnx.load(real_models / f"{name}.onnx")
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=tensor) for tensor in facts)
    feed = dict(np.load(real_models / f"{name}.npz"))
    results = start_runtime(model.SerializeToString()).run(None, feed)
    meaning = {}
    for (tensor, fact), array in zip(facts.items(), results, strict=True):
        assert fact.dtype is None or fact.dtype == array.dtype, tensor
        claims = [] if fact.shape is None else list(zip(fact.shape, array.shape, strict=True))
        if fact.elements:
            claims += zip(fact.elements, array.reshape(-1).tolist(), strict=True)
        for size, actual in claims:
            assert actual == (size if isinstance(size, int) else meaning.setdefault(size, actual))


@pytest.mark.parametrize(
    ("signal", "can_run"), [("float[N,L]", True), ("float[1,40]", True), ("float[N,L,1,1]", False)]
)
def test_what_breaks_the_standard_is_an_error_only_if_onnxruntime_rejects_it(signal, can_run):
    debugger = debugger_from_text(f"""
        g ({signal} x) => (float[?,?,?,?] y) <int64 step = {{4}}, int64 length = {{16}}>
        {{ y = STFT(x, step, "", length) }}""")
    (node,) = debugger.graph.with_op("STFT")
    inferred = internals(debugger).facts.of_node(node)
    if can_run:
        assert (inferred.error, inferred.output(0).dtype) == ("", np.float32)
    else:
        assert "rank 3" in inferred.error

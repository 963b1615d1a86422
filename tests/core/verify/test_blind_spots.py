"""Wrong steps that the usual samples would not show, and right ones that look wrong."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from passlens import load, op, rule
from passlens.core.debugger import internals
from passlens.core.verify.compare import allowance
from tests.onnx_models import model_from_text


def rewriting(ops, change):
    @rule(op(ops))
    def rewrite(m, edit):
        change(m.root, edit)

    return rewrite


def becomes(old, new, **attrs):
    return rewriting(old, lambda node, edit: edit.replace(node, new, node.input(), **attrs))


def dropped(old):
    return rewriting(old, lambda node, edit: edit.replace_uses(node, node.input()))


def checked(model, rules=(), **options):
    """The first step's check, and the whole model's."""
    debugger = load(
        model_from_text(model, 21) if isinstance(model, str) else model, rules=rules, **options
    )
    try:
        assert debugger.step().status == "applied"
        return debugger.check(1), debugger.check_whole()
    finally:
        debugger.close()


NAN = """g (float[1,80] x) => (float[1,80] y)
    { l = Log(x) m = ReduceMean(l) c = Sub(l, m) y = Relu(c) }"""
EMPTY = """g (float[100] x) => (float[?] y) <float t = {50}>
    { k = Greater(x, t) c = Compress(x, k) y = Relu(c) }"""
DEAD = "g (float[20] x) => (float[20] y) <float t = {50}> { s = Sub(x, t) c = Elu(s) y = Relu(c) }"


@pytest.mark.parametrize("text", [NAN, EMPTY], ids=["nan", "empty"])
def test_real_tensors_that_tell_nothing_give_way_to_generated_ones(text):
    wrong, whole = checked(text, becomes("Relu", "Neg"))
    assert (wrong.verdict, whole.verdict) == ("differs", "unchecked")
    assert "nothing was compared" in whole.reason
    right, _ = checked(text, becomes("Relu", "LeakyRelu", alpha=0.0))
    assert (right.verdict, right.reason) == ("exact", "on generated tensors")


def test_a_saturated_tensor_does_not_vouch_for_a_rule():
    zero = rewriting("Relu", lambda node, edit: edit.replace(node, "Sub", *[node.input()] * 2))
    check, _ = checked(DEAD, zero)
    assert (check.verdict, "on generated tensors" in check.reason) == ("differs", True)


def test_a_branch_that_the_samples_never_take_is_tried():
    text = """g (float[20] x) => (float[20] y) <float t = {50}>
        { k = Greater(x, t) n = Neg(x) y = Where(k, n, x) }"""
    check, _ = checked(text, rewriting("Where", lambda n, edit: edit.replace_uses(n, n.input(2))))
    assert check.verdict == "differs"


def test_a_bound_that_the_samples_never_reach_is_tried():
    text = "g (float[20] x) => (float[20] y) <float a = {0}, float b = {99}> { y = Clip(x, a, b) }"
    assert checked(text, becomes("Clip", "Relu"))[0].verdict == "differs"


def test_a_step_that_removes_an_output_differs():
    text = "g (float[3] x) => (float[3] y, float[3] z) { y = Neg(x) z = Abs(x) }"
    check, _ = checked(text, rewriting("Abs", lambda n, edit: edit.remove(n.output.readers[0])))
    assert str(check) == 'differs: the output "z" is gone'


@pytest.mark.parametrize(
    "body",
    ["s = Sub(x, t) c = Relu(s) y = Abs(c)", "s = Shape(x) c = ConstantOfShape(s) y = Abs(c)"],
)
def test_a_rule_may_rely_on_what_makes_its_inputs(body):
    text = f"g (float[N] x) => (float[N] y) <float t = {{50}}> {{ {body} }}"
    assert checked(text, dropped("Abs"))[0].verdict == "exact"


def test_nothing_to_compare_is_unchecked():
    text = """g (float[9] x) => (float[9] y) <float zero = {0}, float nan = {NaN}>
        { y = Mul(x, nan) }"""
    check, whole = checked(text, rewriting("Mul", lambda n, e: e.replace(n, "Add", *n.inputs)))
    assert (check.verdict, whole.verdict) == ("unchecked", "unchecked")
    assert '"y" holds no finite number' in check.reason


@pytest.mark.parametrize(
    "text",
    [
        "g (float[0,3] x) => (float[0,3] y) { i = Identity(x) y = Neg(i) }",
        "g (float[1] x) => (float y) <float c = {-inf}> { i = Identity(c) y = Neg(i) }",
        "g (float[3] x) => (float[3] y) { dead = Log(x) y = Neg(x) }",
    ],
    ids=["always empty", "constant", "dead node"],
)
def test_what_no_input_would_fill_is_exact(text):
    assert [check.verdict for check in checked(text)] == ["exact", "exact"]


@pytest.mark.parametrize("shape", ["N,1,H,W", "?,1,?,?"])
@pytest.mark.parametrize("fed", [False, True])
def test_sizes_are_odd_in_one_sample_and_differ_from_each_other(shape, fed):
    feeds = {"x": np.ones((1, 1, 8, 8), "f4").cumsum(3)} if fed else None
    conv = f"""g (float[{shape}] x) => (float[?,1,?,?] y) <float[1,1,3,3] w = {{1,2,3,4,5,6,7,8,9}}>
        {{ y = Conv<auto_pad = "SAME_UPPER", strides = [2,2]>(x, w) }}"""
    even = rewriting("Conv", lambda n, e: e.set_attrs(n, auto_pad=None, pads=[0, 0, 1, 1]))
    assert checked(conv, even, feeds=feeds)[0].verdict == "differs"
    height = f"g (float[{shape}] x) => (int64[1] y) {{ y = Shape<start = 2, end = 3>(x) }}"
    width = rewriting("Shape", lambda node, edit: edit.set_attrs(node, start=3, end=4))
    assert checked(height, width, feeds=feeds)[0].verdict == "differs"


@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        ("float[A,B] x, float[C,D] z", "s = Sub(x, z)"),
        ("float[N,1,H,W] x", "s = SpaceToDepth<blocksize = 16>(x)"),
        ("float[N,1,H,W] x", "s = MatMul(x, x)"),
    ],
    ids=["tied", "even", "square"],
)
def test_a_model_that_rejects_those_sizes_gets_others(inputs, body):
    debugger = load(f"g ({inputs}) => (float[] y) {{ {body} y = Identity(s) }}")
    first, second = internals(debugger).verification.verifier.tensor(
        [], 0, debugger.graph.inputs(max(n.id for n in debugger.graph))[0]
    )
    debugger.close()
    assert first.size
    assert first.shape != second.shape


def through(dtype):
    def change(node, edit):
        narrow = edit.add("Cast", node.input(), to=dtype)
        edit.replace_uses(node, edit.add("CastLike", narrow, node.input()))

    return rewriting("Identity", change)


@pytest.mark.parametrize("narrow", ["INT8", "INT32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("shape", ["", "[4]"])
def test_extreme_integers_show_an_overflow(narrow, shape):
    text = f"g (int64{shape} x) => (int64{shape} y) {{ n = Neg(x) i = Identity(n) y = Add(i, x) }}"
    check, _ = checked(text, through(getattr(onnx.TensorProto, narrow)))
    assert (check.verdict, "on extreme integers" in check.reason) == ("differs", True)


@pytest.mark.parametrize(
    "body",
    [
        "i = Identity(k) y = Gather(x, i)",
        "s = Shape(x) i = Identity(s) y = Reshape(x, i)",
        "a = ArgMax(x) i = Identity(a) y = Cast<to = 1>(i)",
    ],
    ids=["index", "shape", "position"],
)
def test_indices_and_sizes_are_never_extreme(body):
    text = f"g (float[9] x, int64[4] k) => (float[?] y) {{ {body} }}"
    assert checked(text, through(onnx.TensorProto.INT32))[0].verdict == "exact"


def test_a_narrow_type_is_no_excuse():
    text = """g (float[16] x) => (float[16] y) <float s = {2}, float8e4m3fn z = {0}>
        { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"""
    assert checked(text, becomes("DequantizeLinear", "Cast", to=1))[0].verdict == "differs"
    assert allowance([onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)]) < 0.02

    def scaled(node, edit):
        wide = edit.add("CastLike", node.input(), one := edit.constant(1.002))
        edit.replace(node, "Mul", wide, one)

    widening = "g (float16[16] x) => (float[16] y) { y = Cast<to = 1>(x) }"
    assert checked(widening, rewriting("Cast", scaled))[0].verdict == "differs"


def before_a_step(tail):
    model = model_from_text(
        f"""g (float[8,3,64,64] x) => (float[8,16,62,62] y) <float s = {{0.02}}, int8 z = {{0}}>
        {{ c = Conv(x, w) b = BatchNormalization(c, p, p, p, p) {tail} }}"""
    )
    rng = np.random.default_rng(0)
    weights = {"w": rng.normal(0, 0.3, (16, 3, 3, 3)), "p": rng.uniform(0.5, 1, 16)}
    model.graph.initializer.extend(
        numpy_helper.from_array(data.astype("f4"), name) for name, data in weights.items()
    )
    return model


QUANTISED = "q = QuantizeLinear(b, s, z) d = DequantizeLinear(q, s, z)"


@pytest.mark.parametrize(
    "tail",
    [
        f"{QUANTISED} y = Softmax<axis = 1>(d)",
        "d = Div(b, s) i = CastLike(d, z) y = Cast<to = 1>(i)",
    ],
)
def test_a_fusion_before_a_step_function_is_rounding(tail):
    check, whole = checked(before_a_step(tail), passes=["fuse-batch-norm"])
    assert (check.verdict, whole.verdict) == ("rounding", "rounding")


def test_a_tipped_value_is_rounding_though_the_original_happens_to_be_steady():
    text = """g (float[4] x) => (float[4] y) <float a = {0.1}, float b = {10}>
        { m = Mul(x, a) i = Identity(m) n = Mul(i, b) y = Floor(n) }"""
    lower = rewriting(
        "Identity", lambda n, e: e.replace(n, "Mul", n.input(), e.constant(0.9999998))
    )
    _, whole = checked(text, lower, feeds={"x": np.float32([3, 0.5, 1.5, 2.5])})
    assert (whole.verdict, "tips a few values" in whole.reason) == ("rounding", True)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "rounding"), (1.001, "differs")])
def test_a_quantiser_in_the_region_excuses_only_a_rounding(factor, verdict):
    def change(node, edit):
        tripled = edit.add("Mul", node.input(), edit.constant(3.0 * factor))
        edit.replace(node, "QuantizeLinear", tripled, edit.constant(0.06), node.input(2))

    model = before_a_step(f"{QUANTISED} y = Neg(d)")
    assert checked(model, rewriting("QuantizeLinear", change))[0].verdict == verdict


def test_a_quantiser_does_not_hide_a_wrong_step_from_the_whole_model():
    wrong = rewriting("BatchNormalization", lambda node, edit: edit.set_attrs(node, epsilon=0.01))
    assert checked(before_a_step(f"{QUANTISED} y = Neg(d)"), wrong)[1].verdict == "differs"


@pytest.mark.parametrize("new", ["Swish", "Rleu", "Upsample", "ImageScaler"])
def test_an_op_that_the_opset_lacks_differs(new):
    checks = checked("g (float[9] x) => (float[9] y) { y = Relu(x) }", becomes("Relu", new))
    assert [(c.verdict, "does not load" in c.reason) for c in checks] == [("differs", True)] * 2


@pytest.mark.parametrize("fill", ["-1e4", "-1e9", "-3e38"])
def test_a_mask_over_most_scores_does_not_hide_the_others(fill):
    text = f"""g (float[8,4] x) => (float[8,4] y)
        <float[4] k = {{0, {fill}, {fill}, {fill}}}> {{ y = Add(x, k) }}"""

    def scale(node, edit):
        scores = edit.add("Mul", node.input(0), edit.constant(np.float32(1.01)))
        edit.replace(node, "Add", scores, node.input(1))

    assert [check.verdict for check in checked(text, rewriting("Add", scale))] == ["differs"] * 2


def test_what_is_left_of_an_overflow_does_not_vouch_for_a_rule():
    text = """g (float[N,4] x) => (float[N,4] y) <float k = {1e6}>
        { b = Mul(x, k) a = Exp(b) y = Sqrt(a) }"""
    assert checked(text, becomes("Sqrt", "Abs"))[0].verdict == "differs"


def test_doubles_have_digits_that_floats_lack():
    def narrow(node, edit):
        edit.replace(node, "Cast", edit.add("Cast", node.input(), to=1), to=11)

    text = "g (double[N,8] x) => (double[N,8] y) { y = Identity(x) }"
    assert checked(text, rewriting("Identity", narrow))[0].verdict == "differs"

import pytest

from passlens.core.rewrite import GraphView
from passlens.core.rewrite.matcher import closest
from passlens.core.rewrite.workspace import Workspace
from tests.onnx_models import assert_same_outputs, debugger_from_text
from tests.sketch import Sketch, constant, refusal, source


def target(g, measured, rest=(-1,), window=([0], [1], [1]), axis=0, **masks):
    masks.setdefault("shrink_axis_mask", 1)
    batch = g.op("StridedSlice", g.op("Shape", measured), *window, **masks)
    return g.op("Pack", batch, *rest, axis=axis)


@pytest.mark.parametrize("shape", [[None, 2, 3], None])
@pytest.mark.parametrize("masks", [{}, {"begin_mask": 1, "end_mask": 1}])
def test_the_target_becomes_a_constant(shape, masks):
    g = Sketch()
    x = g.input("x", shape)
    debugger = g.debugger(g.op("Reshape", x, target(g, x, **masks), name="flat"))
    debugger.run()
    assert debugger.graph.op_counts() == {"Reshape": 1}
    assert constant(debugger, "flat", 1) == [0, -1]
    assert debugger.node("flat").attrs == {"special_zero": True}


def test_a_shared_pack_stays_for_a_tensor_with_another_batch():
    g = Sketch()
    x, other = g.input("x", [None, 6]), g.input("other", [None, 3])
    pack = target(g, x)
    sibling = g.op("Reshape", g.op("Relu", x), pack, name="flat")
    debugger = g.debugger(sibling, g.op("Reshape", other, pack, name="regrouped"))
    debugger.run("flatten")
    assert constant(debugger, "flat", 1) == [0, -1]
    assert source(debugger, "regrouped", 1).op == "Pack"
    assert 'reads "x", not the reshaped tensor "other"' in refusal(debugger, "flatten")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"rest": [6]}, "is 6, not -1"),
        ({"rest": [-1, 3]}, "3 inputs, not exactly two"),
        ({"axis": 1}, "along axis 1"),
        ({"window": ([1], [2], [1])}, "begin is 1, not 0"),
        ({"window": ([1], [1], [1]), "begin_mask": 1}, "begin is 1, not 0"),
        ({"window": ([0], [2], [1])}, "end is 2, not 1"),
        ({"window": ([0], [1], [2])}, "stride is 2, not 1"),
        ({"shrink_axis_mask": 0}, "shrink_axis_mask is 0"),
        ({"new_axis_mask": 1}, "new_axis_mask is 1"),
        ({"ellipsis_mask": 1}, "ellipsis_mask is 1"),
    ],
)
def test_each_refusal_has_its_own_reason(change, reason):
    g = Sketch()
    x = g.input("x", [None, 2, 3])
    assert reason in refusal(g.debugger(g.op("Reshape", x, target(g, x, **change))), "flatten")


def test_swapped_items_are_the_first_misfit():
    g = Sketch()
    x = g.input("x", [None, 2, 3])
    batch = g.op("StridedSlice", g.op("Shape", x), [0], [1], [1], shrink_axis_mask=1)
    debugger = g.debugger(g.op("Reshape", x, g.op("Pack", -1, batch, name="pack")))
    (reshape,) = GraphView(Workspace(debugger.graph)).nodes("Reshape")
    misfit = closest(debugger.pipeline["flatten"].pattern, reshape).misfits[0]
    assert misfit.reason.startswith("port 0 of pack comes from the constant")


def test_a_gather_in_tensorflow_is_refused():
    g = Sketch()
    x = g.input("x", [None, 2, 3])
    pack = g.op("Pack", g.op("Gather", g.op("Shape", x), 0), -1)
    assert "a Gather, not a StridedSlice" in refusal(
        g.debugger(g.op("Reshape", x, pack)), "flatten"
    )


def test_lowering_the_pack_first_hides_the_flatten_for_good():
    g = Sketch()
    x = g.input("x", [None, 2, 3])
    debugger = g.debugger(g.op("Reshape", x, target(g, x)))
    debugger.run("lower-pack")
    assert not debugger.run("flatten")
    assert debugger.graph.op_counts()["Shape"] == 1


GATHERED = "s = Shape(x) n = Gather(s, zero) batch = Unsqueeze(n, first)"


def onnx_flatten(batch, opset=18, rest="minus", reshape="Reshape", outputs=""):
    return debugger_from_text(
        f"""g (float[N,2,3] x, float[M,2] other) => (float[?,?] y {outputs})
        <int64 zero = {{0}}, int64 back = {{-3}}, int64 last = {{-1}}, int64[1] first = {{0}},
         int64[1] second = {{1}}, int64[1] minus = {{-1}}, int64[1] six = {{6}}>
        {{ {batch} target = Concat<axis=0>(batch, {rest}) y = {reshape}(x, target) }}""",
        opset=opset,
    )


@pytest.mark.parametrize(
    ("batch", "opset"),
    [
        (GATHERED, 18),
        ("s = Shape(x) n = Gather<axis=0>(s, zero) batch = Unsqueeze<axes=[0]>(n)", 11),
        ("s = Shape(x) n = Gather(s, back) batch = Unsqueeze(n, minus)", 18),
        ("s = Shape(x) batch = Gather(s, first)", 18),
        ("s = Shape(x) batch = Slice(s, first, second)", 18),
        ("s = Shape(x) batch = Slice<starts=[0], ends=[1]>(s)", 9),
        ("batch = Shape<end=1>(x)", 18),
        ("s = Shape<end=1>(x) n = Squeeze(s) batch = Unsqueeze(n, first)", 18),
        ("r = Relu(x) batch = Shape<start=-3, end=-2>(r)", 18),
    ],
)
def test_onnx_as_exporters_write_it(batch, opset):
    debugger = onnx_flatten(batch, opset)
    debugger.run("flatten")
    assert debugger.graph.op_counts() == {"Reshape": 1}
    assert_same_outputs(debugger, dims={"N": 4, "M": 2})


def test_onnx_allowzero_is_cleared_and_a_shared_target_stays():
    debugger = onnx_flatten(GATHERED, reshape="Reshape<allowzero=1>", outputs=", int64[2] target")
    debugger.run("flatten")
    assert constant(debugger, "y", 1) == [0, -1]
    assert debugger.graph.op_counts()["Concat"] == 1
    assert_same_outputs(debugger, dims={"N": 4, "M": 2})


@pytest.mark.parametrize(
    ("batch", "rest", "reason"),
    [
        (GATHERED, "six", "is [6], not -1"),
        (GATHERED.replace("Shape", "Shape<start=1>"), "minus", "takes dimension 1"),
        (GATHERED.replace("zero", "last"), "minus", "takes dimension 2"),
        (GATHERED.replace("(x)", "(other)"), "minus", 'the Shape reads "other"'),
        ("batch = Shape<end=2>(x)", "minus", "takes no single dimension"),
        ("s = Shape(x) batch = Slice(s, first, minus)", "minus", "takes no single dimension"),
    ],
)
def test_onnx_refusals(batch, rest, reason):
    assert reason in refusal(onnx_flatten(batch, rest=rest), "flatten")

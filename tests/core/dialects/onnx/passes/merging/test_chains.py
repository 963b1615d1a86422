import numpy as np
import pytest

from passlens.core.debugger import internals
from passlens.core.dialects.onnx.passes.merging import MERGING
from tests.onnx_models import (
    assert_refused,
    assert_rewrites,
    assert_same_outputs,
    debugger_from_text,
)


def graph(nodes, weights="", x="float[4]", y=None):
    return f"g ({x} x) => ({y or x} y) {weights and f'<{weights}>'} {{ {nodes} }}"


@pytest.mark.parametrize("rule", MERGING, ids=lambda rule: rule.name)
def test_each_rule_fires_on_its_example(rule):
    debugger = debugger_from_text(rule.example, passes=[rule.name])
    assert [step.status for step in debugger.run(rule.name)] == ["applied"]
    assert debugger.graph.op_count == 1
    assert_same_outputs(debugger)


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("<perm = [1,0,2]>", "<perm = [0,2,1]>", {"Transpose": 1}),
        ("", "<perm = [0,2,1]>", {"Transpose": 1}),
        ("<perm = [1,2,0]>", "<perm = [2,0,1]>", {}),
        ("", "", {}),
    ],
)
def test_transposes_compose(first, second, left):
    text = graph(f"a = Transpose{first}(x) y = Transpose{second}(a)", x="float[3,3,3]")
    assert_rewrites("merge-transposes", text, left)


def test_a_transpose_with_a_bad_order_is_refused():
    text = graph("a = Transpose<perm = [0,0]>(x) y = Transpose(a)", x="float[3,3]")
    assert_refused("merge-transposes", text, "is not known")


CODES = {"float": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "string": 8, "bool": 9}
CODES |= {"float16": 10, "double": 11, "uint32": 12, "bfloat16": 16}


def casts(types):
    start, middle, end = types.split()
    nodes = f"a = Cast<to = {CODES[middle]}>(x) y = Cast<to = {CODES[end]}>(a)"
    return graph(nodes, x=f"{start}[4]", y=f"{end}[4]")


@pytest.mark.parametrize(
    "types", ["bool float int64", "float16 float int32", "int8 float16 int32", "int32 int64 int8"]
)
def test_a_lossless_cast_is_skipped(types):
    assert_rewrites("merge-casts", casts(types), {"Cast": 1})


def test_a_round_trip_through_a_wider_type_goes():
    assert_rewrites("merge-casts", casts("float double float"), {})


@pytest.mark.parametrize(
    ("types", "because"),
    [
        ("float float16 float", "cannot hold"),
        ("float int64 float", "cannot hold"),
        ("float16 bfloat16 float", "cannot hold"),
        ("int32 float int32", "cannot hold"),
        ("int64 double int64", "cannot hold"),
        ("int8 uint32 int64", "cannot hold"),
        ("uint8 bool uint8", "cannot hold"),
        ("int32 double uint8", "overflow"),
        ("int8 float string", "text"),
    ],
)
def test_a_cast_that_matters_stays(types, because):
    assert_refused("merge-casts", casts(types), because)


def concats(inner_axis, outer):
    nodes = f"n = Neg(x) a = Concat<axis = {inner_axis}>(x, n) {outer}"
    return graph(nodes, x="float[N,3]", y="float[?,?]")


def test_a_nest_of_concats_goes_in_one_step():
    text = concats(-1, "b = Concat<axis = 1>(n, a) y = Concat<axis = 1>(b, x)")
    debugger = assert_rewrites("merge-concats", text, {"Concat": 1, "Neg": 1})
    assert internals(debugger).history.position == 1


def test_concats_along_different_axes_stay():
    assert debugger_from_text(concats(0, "y = Concat<axis = 1>(a, a)")).run("merge-concats") == []


def test_a_concat_that_is_used_twice_stays():
    assert_refused("merge-concats", concats(1, "y = Concat<axis = 1>(a, a)"), "used again")


def clamp(source, bounds, opset):
    if bounds is None:
        return f"Relu({source})"
    if opset >= 11:
        names = ('""' if bound is None else f"c{bound + 5}" for bound in bounds)
        return f"Clip({source}, {', '.join(names)})"
    named = zip(("min", "max"), bounds, strict=True)
    return f"Clip<{', '.join(f'{k} = {v}.0' for k, v in named if v is not None)}>({source})"


CLAMPS = [None, (-1, None), (None, -2), (1, 3), (-5, 2)]


@pytest.mark.parametrize(("dtype", "opset"), [("float", 7), ("float", 18), ("int32", 18)])
@pytest.mark.parametrize("first", CLAMPS)
def test_clips_and_relus_merge_in_any_order(first, dtype, opset):
    weights = ", ".join(f"{dtype} c{at} = {{{at - 5}}}" for at in range(9))
    extremes = [-np.inf, np.inf] if dtype == "float" else [-(2**31), 2**31 - 1]
    x = np.array([*extremes, *range(-6, 6)], "f4" if dtype == "float" else dtype)
    for second in CLAMPS:
        nodes = f"a = {clamp('x', first, opset)} y = {clamp('a', second, opset)}"
        debugger = debugger_from_text(graph(nodes, weights, f"{dtype}[14]"), opset)
        debugger.run("merge-clips")
        assert debugger.graph.op_count == 1
        assert_same_outputs(debugger, feeds={"x": x})


@pytest.mark.parametrize(
    ("nodes", "because"),
    [
        ("a = Relu(x) y = Clip(a, six, one)", "not in order"),
        ("m = ReduceMax<keepdims = 0>(x) a = Relu(x) y = Clip(a, m)", "not a constant"),
        ("a = Relu(x) b = Clip(a, one) y = Add(a, b)", "also reads"),
    ],
)
def test_clips_stay(nodes, because):
    assert_refused("merge-clips", graph(nodes, "float one = {1}, float six = {6}"), because)


def sums(first, a, second, b, dtype="float", last="Neg"):
    weights = f"{dtype} p = {{{a}}}, {dtype}[1] q = {{{b}}}"
    return graph(f"a = {first}(x, p) b = {second}(a, q) y = {last}(b)", weights, f"{dtype}[4]")


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("merge-scales", sums("Mul", 3, "Mul", -0.1), "Mul"),
        ("merge-scales", sums("Div", 3, "Mul", 7), "Mul"),
        ("merge-scales", sums("Mul", 3, "Div", 7, "double"), "Mul"),
        ("merge-scales", sums("Div", 3, "Div", 7), "Div"),
        ("merge-scales", sums("Mul", 99999, "Mul", 99999, "int32"), "Mul"),
        ("merge-shifts", sums("Sub", 3, "Add", 7), "Sub"),
        ("merge-shifts", sums("Sub", 3, "Sub", 7), "Sub"),
        ("merge-shifts", sums("Add", 3, "Sub", 3, "int64"), "Add"),
    ],
)
def test_constants_in_a_row_merge(name, text, left):
    assert_rewrites(name, text, {left: 1, "Neg": 1})


HALF_256, HALF_QUARTER = 0x5C00, 0x3400  # the text format spells float16 by its bits


@pytest.mark.parametrize(
    ("name", "text", "because"),
    [
        ("merge-scales", sums("Mul", 1e30, "Mul", 1e30), "too large"),
        ("merge-scales", sums("Mul", 1e-30, "Mul", 1e-10), "too small"),
        ("merge-scales", sums("Mul", 1e30, "Div", 1e30), "in between"),
        ("merge-scales", sums("Div", 1e30, "Mul", 1e30), "in between"),
        ("merge-scales", sums("Mul", HALF_256, "Mul", HALF_QUARTER, "float16"), "in between"),
        ("merge-scales", sums("Div", 2, "Mul", 2, "int32"), "integer division"),
        ("merge-scales", sums("Div", 3, "Mul", 7, last="Floor"), "last bit"),
        ("merge-shifts", sums("Add", 12582912, "Sub", 12582912), "cancel"),
        ("merge-shifts", sums("Sub", 1, "Add", 1e-9), "far smaller"),
        ("merge-shifts", sums("Add", 3e38, "Add", 3e38), "not finite"),
        ("merge-shifts", sums("Add", HALF_256, "Add", HALF_256, "float16"), "too few digits"),
        (
            "merge-scales",
            graph(
                "a = Mul(p, x) y = Mul(a, q)",
                "float[3,1] p = {1, 2, 3}, float[3] q = {4, 5, 6}",
                "float[3,3]",
            ),
            "9 values",
        ),
    ],
)
def test_constants_in_a_row_stay(name, text, because):
    assert_refused(name, text, because)

import numpy as np
import pytest

from passlens.core.debugger import internals
from tests.onnx_models import (
    assert_refused,
    assert_rewrites,
    assert_same_outputs,
    debugger_from_text,
)

CONSTANTS = """int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] four = {4},
    int64[1] minus = {-1}, int64 unit = {1}, int64[2] pairs = {-1, 2}"""


def model(output, body, source="N,M,4"):
    return f"g (float[{source}] x) => ({output} y) <{CONSTANTS}> {{ s = Shape(x) {body} }}"


def assert_no_step(rule, text):
    assert debugger_from_text(text, passes=[rule]).run(rule) == []


def reshape(target, attribute=""):
    rank = ",".join("?" * len(target.split(",")))
    return model(
        f"float[{rank}]",
        f"""n = Gather(s, zero) m = Gather(s, one) nm = Mul(n, m) m4 = Mul(m, four)
        t = Concat<axis = 0>({target}) y = Reshape{attribute}(x, t)""",
    )


@pytest.mark.parametrize(
    ("output", "body"),
    [
        ("int64[1]", "y = Gather(s, two)"),
        ("int64", "y = Size(s)"),
        ("bool[3]", "y = Equal(s, minus)"),
        ("float[1]", "w = Gather(s, two) f = Cast<to = 1>(w) y = Sqrt(f)"),
    ],
)
def test_a_known_value_becomes_a_constant(output, body):
    debugger = debugger_from_text(
        model(output, body), passes=["fold-known-value", "fold-constants"]
    )
    debugger.run()
    assert debugger.graph.op_counts() == {}
    assert_same_outputs(debugger)


@pytest.mark.parametrize(
    ("output", "body"), [("int64[1]", "y = Gather(s, one)"), ("bool[3]", "y = Equal(s, one)")]
)
def test_a_dynamic_size_stays(output, body):
    assert_no_step("fold-known-value", model(output, body))


def test_equal_sizes_are_shared():
    text = model("int64[3]", "r = Relu(x) t = Shape(r) y = Add(s, t)")
    assert_rewrites("share-equal-sizes", text, {"Add": 1, "Shape": 1})


@pytest.mark.parametrize(
    "body",
    [
        "r = Transpose<perm = [1,0,2]>(x) t = Shape(r) y = Add(s, t)",
        "p = NonZero(x) r = Relu(x) q = NonZero(r) a = Shape<start = 1>(p) b = Shape<start = 1>(q)"
        " y = Concat<axis = 0>(a, b, one)",
    ],
)
def test_other_sizes_are_not_shared(body):
    assert_no_step("share-equal-sizes", model("int64[3]", body))


@pytest.mark.parametrize(("before", "after"), [("N", "N"), ("1", "K")])
def test_the_size_of_a_growing_loop_tensor_is_measured_each_time(before, after):
    debugger = debugger_from_text(f"""g (float[{before}] x) => (float[?] y, int64[?,1] sizes,
        int64[1] s) <int64 trips = {{3}}, bool go = {{1}}> {{
        s = Shape(x)
        y, sizes = Loop(trips, go, x) <body = b (int64 i, bool c, float[{before}] v)
            => (bool d, float[{after}] w, int64[1] size) {{
            d = Identity(c) w = Concat<axis = 0>(v, v) size = Shape(v) }}> }}""")
    debugger.run()
    assert debugger.graph.op_counts()["Shape"] == (2 if before == "N" else 1)


@pytest.mark.parametrize(
    ("output", "body", "left"),
    [
        ("int64[1]", "m = Gather(s, unit) y = Unsqueeze(m, zero)", {"Gather": 1, "Shape": 1}),
        (
            "int64[4]",
            """m = Gather(s, one) c = Concat<axis = 0>(zero, m, two, m) r = Reshape(c, pairs)
            t = Transpose(r) y = Reshape(t, minus)""",
            {"Concat": 1, "Gather": 1, "Shape": 1},
        ),
        (
            "int64[3]",
            """m = Gather(s, one) c = Concat<axis = 0>(m, two) y = Concat<axis = 0>(one, c)""",
            {"Concat": 1, "Gather": 1, "Shape": 1},
        ),
    ],
)
def test_sizes_are_reached_by_a_shorter_way(output, body, left):
    assert_rewrites("shorten-sizes", model(output, body), left)


def test_a_step_that_others_need_is_not_bypassed():
    text = model("int64[1]", "m = Gather(s, unit) u = Unsqueeze(m, zero) y = Mul(u, m)")
    assert_no_step("shorten-sizes", text)


@pytest.mark.parametrize(
    ("target", "attribute", "expected"),
    [
        ("n, m, two, two", "", [0, 0, 2, 2]),
        ("n, m, two, two", "<allowzero = 1>", [0, 0, 2, 2]),
        ("nm, four", "<allowzero = 1>", [-1, 4]),
        ("n, minus", "", [0, -1]),
    ],
)
def test_a_reshape_target_becomes_a_constant(target, attribute, expected):
    debugger = debugger_from_text(reshape(target, attribute), passes=["fold-reshape-target"])
    debugger.run()
    constant = debugger.graph.inputs(debugger.node("y").id)[1]
    assert internals(debugger).facts(constant).const.tolist() == expected
    assert_same_outputs(debugger)
    assert_same_outputs(debugger, {"M": 0})


@pytest.mark.parametrize(
    ("target", "because"),
    [("n, m4", "if another size"), ("m, n, four", "neither fixed nor copied")],
)
def test_a_reshape_target_stays(target, because):
    assert_refused("fold-reshape-target", reshape(target), because)


def test_a_computed_size_that_turns_out_0_copies_the_input():
    text = model(
        "int64[2]",
        """q = Div(s, four) t = Concat<axis = 0>(q, minus) r = Reshape(x, t)
        a = Shape<end = 1>(r) y = Concat<axis = 0>(q, a)""",
        source="M",
    )
    debugger = debugger_from_text(text)
    debugger.run()
    assert_same_outputs(debugger, feeds={"x": np.ones(3, "f4")})


def test_an_expand_target_becomes_a_constant():
    text = model(
        "float[2,N,4]",
        "n = Gather(s, zero) t = Concat<axis = 0>(two, n, four) y = Expand(x, t)",
        source="N,1",
    )
    assert_same_outputs(assert_rewrites("fold-expand-target", text, {"Expand": 1}), {"N": 0})


def test_an_expand_to_a_dynamic_size_stays():
    text = model("float[N,N]", "n = Gather(s, zero) y = Expand(x, n)", source="N,1")
    assert_no_step("fold-expand-target", text)

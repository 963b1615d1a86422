import numpy as np

from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.files import to_proto
from tests.onnx_models import assert_refused, assert_rewrites, debugger_from_text

NAME = "inline-constant-if"


def choice(outputs, condition, then, other):
    return (
        f"{outputs} = If<then_branch = t () => {then}, else_branch = e () => {other}>({condition})"
    )


def graph(nodes, outputs="float[2] y"):
    return (
        f"g (float[2] x, bool flag) => ({outputs}) <bool on = {{1}}, bool off = {{0}}> {{{nodes}}}"
    )


def scaled(source, weight):
    body = f"{{ s = Mul({source}, w) r = Neg(s) }}"
    return f"(float[2] r) <float[2] w = {{{weight}, 1}}> {body}"


def test_two_branches_that_use_the_same_names_both_move_out():
    first = choice("a", "on", scaled("x", 2), scaled("x", 3))
    second = choice("y", "off", scaled("a", 4), scaled("a", 5))
    assert_rewrites(NAME, graph(f"{first} {second}"), {"Mul": 2, "Neg": 2})


def test_a_nested_body_moves_with_its_owner():
    inner = choice("q", "flag", scaled("p", 2), scaled("x", 3))
    text = graph(choice("y", "on", f"(float[2] q) {{ p = Abs(x) {inner} }}", scaled("x", 4)))
    assert_rewrites(NAME, text, {"Abs": 1, "If": 1, "Mul": 2, "Neg": 2})


def test_a_constant_if_inside_a_body_is_inlined_there():
    inner = choice("q", "off", scaled("x", 2), scaled("x", 3))
    text = graph(choice("y", "flag", f"(float[2] q) {{ {inner} }}", scaled("x", 4)))
    assert_rewrites(NAME, text, {"If": 1, "Mul": 2, "Neg": 2})


def test_a_branch_may_return_its_own_constant():
    own = "(float[2] w) { w = Constant<value = float[2] {1, 2}>() }"
    assert_rewrites(NAME, graph(choice("y", "on", own, scaled("x", 2))), {})


def test_a_branch_may_return_one_value_twice():
    twice = "(float[2] r, float[2] r) { r = Neg(x) }"
    other = "(float[2] r, float[2] s) { r = Abs(x) s = Exp(x) }"
    text = graph(choice("y, z", "on", twice, other), "float[2] y, float[2] z")
    debugger = debugger_from_text(text)
    debugger.run(NAME)
    assert debugger.graph.op_counts() == {"Neg": 1}
    # onnxruntime leaves one of the original's two outputs unwritten, so it is no judge of that.
    runtime = start_runtime(to_proto(debugger.graph).SerializeToString())
    results = runtime.run(["y", "z"], {"x": np.float32([1, 2]), "flag": np.array(True)})
    np.testing.assert_array_equal(results, [[-1, -2], [-1, -2]])


def test_it_refuses_to_add_more_copies_than_it_saves_nodes():
    body = f"({', '.join(['float[2] r'] * 4)}) {{ r = Neg(x) }}"
    outputs = ", ".join(f"float[2] {name}" for name in "abcd")
    assert_refused(NAME, graph(choice("a, b, c, d", "on", body, body), outputs), "3 of its outputs")


def test_a_condition_that_callers_can_override_is_not_constant():
    nodes = choice("y", "c", scaled("x", 2), scaled("x", 3))
    text = f"g (float[2] x, bool c = {{1}}) => (float[2] y) {{ {nodes} }}"
    assert debugger_from_text(text).run(NAME) == []

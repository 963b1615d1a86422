import pytest

from passlens.core.debugger import Status
from passlens.core.dialects.onnx.files import to_proto
from passlens.core.rewrite import op, rule
from tests.onnx_models import assert_same_outputs, debugger_from_text

CHAIN = "g (float[2] x) => (float[2] y) { a = Relu(x)  b = Relu(a)  y = Tanh(b) }"
BRANCH = """g (float[2] x, bool c) => (float[2] y, float[2] b) {
    a = Relu(x)
    b = Relu(a)
    y = If(c) <then_branch = t () => (float[2] p) { p = Neg(b) },
               else_branch = e () => (float[2] q) { q = Exp(b) }>
}"""


def one_step(text, pattern, function):
    debugger = debugger_from_text(text, own=[rule(pattern, name="probe")(function)])
    return debugger, debugger.step()


def test_replacing_a_value_reroutes_bodies_and_keeps_the_output_name():
    debugger, _ = one_step(
        BRANCH, op("Relu", op("Relu")), lambda m, edit: edit.replace_uses(m.root, m.root.input())
    )
    assert debugger.graph.op_counts() == {"Exp": 1, "If": 1, "Neg": 1, "Relu": 1}
    assert len(to_proto(debugger.graph).graph.node) == 2
    assert_same_outputs(debugger)


def test_a_node_can_be_put_after_the_value_that_it_replaces():
    debugger, _ = one_step(
        CHAIN, op("Tanh"), lambda m, edit: edit.replace_uses(m.root, edit.add("Identity", m.root))
    )
    assert debugger.graph.op_counts()["Identity"] == 1
    assert_same_outputs(debugger)


def test_new_names_are_unique():
    def pad_out(m, edit):
        first = edit.add("Identity", m.root.input(), name="a")
        edit.set_input(m.root, 0, edit.add("Identity", first, name="a"))

    debugger, step = one_step(CHAIN, op("Tanh"), pad_out)
    assert [node.name for node in step.delta.added] == ["a_1", "a_2"]
    assert_same_outputs(debugger)


@pytest.mark.parametrize(
    ("text", "pattern", "function", "reason"),
    [
        (CHAIN, op("Relu"), lambda m, e: e.remove(m.root), "a cannot go, as b still reads it"),
        (
            CHAIN,
            op("Tanh", op("Relu", op("Relu", role="a"))),
            lambda m, e: e.set_input(m.a, 0, m.root),
            "read itself",
        ),
        (
            BRANCH,
            op("Neg"),
            lambda m, e: e.set_input(m.graph.nodes("Exp")[0], 0, m.root),
            "q cannot read p, which is in a body",
        ),
        (CHAIN, op("Tanh"), lambda m, e: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_an_invalid_edit_is_an_error_step_that_changes_nothing(text, pattern, function, reason):
    debugger, step = one_step(text, pattern, function)
    assert step.status is Status.ERROR
    assert reason in step.reason
    assert debugger.graph == debugger_from_text(text).graph


def test_removing_an_owner_removes_its_bodies():
    debugger, _ = one_step(
        BRANCH, op("If"), lambda m, edit: edit.replace(m.root, "Abs", m.root.input())
    )
    assert debugger.graph.op_counts() == {"Abs": 1, "Relu": 2}

from passlens import op, rule
from tests.core.dialects.torch.calls import calls, debugger_of, graph_of, order
from tests.core.dialects.torch.traps import CASES, X


def test_a_write_that_only_its_result_shows_needs_no_edge():
    text = "a = aten.exp(self=x); b = Tensor.add_(a, x); c = aten.relu_(self=b); return c"
    assert not order(graph_of(X + text))


def test_a_write_stands_between_the_reads_around_it():
    assert order(graph_of(CASES["repeat across a write"])) == {
        ("a", "w"),
        ("w", "b"),
        ("w", "out0"),
    }


def test_asserts_and_draws_form_a_chain_to_the_output():
    text = "c = aten._assert_async(self=x); r = aten.rand_like(self=x); return x"
    assert order(graph_of(X + text)) == {("c", "r"), ("r", "out0")}


def test_a_new_reader_takes_the_place_of_the_old_one_among_the_writes():
    @rule(op("aten.exp"))
    def to_sine(m, edit):
        edit.replace_uses(m.root, edit.add("aten.sin", m.root.input(0), name=f"{m.root.name}2"))

    debugger = debugger_of(CASES["repeat across a write"], to_sine)
    debugger.run("to-sine")
    assert calls(debugger.graph) == ["a2", "v", "w", "b2", "y"]
    assert order(debugger.graph) == {("a2", "w"), ("w", "b2"), ("w", "out0")}


def test_an_edit_that_exposes_a_write_orders_it():
    debugger = debugger_of(CASES["copy that is written"])
    assert not order(debugger.graph)
    debugger.edit.bypass("a")
    assert order(debugger.graph) == {("b", "out0")}

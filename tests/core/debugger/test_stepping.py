import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlens.core.debugger import Debugger, Status, internals, load
from passlens.core.errors import UsageError
from passlens.core.graph import Value
from passlens.core.rewrite.outcome import Verdict
from passlens.viewer.examples import TOUR
from tests.onnx_models import assert_same_outputs, debugger_from_text

TWO_IDENTITIES = """g (float[2] x) => (float[2] y) {
    a = Identity(x)  b = Relu(a)  c = Identity(b)  y = Tanh(c) }"""


@st.composite
def onnx_texts(draw):
    values, lines = ["x", "k"], []
    for at in range(draw(st.integers(1, 12))):
        kind = draw(st.sampled_from(["Identity", "Relu", "Neg", "Add", "Mul", "If"]))
        a, b = (draw(st.sampled_from(values)) for _ in range(2))
        if kind == "If":
            lines.append(f"""v{at} = If(c) <
                then_branch = t () => (float[2] t{at}) {{ u = Identity({a})  t{at} = Neg(u) }},
                else_branch = e () => (float[2] e{at}) {{ u = Neg(k)  e{at} = Add(u, {b}) }}>""")
        else:
            lines.append(f"v{at} = {kind}({a}{f', {b}' * (kind in ('Add', 'Mul'))})")
        values.append(f"v{at}")
    outputs = draw(st.lists(st.sampled_from(values[2:]), min_size=1, max_size=3, unique=True))
    listed = ", ".join(f"float[2] {name}" for name in outputs)
    return f"g (float[2] x, bool c) => ({listed}) <float[2] k = {{1, -2}}> {{ {' '.join(lines)} }}"


debuggers = onnx_texts().map(debugger_from_text) | st.builds(load, st.just(TOUR))
moves = st.lists(
    st.tuples(
        st.sampled_from(["step", "apply", "skip", "undo", "redo", "run"]), st.integers(0, 99)
    ),
    max_size=12,
)


def make_move(debugger, move, pick):
    matches = [m for each in debugger.pipeline.passes for m in debugger.matches(each.name)]
    if move in ("apply", "skip"):
        if open_matches := [
            match for match in matches if not internals(debugger).history.is_settled(match)
        ]:
            getattr(debugger, move)(open_matches[pick % len(open_matches)])
    else:
        getattr(debugger, move)()


@given(debuggers, moves)
@settings(max_examples=60)
@pytest.mark.slow
def test_undoing_any_steps_restores_the_graph_exactly(debugger, chosen):
    seen = {0: debugger.graph.fork()}
    for move, pick in chosen:
        was = len(debugger.steps)
        make_move(debugger, move, pick)
        if move not in ("undo", "redo"):
            seen = {at: graph for at, graph in seen.items() if at <= was}
            seen[internals(debugger).history.position] = debugger.graph.fork()
    for position in sorted(seen, reverse=True):
        debugger.jump(position)
        assert debugger.graph == seen[position]


@given(debuggers, moves)
@settings(max_examples=40)
def test_kept_matches_and_facts_equal_those_found_afresh(debugger, chosen):
    for move, pick in chosen:
        make_move(debugger, move, pick)
    fresh = Debugger(debugger.graph.fork(), debugger.pipeline)
    for node in debugger.graph:
        assert internals(debugger).facts(Value(node.id)) == internals(fresh).facts(Value(node.id))
    for each in debugger.pipeline.passes:
        for verdict in (Verdict.MATCHES, Verdict.REFUSED, Verdict.ERROR):
            kept, found = (d.outcomes(each.name, verdict) for d in (debugger, fresh))
            assert [(o.nodes, o.reason) for o in kept] == [(o.nodes, o.reason) for o in found]


@given(onnx_texts())
@settings(max_examples=40)
def test_a_whole_run_keeps_the_results(text):
    debugger = debugger_from_text(text)
    assert all(step.status is Status.APPLIED for step in debugger.run())
    assert_same_outputs(debugger)


def test_a_preview_is_the_next_step_and_changes_nothing():
    debugger = debugger_from_text(TWO_IDENTITIES)
    before, preview = debugger.graph.fork(), debugger.preview()
    assert debugger.graph == before
    assert debugger.step().delta == preview


def test_a_skipped_match_stays_until_the_skip_is_undone():
    debugger = debugger_from_text(TWO_IDENTITIES)
    debugger.skip(debugger.matches("remove-identity")[0])
    assert [step.names for step in debugger.run()] == [("c",)]
    debugger.reset()
    assert [step.names for step in debugger.run()] == [("a",), ("c",)]


def test_a_stale_match_is_refused():
    debugger = debugger_from_text(TWO_IDENTITIES)
    match = debugger.matches("remove-identity")[0]
    debugger.apply(match)
    with pytest.raises(UsageError, match="no longer in the graph"):
        debugger.apply(match)


def test_a_run_stops_at_an_error_and_can_go_past_it():
    debugger = debugger_from_text("""g (float[2] x, float[3] z) => (float[2] y) {
        a = Add(x, z)  b = Identity(a)  y = Relu(b) }""")
    (error,) = debugger.run()
    assert (error.pass_name, error.status, error.names) == ("infer", Status.ERROR, ("a",))
    assert [step.pass_name for step in debugger.run()] == ["remove-identity"]

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlens.core.debugger import internals, load
from passlens.core.errors import UsageError
from passlens.core.graph import Delta, Dialect, Edge, Graph, Layout, ModelInfo, Node
from passlens.viewer.examples import TOUR


def random_delta(graph, rng):
    node = rng.choice(list(graph))
    match rng.randrange(5):
        case 0 if len(graph) > 1:
            edges = (*graph.in_edges(node.id), *graph.out_edges(node.id))
            return Delta(removed=(node,), removed_edges=edges)
        case 1:
            return Delta(changed=((node, replace(node, op=rng.choice("AB"))),))
        case 2 if edge := next(graph.in_edges(node.id), None):
            source = rng.choice([each.id for each in graph if each.id < node.id])
            return Delta(removed_edges=(edge,), added_edges=(edge._replace(source=source),))
        case 3:
            return Delta(info=(graph.info, replace(graph.info, layout=rng.choice(list(Layout)))))
    new = Node(graph.next_id, "A", Dialect.ONNX)
    return Delta(added=(new,), added_edges=(Edge(node.id, 0, new.id, 0),))


@settings(derandomize=True, deadline=None)
@given(st.integers(), st.integers(0, 30))
def test_a_composition_does_what_its_parts_do_and_no_more(seed, length):
    rng = random.Random(seed)
    start = Graph(ModelInfo(Dialect.ONNX), [Node(at, "A", Dialect.ONNX) for at in range(3)])
    end, deltas = start.fork(), []
    for _ in range(length):
        undoes = deltas and rng.random() < 0.2
        deltas.append(deltas[-1].inverse() if undoes else random_delta(end, rng))
        end.apply(deltas[-1])
    whole, graph = Delta.composed(deltas), start.fork()
    assert graph.fits(whole)
    graph.apply(whole)
    assert graph == end
    assert set(whole.added_edges) == set(end.edges()) - set(start.edges())
    assert bool(whole) == (start != end)
    assert not Delta.composed([*deltas, whole.inverse()])
    cut = rng.randint(0, length)
    assert Delta.composed(map(Delta.composed, (deltas[:cut], deltas[cut:]))) == whole


def everything_about(graph):
    return {
        node: (
            graph[node],
            graph.network.nodes[node],
            [*graph.inputs(node)],
            {*graph.in_edges(node)},
            {*graph.out_edges(node)},
        )
        for node in graph.ids
    }


@settings(derandomize=True, deadline=None)
@given(st.integers())
def test_forks_of_forks_never_see_each_others_changes(seed):
    rng = random.Random(seed)
    nodes = [Node(at, "A", Dialect.ONNX) for at in range(4)]
    edges = [Edge(at - 1, 0, at, port) for at in range(1, 4) for port in range(3)]
    pairs = [[Graph(ModelInfo(Dialect.ONNX), nodes, edges) for _ in range(2)]]
    for _ in range(40):
        forked, never_forked = rng.choice(pairs)
        if rng.random() < 0.2:
            rebuilt = Graph(forked.info, never_forked, never_forked.edges())
            pairs.append([forked.fork(), rebuilt])
        else:
            delta = random_delta(forked, rng)
            forked.apply(delta)
            never_forked.apply(delta)
        assert all(everything_about(one) == everything_about(other) for one, other in pairs)


def test_changes_between_lead_from_any_point_to_any_other():
    debugger = load(TOUR)
    graphs = [
        debugger.graph.fork(),
        *(debugger.graph.fork() for _ in internals(debugger).scheduler.running()),
    ]
    debugger.jump(2)
    for start, before in enumerate(graphs):
        for end, after in enumerate(graphs):
            graph = before.fork()
            graph.apply(debugger.changes_between(start, end))
            assert graph == after
    with pytest.raises(UsageError, match="there is no step 999"):
        debugger.changes_between(0, 999)

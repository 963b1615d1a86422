import random

import networkx as nx
import pytest

from passlens import load
from passlens.core.errors import EditError
from passlens.core.rewrite.draft import Draft
from tests.onnx_models import model_from_text


@pytest.mark.parametrize("seed", range(5))
def test_a_draft_is_rejected_just_when_it_makes_a_cycle(seed):
    rng = random.Random(seed)
    lines = (f"t{at + 1} = Add(t{at}, t{rng.randint(0, at)})" for at in range(8))
    graph = load(model_from_text(f"g (float[2] t0) => (float[2] t8) {{ {' '.join(lines)} }}")).graph
    adds, verdicts = sorted(graph.with_op("Add")), set()
    edges = [edge for node in adds for edge in Draft(graph).in_edges(node)]
    for _ in range(150):
        draft = Draft(graph)
        for edge in rng.sample(edges, rng.randint(1, 3)):
            draft.cut(edge)
            draft.join(edge._replace(source=rng.choice(adds)))
        try:
            draft.finish()
            rejected = False
        except EditError:
            rejected = True
        left = [(edge.source, node) for node in adds for edge in draft.in_edges(node)]
        assert rejected != nx.is_directed_acyclic_graph(nx.DiGraph(left))
        verdicts.add(rejected)
    assert verdicts == {True, False}

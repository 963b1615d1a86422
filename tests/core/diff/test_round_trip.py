"""Whatever the difference, its steps fit, make no cycle, and end on the other graph."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlens.core.debugger import Debugger
from passlens.core.debugger.snapshots import leading_through
from passlens.core.diff import changes, same_graph, summarise
from passlens.core.graph import (
    CONTROL,
    Dialect,
    Edge,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Tensor,
    find_faults,
)

SEEDS = st.integers(0, 10**6)
TF = Dialect.TENSORFLOW
ARITY = {"Relu": 1, "Neg": 1, "Identity": 1, "AddV2": 2, "Mul": 2, "Const": 0}


def random_entry(rng, earlier):
    op = rng.choice(list(ARITY))
    waits = {rng.choice(earlier)} if ARITY[op] and rng.random() < 0.1 else set()
    return op, [rng.choice(earlier[-4:]) for _ in range(ARITY[op])], waits, rng.randrange(3)


def random_recipe(rng):
    recipe = {"x": ("Placeholder", [], set(), 0)}
    for at in range(rng.randrange(1, 16)):
        recipe[f"n{at}"] = random_entry(rng, list(recipe))
    return recipe


def mutated(recipe, rng):
    """Drop, replace, insert and move nodes, and mend what then reads nothing."""
    entries = list(recipe.items())[1:]
    if rng.random() < 0.2:
        rng.shuffle(entries)
    result = {"x": recipe["x"]}
    for name, (op, inputs, waits, number) in entries:
        chance = rng.random()
        if chance < 0.15:
            continue
        if chance < 0.3:
            result[name if chance < 0.22 else f"{name}b"] = random_entry(rng, list(result))
            continue
        inputs = [each if each in result else rng.choice(list(result)) for each in inputs]
        result[name] = op, inputs, waits & result.keys(), number + (chance > 0.9)
    return result


def build(recipe):
    ids, nodes, edges = {name: at for at, name in enumerate(recipe)}, [], []
    for name, (op, inputs, waits, number) in recipe.items():
        kind = {"Placeholder": Kind.INPUT, "Const": Kind.CONSTANT}.get(op, Kind.OP)
        data = Tensor.of(float(number)) if op == "Const" else None
        nodes.append(Node(ids[name], op, TF, name, kind, order=ids[name], data=data))
        edges += [Edge(ids[source], 0, ids[name], port) for port, source in enumerate(inputs)]
        edges += [Edge(ids[source], CONTROL, ids[name], CONTROL) for source in waits]
    nodes.append(Node(len(ids), "Output", TF, "y", Kind.OUTPUT, order=len(ids)))
    return Graph(ModelInfo(TF), nodes, [*edges, Edge(len(ids) - 1, 0, len(ids), 0)])


def pair(seed):
    rng = random.Random(seed)
    recipe = random_recipe(rng)
    return build(recipe), build(mutated(recipe, rng)), rng


@settings(derandomize=True, max_examples=300, deadline=None)
@given(SEEDS)
def test_the_steps_lead_to_the_other_graph(seed):
    before, after, _ = pair(seed)
    graph = before.fork()
    steps = changes(graph, after, "diff")
    assert graph == before
    assert len({step.anchor for step in steps}) == len(steps)
    for step in steps:
        assert all(node in graph for node in step.nodes)
        assert graph.fits(step.delta)
        graph.apply(step.delta)
        assert not find_faults(graph.fork())
    assert same_graph(graph, after)
    assert changes(graph, after, "diff") == []


@settings(derandomize=True, max_examples=150, deadline=None)
@given(SEEDS)
def test_steps_may_be_skipped_and_taken_out_of_order(seed):
    before, after, rng = pair(seed)
    debugger = Debugger(before.fork(), leading_through(before, {"diff": after}, None, ()))
    for _ in range(3):
        if matches := debugger.matches("diff"):
            match = rng.choice(matches)
            if rng.random() < 0.5:
                debugger.skip(match)
            elif debugger.preview(match):
                debugger.apply(match)
    debugger.run()
    assert not find_faults(debugger.graph.fork())
    for step in changes(debugger.graph, after, "diff"):
        debugger.graph.apply(step.delta)
    assert same_graph(debugger.graph, after)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(SEEDS)
def test_names_that_are_shuffled_are_no_change(seed):
    before, _, rng = pair(seed)
    inner = [node for node in before if node.kind in (Kind.OP, Kind.CONSTANT)]
    names = dict(zip((n.id for n in inner), rng.sample(inner, len(inner)), strict=True))
    nodes = [replace(node, name=names.get(node.id, node).name) for node in before]
    after = Graph(before.info, nodes, before.edges())
    assert changes(before, after, "diff") == []
    assert not summarise(before, after)


@pytest.mark.parametrize("wide", [False, True])
def test_deep_and_wide_graphs(wide):
    recipe = {"x": ("Placeholder", [], set(), 0), "n0": ("Neg", ["x"], set(), 0)}
    for at in range(1, 3000):
        recipe[f"n{at}"] = "AddV2", [f"n{at - 1}", "n0" if wide else f"n{at - 1}"], set(), 0
    before, after = build(recipe), build({**recipe, "n0": ("Relu", ["x"], set(), 0)})
    (step,) = changes(before, after, "diff")
    assert step.names[0] == "n0"


def test_the_node_that_now_gives_an_output_takes_its_name():
    start = {"x": ("Placeholder", [], set(), 0)}
    before = build({**start, "a": ("Neg", ["x"], set(), 0), "y": ("Identity", ["a"], set(), 0)})
    (step,) = changes(before, build({**start, "y": ("Neg", ["x"], set(), 0)}), "diff")
    before.apply(step.delta)
    assert [(node.op, node.name) for node in before.of_kind(Kind.OP)] == [("Neg", "y")]

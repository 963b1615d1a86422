import random

import pytest

from passlens import PasslensError, load
from passlens.core.debugger import internals
from passlens.core.editing.motif import MOST_NODES
from passlens.core.editing.motif_text import UnsayableError
from passlens.viewer.examples import TOUR

TEXT = """
g (float[2,2] x) => (float[2,2] y, float[2,1] l, float[2,1] r) <float k = {0.1}, float j = {3}> {
  s1 = Sigmoid(x)   m1 = Mul(x, s1)    a1 = Add(m1, k)  t1 = Softmax<axis=0>(a1)
  s2 = Sigmoid(t1)  m2 = Mul(t1, s2)   a2 = Add(m2, j)  t2 = Softmax<axis=1>(a2)
  s3 = Sigmoid(t2)  y = Mul(x, s3)
  p, q = Split<axis=1, num_outputs=2>(t1)  l = Relu(p)  r = Tanh(q)
  p2, q2 = Split<axis=1, num_outputs=2>(t2)  l2 = Relu(p2)  r2 = Tanh(q2)
  p3, q3 = Split<axis=1, num_outputs=2>(y)  l3 = Relu(p3)  r3 = Tanh(p3)
}"""


def matched_by_rule(model, nodes, folder, exact=False):
    path = folder / "mine.py"
    path.write_text(load(model).rule_from(nodes, exact=exact), encoding="utf-8")
    debugger = load(model, rules=path)
    (rule,) = internals(debugger).finders.extensions.passes
    matches = debugger.matches(rule.name)
    assert {debugger.node(n).id for n in nodes} <= set().union(*(m.nodes for m in matches))
    assert [step.status for step in debugger.run(rule.name)] == ["applied"] * len(matches)
    return len(matches)


@pytest.mark.parametrize(
    ("nodes", "exact", "others"),
    [
        (["s1", "m1"], False, [{"s2", "m2"}]),
        (["a1", "t1"], False, [{"a2", "t2"}]),
        (["a1"], True, []),
        (["t1"], True, []),
        (["p", "l", "r"], True, [{"p2", "l2", "r2"}]),
        (["t1", "s2", "p"], False, [{"t2", "s3", "p2"}]),
    ],
)
def test_the_rule_matches_the_selection_and_its_occurrences(nodes, exact, others, tmp_path):
    assert [set(o.names) for o in load(TEXT).occurrences(nodes, exact=exact)] == others
    assert matched_by_rule(TEXT, nodes, tmp_path, exact) == 1 + len(others)


def random_graph(chance):
    """Few ops and tensors that are read often, so that patterns recur and fold onto themselves."""
    tensors, lines = ["x"], []
    for at in range(14):
        op, count = chance.choice([("Relu", 1), ("Relu", 1), ("Neg", 1), ("Add", 2), ("Sub", 2)])
        reads = chance.choices([*tensors[-4:], *["k", "j"] * (count - 1)], k=count)
        lines.append(f"t{at} = {op}({', '.join(reads)})")
        tensors.append(f"t{at}")
    constants = "<float k = {0.1}, float j = {3}>"
    return load(f"g (float[2] x) => (float[2] t13) {constants} {{ {' '.join(lines)} }}")


def random_selection(chance, graph):
    operations = {node.id for node in graph if node.kind.value == "op"}
    nodes = {chance.choice(sorted(operations))}
    for _ in range(chance.randrange(5)):
        edges = [edge for at in nodes for edge in (*graph.in_edges(at), *graph.out_edges(at))]
        nodes.add(chance.choice(sorted(nodes | {n for e in edges for n in (e.source, e.target)})))
        nodes &= operations
    return sorted(nodes)


@pytest.mark.parametrize("seed", range(8))
def test_the_others_are_the_matches_of_the_rule_but_one(seed):
    chance = random.Random(seed)
    assert_agreement(random_graph(chance), chance)


@pytest.mark.parametrize("name", [TOUR.name, "classifier.onnxtxt"])
def test_they_agree_on_the_examples(name):
    assert_agreement(load(TOUR.with_name(name)), random.Random(0))


def assert_agreement(debugger, chance):
    reasons = []
    space = internals(debugger).finders.space
    for _ in range(25):
        nodes, exact = random_selection(chance, debugger.graph), chance.random() < 0.5
        exec(debugger.rule_from(nodes, exact=exact), defined := {"__name__": "mine"})
        (rule,) = (thing for name, thing in defined.items() if name.startswith("my_"))
        matches = rule.finder(space).outcomes("matches")
        others = debugger.occurrences(nodes, exact=exact)
        assert len(matches) == len(others) + 1
        assert all(set(other.nodes) <= set(matches[other.anchor].nodes) for other in others)
        assert len({frozenset(nodes), *(frozenset(other.nodes) for other in others)}) == len(
            matches
        )

        try:
            text = debugger.pattern_from(nodes, exact=exact)
        except UnsayableError as error:
            reasons.append(str(error))
        else:
            assert {match.anchor for match in debugger.find(text)} == matches.keys()
    assert len(reasons) < 20
    assert all("has one end" in each or "two outputs" in each for each in reasons)


@pytest.mark.parametrize(
    ("nodes", "exact", "text"),
    [
        (["s1", "m1"], False, "Mul(x, Sigmoid(x))"),
        (["a1", "t1"], False, "Softmax(Add(x, c)) if const(c)"),
        (["a1", "t1"], True, "Softmax(Add(x, 0.1), axis=0)"),
        (["p", "r"], False, "Tanh(Split(x)[1])"),
        (["t1", "s2", "m2"], False, "Mul(Softmax(x) as t, Sigmoid(t))"),
    ],
)
def test_a_selection_as_text(nodes, exact, text):
    assert load(TEXT).pattern_from(nodes, exact=exact) == text


def test_names_stay_text(tmp_path):
    text = r"""g (float[2] x) => (float[2] y) {
        ["\"\"\" it's
raise SystemExit # {0}"] a = Abs(x)  ["ノード \\"] y = Neg(a) }"""
    assert matched_by_rule(text, ["a", "y"], tmp_path) == 1


def test_a_tensorflow_selection(tmp_path):
    graph = load(TOUR).graph
    pack = min(graph.with_op("Pack"))
    assert matched_by_rule(TOUR, [pack, *graph.successors(pack)], tmp_path, exact=True) >= 1


def test_the_longest_selection(tmp_path):
    chain = " ".join(f"t{at + 1} = Add(x, t{at})" for at in range(MOST_NODES + 1))
    text = f"g (float[2] x, float[2] t0) => (float[2] t{MOST_NODES + 1}) {{ {chain} }}"
    names = [f"t{at + 1}" for at in range(MOST_NODES + 1)]
    assert matched_by_rule(text, names[1:], tmp_path) == 2
    with pytest.raises(PasslensError, match="holds up to"):
        load(text).rule_from(names)


def test_nodes_that_are_apart_are_refused():
    with pytest.raises(PasslensError, match="s1 and t2 are not connected"):
        load(TEXT).occurrences(["s1", "t2"])

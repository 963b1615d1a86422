"""Loops, branches, lists and decoders, judged by what TensorFlow gave."""

import numpy as np
import pytest

import passlens
from passlens.core.debugger import internals
from passlens.core.dialects.tensorflow.kernels import calls, flow
from passlens.core.formats import read_model
from passlens.core.graph import Fact, Kind, Value
from passlens.core.graph.ends import model_inputs, model_outputs
from passlens.core.inference.facts import Facts
from passlens.core.verify.engines import Cause, Engines
from passlens.core.verify.evaluation import Evaluator
from tests.core.dialects.tensorflow.inference.programs import FEEDS, recorded

RUNNABLE = sorted(recorded().keys() - {"decoders-2"})


def written(name, folder):
    (folder / "model.pb").write_bytes(recorded()[name].graph_def)
    return folder / "model.pb"


def opened(name, folder):
    names = [f"y{at}" for at in range(len(recorded()[name].results[0]))]
    graph = read_model(written(name, folder), names)
    return graph, [model_outputs(graph)[each] for each in names]


def computed(graph, wanted, *, node_by_node=False):
    given = {Value(n.id): tuple(np.array(f[n.name]) for f in FEEDS) for n in model_inputs(graph)}
    with Engines() as engines:
        evaluator = Evaluator(engines, {}, node_by_node=node_by_node)
        return evaluator.compute(graph, wanted, given.get, len(FEEDS))


@pytest.mark.parametrize("node_by_node", [False, True])
@pytest.mark.parametrize("name", RUNNABLE)
def test_a_program_gives_tensorflows_results(name, node_by_node, tmp_path):
    rows = zip(*computed(*opened(name, tmp_path), node_by_node=node_by_node), strict=True)
    for ours, theirs in zip(rows, recorded()[name].results, strict=True):
        for actual, expected in zip(ours, theirs, strict=True):
            assert isinstance(actual, np.ndarray), actual
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", sorted(recorded()))
def test_what_is_proved_holds_for_any_number_of_iterations(name, tmp_path):
    graph, outputs = opened(name, tmp_path)
    facts = Facts(graph)
    for results in recorded()[name].results:
        for value, result in zip(outputs, results, strict=True):
            fact = facts.proved(value)
            assert fact.dtype == result.dtype
            assert not fact.contradicts(Fact.constant(result))
            assert fact.const is None or np.array_equal(fact.const, result)
    assert not [n.name for n in graph if facts.of_node(n.id).error or facts.of_node(n.id).notes]


@pytest.mark.parametrize(
    ("names", "shapes"),
    [
        ("recurrent-1 recurrent-2", "[?,3] [4,?,3] [2,?,3] [?,3] []"),
        ("growing-1 growing-2", "[] [?,?,3]"),
        ("late_growth-1 late_growth-2", "[] None None None"),
        ("nested-1 nested-2", "[] [4,?,3]"),
        ("branches-1 branches-2", "[4,?,3] [?]"),
        ("decoders-2", "[?,?,1] [2,3,3] [?,?,4] [?,?,3] [2,?] [1,9,129] [1,2,129] [1,9,10]"),
    ],
)
def test_shapes_that_last_are_proved(names, shapes, tmp_path):
    for name in names.split():
        graph, outputs = opened(name, tmp_path)
        assert [str(Facts(graph).proved(value).shape) for value in outputs] == shapes.split()


@pytest.mark.parametrize("name", ["recurrent-1", "recurrent-2", "nested-1", "nested-2"])
def test_every_rank_inside_a_loop_is_proved(name, tmp_path):
    graph, _ = opened(name, tmp_path)
    facts = Facts(graph).proved
    read = {v for node in graph if node.kind is Kind.OP for v in graph.inputs(node.id) if v}
    assert not [
        graph[v.node].name for v in read if facts(v).rank is None and not facts(v).container
    ]


@pytest.mark.parametrize("name", ["nested-1", "nested-2", "recurrent-1", "recurrent-2"])
def test_facts_follow_an_edit_inside_a_loop(name, tmp_path):
    debugger = passlens.load(written(name, tmp_path))
    graph, space = debugger.graph, internals(debugger)

    def shapes(facts):
        return [str(facts.proved(Value(node.id))) for node in graph if node.outputs]

    before = shapes(space.facts)
    product = next(node for node in graph if node.op == "Mul")
    debugger.edit.insert(product.id, "ExpandDims", 0)
    assert shapes(space.facts) == shapes(Facts(graph))
    assert space.facts.proved(graph.inputs(product.id)[0]).rank is None
    debugger.undo()
    assert shapes(space.facts) == before


@pytest.mark.parametrize("name", ["nested-1", "nested-2"])
def test_a_loop_that_does_not_end_is_given_up(name, tmp_path, monkeypatch):
    for module in (calls, flow):
        monkeypatch.setattr(module, "MAX_ITERATIONS", 3)
    graph, outputs = opened(name, tmp_path)
    (_, short, long), _ = computed(graph, outputs)
    assert short == 1
    assert long.cause is Cause.UNSUPPORTED
    assert "a loop did not end" in long.message


def test_a_tensor_on_a_branch_that_is_not_taken_has_no_value(tmp_path):
    graph, _ = opened("branches-1", tmp_path)
    (negation,) = graph.with_op("Neg")
    ((skipped, taken, _),) = computed(graph, [Value(negation)])
    assert skipped.message == "its branch is not taken"
    np.testing.assert_array_equal(taken, -FEEDS[1]["x"])


@pytest.mark.parametrize("name", ["recurrent-1", "recurrent-2"])
def test_a_wrong_step_in_a_loop_shows_there_and_in_the_whole_model(name, tmp_path):
    debugger = passlens.load(written(name, tmp_path))
    (tanh,) = debugger.graph.with_op("Tanh")
    debugger.edit.bypass(tanh)
    assert (debugger.check(1).verdict, debugger.check_whole().verdict) == ("differs", "differs")

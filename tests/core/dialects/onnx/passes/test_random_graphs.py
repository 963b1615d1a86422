"""Random graphs of the ops that the rules touch keep their results and their interface."""

from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx import helper

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.files import from_proto, to_proto
from passlens.core.dialects.onnx.passes.order import ORDER as ONNX
from tests.core.dialects.onnx.passes.growing import SIZES, Grower, UnfitError, Value
from tests.core.dialects.onnx.passes.motifs import MOTIFS, TYPES

GRAPHS = 240
SHAPES = (["N", 4], [3, 3], ["N", "M", 4], ["N", 2, "M"], ["N", 2, 4, 4], [1, 3, "M", 4], [2, 1, 3])


def extend(g, x):
    """Add one motif, often twice in a row. What fits of it stays."""
    motif = g.choice(MOTIFS)
    with suppress(UnfitError):
        for _ in range(g.randint(1, 2)):
            x = motif(g, x)
    return x


def branch(g, x):
    nodes, values = g.nodes, g.values
    g.nodes, g.values = [], list(values)
    result = extend(g, extend(g, x))
    if result is x or (result.dtype, result.rank) != (x.dtype, x.rank):
        result = g.add("Identity", x)
    body = helper.make_graph(g.nodes, g.name(), [], [result.declared()])
    reached = set.intersection(*(set(value.runs) for value in g.values))
    g.nodes, g.values = nodes, values
    return body, result, reached


def choose(g, x):
    flags = [np.array(run % 2 == 0) for run in range(len(SIZES))]
    condition = g.input([], bool, flags) if g.chance(0.6) else g.constant(g.chance(0.5), bool)
    bodies, results, reached = zip(branch(g, x), branch(g, x), strict=True)
    taken = {run: 0 if flag else 1 for run, flag in condition.runs.items()}
    runs = {run: results[at].runs[run] for run, at in taken.items() if run in reached[at]}
    value = Value(g.name(), runs, max(result.peak for result in results))
    attrs = {"then_branch": bodies[0], "else_branch": bodies[1]}
    g.nodes.append(helper.make_node("If", [condition.name], [value.name], **attrs))
    g.values.append(value)
    return value


def random_model(seed):
    """A model, the feeds on which it runs, and how far each output may move."""
    g = Grower(seed)
    dtype = g.choice([np.float32] * 10 + TYPES[:-2])
    g.values += [g.input(g.choice(SHAPES), dtype) for _ in range(2)]
    x, ends = g.values[0], []
    for _ in range(g.randint(4, 9)):
        if g.chance(0.3):
            ends.append(x)
            x = g.choice([*g.values[:2], g.choice(g.values)])
        # Before opset 11, both branches of an If had to give the same shape.
        x = choose(g, x) if g.opset >= 11 and g.chance(0.12) else extend(g, x)
    ends += [g.add("Shape", value) for value in g.choices(g.values, k=g.randint(0, 2))]
    outputs = list(dict.fromkeys([x, *ends, *g.choices(g.values, k=g.randint(0, 2))]))
    declared = [value.declared() for value in outputs]
    graph = helper.make_graph(g.nodes, "random", g.inputs, declared, g.weights)
    feeds = [f for run, f in enumerate(g.feeds) if all(run in value.runs for value in g.values)]
    halves = any(value.dtype == np.float16 for value in g.values)
    return g.model_of(graph), feeds, [(1e-2 if halves else 2e-5) * v.peak for v in outputs]


def run_all(model, feeds):
    runtime = start_runtime(model.SerializeToString())
    return [runtime.run(None, feed) for feed in feeds]


def interface(model):
    outputs = [(value.name, value.type.tensor_type.elem_type) for value in model.graph.output]
    return list(model.graph.input), outputs, list(model.opset_import)


def optimise_and_check(seed):
    """The passes that fired, or None if the model that was drawn is not a valid one."""
    before, feeds, tolerances = random_model(seed)
    try:
        onnx.checker.check_model(before, full_check=True)
        expected = run_all(before, feeds)
    except Exception:
        return None
    debugger = Debugger(from_proto(before), Pipeline.build())
    size = debugger.graph.op_count
    steps = debugger.run()
    assert [step.reason for step in steps if step.status != "applied"] == []
    assert debugger.graph.op_count <= size
    after = to_proto(debugger.graph, internals(debugger).facts)
    onnx.checker.check_model(after, full_check=True)
    assert interface(after) == interface(before)
    for results, wanted in zip(run_all(after, feeds), expected, strict=True):
        for got, want, tolerance in zip(results, wanted, tolerances, strict=True):
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, 0, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)
    again = Debugger(debugger.graph, Pipeline.build()).run()
    assert [step.pass_name for step in again] == [], "the passes had not finished"
    return {step.pass_name for step in steps}


@pytest.mark.slow
def test_random_graphs_keep_their_results():
    fired = []
    for seed in range(GRAPHS):
        try:
            fired.append(optimise_and_check(seed))
        except Exception as error:
            raise AssertionError(f"the graph of seed {seed} was broken") from error
    assert fired.count(None) < GRAPHS / 10
    idle = {each.name for each in ONNX}.difference(*filter(None, fired))
    assert len(idle) <= len(ONNX) / 10, idle

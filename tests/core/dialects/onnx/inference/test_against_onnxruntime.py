"""Everything that inference calls proved, against what onnxruntime computes.

Set PASSLENS_EXAMPLES to a factor, such as 20, for a longer search.
"""

import os
import re

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from passlens.core.dialects.onnx.engine.isolated import IsolatedRuntime
from passlens.core.dialects.onnx.files import from_proto
from passlens.core.dialects.onnx.inference.proved import OPSETS, PROVED, covered_opsets
from passlens.core.graph import Kind
from passlens.core.inference.facts import Facts
from passlens.core.process.child import CrashError
from tests.core.dialects.onnx.inference.examples import MAKERS, Draw, Operand, unary

FACTOR = int(os.environ.get("PASSLENS_EXAMPLES", "1"))


def model_of(nodes, inputs, outputs, weights, opset):
    results = [onnx.ValueInfoProto(name=name) for name in outputs]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "g", inputs, results, weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def opsets_of(op):
    """One opset for each version of the operator."""
    if "." in op:
        return [17]
    opsets = [opset for opset in covered_opsets(op) if onnx.defs.has(op, opset)]
    return sorted({max(onnx.defs.get_schema(op, n).since_version, opsets[0]) for n in opsets})


def build(draw, example):
    """Each input is a constant, a shape, or fed. A symbol such as `b3` is fed the size 3."""
    nodes, inputs, weights, feed, names = [], [], [], {}, []

    def feed_in(name, array, hidden):
        sizes = [f"{draw.choice('ab')}{n}" if draw.flip(hidden) else n for n in array.shape]
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        inputs.append(
            helper.make_tensor_value_info(name, element, None if draw.flip(0.04) else sizes)
        )
        feed[name] = array

    hidden = draw.choice([0, 0.4, 0.8])
    for at, given in enumerate(example.inputs):
        names.append(name := "" if given is None else f"in{at}")
        if given is None:
            continue
        array = np.array(given)
        listed = array.dtype == np.int64 and array.ndim == 1 and 0 < array.size < 6
        if listed and array.min() > 0 and array.max() < 13 and draw.flip(0.3):
            feed_in(f"like{at}", np.zeros(array, "float32"), 0.6)
            nodes.append(helper.make_node("Shape", [f"like{at}"], [name]))
        elif draw.flip(0.85 if isinstance(given, Operand) else 0.15):
            weights.append(numpy_helper.from_array(array, name))
        else:
            feed_in(name, array, hidden)
    while not names[-1]:
        names.pop()
    domain, _, op = draw.op.rpartition(".")
    outputs = [f"out{at}" for at in range(example.outputs)]
    nodes.append(helper.make_node(op, names, outputs, "tested", domain=domain, **example.attrs))
    return model_of(nodes, inputs, outputs, weights, draw.opset), feed


def expected(size, actual, meanings):
    """A size that is not plain arithmetic need only mean the same wherever it occurs."""
    text = re.sub(r"\b[ab](\d+)", r"\1", str(size))
    if re.fullmatch(r"[-+*/()\d]+", text):
        return eval(text)
    return actual if text == "?" else meanings.setdefault(size, actual)


def wrong_claims(model, arrays, meanings):
    graph = from_proto(model)
    (node,) = (node for node in graph.of_kind(Kind.OP) if node.name == "tested")
    inferred = Facts(graph).proved.of_node(node.id)
    if inferred.error:
        yield inferred.error
    for port, array in enumerate(arrays):
        fact = inferred.output(port)
        claims = [*zip(fact.shape or (), array.shape, strict=False)]
        claims += zip(fact.symbolic or (), array.flat, strict=False)
        if (
            (fact.dtype is not None and fact.dtype != array.dtype)
            or fact.rank not in (None, array.ndim)
            or any(expected(size, actual, meanings) != actual for size, actual in claims)
            or (fact.const is not None and not np.allclose(fact.const, array, 1e-6, 0))
        ):
            yield f"output {port} is {array.dtype}{list(array.shape)}, not {fact} {fact.elements}"


@pytest.fixture(scope="module")
def run():
    """Gives the outputs or a complaint. Some versions of onnxruntime crash on an empty tensor."""
    runtime = IsolatedRuntime(60)

    def outputs(model, feed):
        try:
            return runtime.run(model, [feed])[0]
        except CrashError as error:
            return str(error)

    yield outputs
    runtime.close()


@pytest.fixture(scope="module")
def newest_opset(run):
    """An older onnxruntime cannot judge the later opsets."""
    value, node = helper.make_tensor_value_info("x", 1, []), helper.make_node("Neg", ["x"], ["y"])
    models = {opset: model_of([node], [value], ["y"], [], opset) for opset in OPSETS}
    feed = {"x": np.ones((), "float32")}
    return max(opset for opset, model in models.items() if not isinstance(run(model, feed), str))


def test_the_proved_operators_are_those_with_examples():
    assert set(MAKERS) == PROVED


@pytest.mark.parametrize("op", sorted(PROVED))
def test_what_is_proved_is_what_onnxruntime_gives(op, run, newest_opset):
    opsets, meanings = opsets_of(op), {}
    wanted = FACTOR * (3 if MAKERS[op] is unary else max(10, 40 // len(opsets)))
    for opset in (opset for opset in opsets if opset <= newest_opset):
        ran, refusal = 0, None
        for seed in range(5 * wanted):
            draw = Draw(f"{op} {opset} {seed}", op, opset)
            model, feed = build(draw, MAKERS[op](draw))
            if isinstance(arrays := run(model, feed), str):
                refusal = arrays
                continue
            wrong = list(wrong_claims(model, arrays, meanings))
            assert not wrong, f"{wrong}\n{onnx.printer.to_text(model)}"
            if (ran := ran + 1) == wanted:
                break
        assert ran == wanted, f"onnxruntime runs too few examples in opset {opset}: {refusal}"

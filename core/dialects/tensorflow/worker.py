"""Runs one op on TensorFlow. It is the worker of a child process; see `core/process/serving.py`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

_v1 = tf.compat.v1


def answer(
    op: str, attrs: Mapping[str, bytes], inputs: Sequence[Any], library: bytes, seed: int
) -> list[Any]:
    """`library` is a GraphDef that holds the model's functions and versions."""
    graph_def = _v1.GraphDef.FromString(library)
    node = graph_def.node.add(name="node", op=op)
    for key, value in attrs.items():
        if not key.startswith("_"):
            node.attr[key].MergeFromString(value)
    if definition := op_def_registry.get(op):
        _complete(node, definition, inputs, seed)
    for at, array in enumerate(inputs):
        source = graph_def.node.add(name=f"input_{at}", op="Placeholder")
        source.attr["dtype"].type = tf.as_dtype(array.dtype).as_datatype_enum
        source.attr["shape"].shape.CopyFrom(tf.TensorShape(array.shape).as_proto())
        node.input.append(source.name)
    config = _v1.ConfigProto(device_count={"GPU": 0})
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as graph, _v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        _refuse_state(graph)
        outputs = graph.get_operation_by_name("node").outputs
        results = session.run(outputs, {f"input_{at}:0": x for at, x in enumerate(inputs)})
    return [np.asarray(x, object if isinstance(x, bytes) else None) for x in results]


def _complete(node: Any, definition: Any, inputs: Sequence[Any], seed: int) -> None:
    """Seed a random op, and fill in the types that a rule need not spell out."""
    if _is_seeded(definition) and not (node.attr["seed"].i or node.attr["seed2"].i):
        node.attr["seed"].i, node.attr["seed2"].i = seed, 0
    for argument, array in zip(definition.input_arg, inputs):  # noqa: B905 (Python 3.9)
        if argument.type_attr and argument.type_attr not in node.attr:
            node.attr[argument.type_attr].type = tf.as_dtype(array.dtype).as_datatype_enum
        if argument.number_attr or argument.type_list_attr:
            break


def _is_seeded(definition: Any) -> bool:
    return any(attr.name == "seed2" for attr in definition.attr)


def _refuse_state(graph: Any) -> None:
    """Checking a model must not let it read or write files, and no state lasts between nodes."""
    functions = graph.as_graph_def().library.function
    bodies = {function.signature.name: function.node_def for function in functions}
    node = graph.get_operation_by_name("node")
    if any(out.dtype in (tf.resource, tf.variant) for out in node.outputs):
        raise TypeError(f"the handle that {node.type} gives is not supported")
    reached = [node.node_def]
    for inner in reached:
        for name in (inner.op, *_functions_named(inner.attr)):
            reached += bodies.pop(name, ())
        definition = op_def_registry.get(inner.op)
        if definition is not None and _has_side_effects(definition):
            raise TypeError(f"{inner.op} has side effects, which are not supported")


def _functions_named(attrs: Any) -> Iterator[str]:
    """A function's own attributes may name further functions."""
    for value in attrs.values():
        for function in (value.func, *value.list.func):
            yield function.name
            yield from _functions_named(function.attr)


def _has_side_effects(definition: Any) -> bool:
    op = definition.name
    if op in _REACH_OUTSIDE or "Dataset" in op or op.startswith("Debug"):
        return True
    return definition.is_stateful and not (_is_seeded(definition) or op in _HARMLESS)


_HARMLESS = {"Assert", "Case", "CheckNumerics", "If", "StatefulPartitionedCall", "While"}
# They open a file or call code that the model names, and TensorFlow's own flag does not tell.
_REACH_OUTSIDE = {
    "DecodeProtoV2",
    "EncodeProto",
    "FixedUnigramCandidateSampler",
    "GenerateVocabRemapping",
    "ImmutableConst",
    "MatchingFiles",
    "PyFuncStateless",
    "ReadFile",
    "SymbolicGradient",
    "WriteFile",
}

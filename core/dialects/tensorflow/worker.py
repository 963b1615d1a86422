"""Runs one op on TensorFlow. It is the worker of a child process; see `core/process/serving.py`."""

from collections.abc import Mapping, Sequence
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
        values = inner.attr.values()
        for name in (inner.op, *(f.name for v in values for f in (v.func, *v.list.func))):
            reached += bodies.pop(name, ())
        definition = op_def_registry.get(inner.op)
        if definition is None or _is_seeded(definition) or inner.op in _HARMLESS:
            continue
        if definition.is_stateful or inner.op in _FILES or inner.op.startswith("Debug"):
            raise TypeError(f"{inner.op} has side effects, which are not supported")


_HARMLESS = {"Assert", "Case", "CheckNumerics", "If", "StatefulPartitionedCall", "While"}
_FILES = {"ImmutableConst", "MatchingFiles", "ReadFile", "WriteFile"}

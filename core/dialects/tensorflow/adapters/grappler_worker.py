"""Runs Grappler. It is the worker of a child process; see `core/process/serving.py`.

TensorFlow has no public way to run Grappler on a GraphDef, so this uses its inner modules.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # or the fused ops would depend on the processor

import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.grappler import tf_optimizer

_v1 = tf.compat.v1
_CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


def answer(optimiser: str, path: str, outputs: Sequence[str], inputs: Sequence[str]) -> bool:
    """Rewrite the file in place, and say whether that changed it."""
    before = _v1.GraphDef.FromString(Path(path).read_bytes())
    model = _v1.MetaGraphDef(graph_def=before)
    model.collection_def["train_op"].node_list.value.extend([*outputs, *inputs])
    if optimiser == "remap":  # it fuses only nodes that have a device
        for node in model.graph_def.node:
            node.device = node.device or _CPU
    config = _v1.ConfigProto()
    options = config.graph_options.rewrite_options
    options.optimizers.append(optimiser)
    options.min_graph_nodes = -1
    options.meta_optimizer_iterations = options.ONE
    options.fail_on_optimizer_errors = True
    after = tf_optimizer.OptimizeGraph(config, model)
    originals = {node.name: node for node in before.node}
    for node in after.node:
        _restore_spelling(node, originals.get(node.name))
    Path(path).write_bytes(after.SerializeToString())
    same_nodes = {node.name: node for node in after.node} == originals
    return not (same_nodes and _functions(after) == _functions(before))


def _restore_spelling(node: Any, original: Any) -> None:
    """Grappler writes out defaults and sorts control inputs, which would each look like a step."""
    if node.device == _CPU and (original is None or not original.device):
        node.device = ""
    if original is None or original.op != node.op:
        return
    definition = op_def_registry.get(node.op)
    for attr in definition.attr if definition else ():
        added = attr.name in node.attr and attr.name not in original.attr
        if added and node.attr[attr.name] == attr.default_value:
            del node.attr[attr.name]
    if _inputs(node) == _inputs(original):
        node.input[:] = original.input


def _inputs(node: Any) -> Any:
    data = [text.removesuffix(":0") for text in node.input if not text.startswith("^")]
    return data, {text for text in node.input if text.startswith("^")}


def _functions(graph_def: Any) -> Any:
    return {function.signature.name: function for function in graph_def.library.function}

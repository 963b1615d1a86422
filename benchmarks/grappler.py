"""`run` against Grappler, on a frozen Keras EfficientNetB0.

Needs PASSLENS_RUNTIMES_PYTHON, a Python that has TensorFlow.
"""

from __future__ import annotations

import os
from pathlib import Path

from tensorboard.compat.proto import graph_pb2

from benchmarks.measure import MEGABYTE, PASSLENS, measure, print_table

_FREEZE = """
import sys, keras, numpy as np, tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
keras.utils.set_random_seed(0)
model = keras.applications.EfficientNetB0(weights=None)
for weight in model.weights:  # as if trained: a bias of 0 or a scale of 1 would simply go
    if len(weight.shape) == 1:
        weight.assign(np.random.uniform(0.5, 1.5, weight.shape))
traced = tf.function(lambda x: model(x, training=False))
concrete = traced.get_concrete_function(tf.TensorSpec((1, 224, 224, 3), name="x"))
frozen = convert_variables_to_constants_v2(concrete).graph.as_graph_def()
with open(sys.argv[1], "wb") as stream:
    stream.write(frozen.SerializeToString())
"""
_GRAPPLER = """
import sys, tensorflow.compat.v1 as tf
from tensorflow.python.grappler import tf_optimizer
with open(sys.argv[1], "rb") as stream:
    model = tf.MetaGraphDef(graph_def=tf.GraphDef.FromString(stream.read()))
model.collection_def["train_op"].node_list.value.append("Identity")
config = tf.ConfigProto()
options = config.graph_options.rewrite_options
options.optimizers.extend(["constfold", "arithmetic", "remap", "dependency"])
with open(sys.argv[2], "wb") as stream:
    stream.write(tf_optimizer.OptimizeGraph(config, model).SerializeToString())
"""


def run(models: Path, scratch: Path) -> None:
    if not (python := os.environ.get("PASSLENS_RUNTIMES_PYTHON")):
        print("grappler: skipped, since PASSLENS_RUNTIMES_PYTHON is not set\n")
        return
    source, ours, theirs = (scratch / f"{name}.pb" for name in ("frozen", "ours", "theirs"))
    measure(python, "-c", _FREEZE, source)
    peer = measure(python, "-c", _GRAPPLER, source, theirs)
    own = measure(PASSLENS, "run", source, "-o", ours)
    print_table(
        [f"EfficientNetB0, {_count(source):,} nodes", "Nodes left", "Time, s", "Ratio", "Peak, MB"],
        (
            [
                tool,
                _count(result),
                f"{usage.seconds:.1f}",
                f"{usage.seconds / peer.seconds:.2f}",
                f"{usage.peak_bytes / MEGABYTE:,.0f}",
            ]
            for tool, result, usage in (("passlens", ours, own), ("Grappler", theirs, peer))
        ),
    )


def _count(path: Path) -> int:
    nodes = graph_pb2.GraphDef.FromString(path.read_bytes()).node
    return sum(node.op not in ("Const", "Placeholder") for node in nodes)

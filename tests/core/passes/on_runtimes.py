"""Run by a Python that has TensorFlow and OpenVINO: `make FOLDER` or `compare FOLDER`."""

import os
import sys
from pathlib import Path

import numpy as np

X = np.array([[1, -2, 3], [0.5, 4, -1]], np.float32)
FETCHES = ["plain", "twin", "branch", "loop", "snapshot", "draws_differ", "folded"]


def make_graph_def():
    import tensorflow.compat.v1 as tf

    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 3], name="x")

        def idle(y):
            y = tf.pad(tf.transpose(tf.identity(y), [0, 1]), [[0, 0], [0, 0]])
            y = tf.concat([tf.tile(y, [1, 1]), tf.zeros([0, 3])], 0)
            return tf.split(y, 1)[0] * 1.0 + tf.sqrt(tf.constant(4.0))

        tf.exp(idle(x), name="plain")
        tf.exp(idle(x), name="twin")
        tf.negative(tf.constant([2.0]), name="folded")
        chosen = tf.cond(x[0, 0] > 0, lambda: idle(x), lambda: tf.identity(x) * 1.0)
        tf.identity(chosen, name="branch")
        _, last = tf.while_loop(
            lambda i, y: i < 3,
            lambda i, y: (i + 1, idle(y) + idle(x)),
            [0, x],
            [tf.TensorShape([]), tf.TensorShape(None)],
        )
        tf.identity(last, name="loop")
        state = tf.raw_ops.VariableV2(shape=[2, 3], dtype=tf.float32)
        before = tf.identity(tf.raw_ops.Assign(ref=state, value=x + 1)) * 1.0
        with tf.control_dependencies([before]):
            after = tf.raw_ops.AssignAdd(ref=state, value=x)
        tf.subtract(after, before, name="snapshot")
        draws = [tf.random.uniform([64]) for _ in range(2)]
        tf.reduce_any(tf.not_equal(*draws), name="draws_differ")
    return graph.as_graph_def().SerializeToString()


def run_graph_def(path, x):
    import tensorflow.compat.v1 as tf

    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    config.operation_timeout_in_ms = 20_000
    with tf.Graph().as_default(), tf.Session(config=config) as runtime:
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
        return runtime.run({name: f"{name}:0" for name in FETCHES}, {"x:0": x})


def make_ir(path):
    import openvino as ov
    import openvino.opset13 as ops

    x = ops.parameter([-1, 3], np.float32, name="x")

    def idle(y):
        y = ops.transpose(ops.reshape(ops.convert(y, "f32"), [0, -1], True), [0, 1])
        y = ops.multiply(y, np.ones((1, 3), np.float32))
        return ops.pad(ops.tile(y, [1, 1]), [0, 0], [0, 0], "constant")

    weights = ops.convert(ops.constant(np.arange(300, dtype=np.float16).reshape(3, 100)), "f32")
    ends = {
        "plain": ops.exp(idle(x)),
        "twin": ops.exp(idle(x)),
        "less": ops.subtract(ops.exp(idle(x)), x),
        "same": ops.reshape(x, [0, -1], True),
        "product": ops.matmul(ops.add(x, ops.sqrt(np.float32(4))), weights, False, False),
        "folded": ops.negative(np.float32([2])),
    }
    for name, end in ends.items():
        end.output(0).get_tensor().set_names({name})
    ov.save_model(ov.Model(list(ends.values()), [x]), path, compress_to_fp16=False)


def run_ir(path, x):
    import openvino as ov

    results = ov.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)
    return {name: results[name] for name in ("plain", "twin", "less", "same", "product", "folded")}


if __name__ == "__main__":
    os.environ["CI"] = "true"  # turns OpenVINO's telemetry off
    folder = Path(sys.argv[2])
    if sys.argv[1] == "make":
        (folder / "before.pb").write_bytes(make_graph_def())
        make_ir(folder / "before.xml")
    else:
        for run, suffix in ((run_graph_def, ".pb"), (run_ir, ".xml")):
            for x in (X, -X):
                was, now = (run(folder / f"{stem}{suffix}", x) for stem in ("before", "after"))
                for name in was:
                    np.testing.assert_allclose(now[name], was[name], 1e-6, err_msg=name + suffix)

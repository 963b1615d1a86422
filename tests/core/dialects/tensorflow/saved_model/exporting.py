"""For a Python with TensorFlow: exports models, waits for its input to end, runs each .pb."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

X = np.arange(6, dtype="f").reshape(2, 3) / 5
v1 = tf.compat.v1


def export_module(folder):
    (folder / "words.txt").write_text("a\nb\nc\n")
    rng, m = np.random.default_rng(0), tf.Module()
    m.w, m.b, m.rows = (tf.Variable(rng.random(size, "f")) for size in ((3, 3), 3, (200, 3)))
    m.names = tf.Variable(["ab", "cde"])
    words = tf.lookup.TextFileInitializer(str(folder / "words.txt"), tf.string, -2, tf.int64, -1)
    m.table = tf.lookup.StaticHashTable(words, -1)
    layer = tf.function(lambda y: tf.tanh(y @ m.w))

    def step(i, y):
        return i + 1, tf.cond(i > 0, lambda: layer(y), lambda: y + m.b)

    def asserts(x):
        tf.debugging.assert_non_negative(tf.abs(x))
        return x + m.b

    functions = {
        "loop": lambda x: tf.while_loop(lambda i, y: i < 3, step, (0, x))[1],
        "gather": lambda x: tf.gather(m.rows, tf.cast(x * 150, "int32")) + m.rows.gather_nd([[1]]),
        "strings": lambda x: x * tf.cast(tf.strings.length(m.names)[1], "float32"),
        "table": lambda x: x * tf.cast(m.table.lookup(tf.constant("c")), "float32"),
        "asserts": asserts,
    }
    spec = tf.TensorSpec([None, 3], name="x")
    signatures = {n: tf.function(f).get_concrete_function(spec) for n, f in functions.items()}
    policy = tf.train.experimental.MaxShardSizePolicy(1000)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(m, str(folder / "module"), signatures, options)
    for name, function in functions.items():
        np.save(folder / f"module-{name}.npy", function(tf.constant(X)))


def export_v1(folder, name, resource):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32", [None, 3], "features")
        halves = v1.fixed_size_partitioner(2)
        y = x @ v1.get_variable("x", [3, 4], use_resource=resource, partitioner=halves)
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y))
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder / name), {"x": x}, {"output_0": y})
        np.save(folder / f"{name}-serving_default.npy", session.run(y, {x: X}))


def judge(path):
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        wanted = np.load(path.with_name(f"{path.name.partition('.')[0]}.npy"))
        np.testing.assert_allclose(session.run("output_0:0", {"x:0": X}), wanted, 1e-5, 1e-6)
    sys.stdout.write(f"{path.name}\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    export_module(folder)
    export_v1(folder, "refs", resource=False)
    export_v1(folder, "resources", resource=True)
    sys.stdout.write("exported\n")
    sys.stdout.flush()
    sys.stdin.read()
    for path in sorted(folder.glob("*.pb")):
        judge(path)

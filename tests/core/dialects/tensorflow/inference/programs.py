"""Small graphs with loops, branches, lists and decoders, and what TensorFlow gave for them.

After changing them, record them again with a Python that has TensorFlow:

    python -m tests.core.dialects.tensorflow.inference.programs
"""

import io
import lzma
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("programs.xz")
FEEDS = [
    {"x": np.linspace(-1, 2, 4 * batch * 3, dtype="f4").reshape(4, batch, 3), "n": np.int32(count)}
    for batch, count in ((1, 0), (2, 1), (3, 4))
]


@dataclass(frozen=True)
class Program:
    """`results` has a row for each feed, with the tensors y0, y1 and so on."""

    graph_def: bytes
    results: list


@cache
def recorded():
    stream, programs = io.BytesIO(lzma.decompress(RECORDING.read_bytes())), {}
    for name, count in np.load(stream).tolist():
        graph_def = np.load(stream).tobytes()
        rows = [[np.load(stream) for _ in range(int(count))] for _ in FEEDS]
        programs[name] = Program(graph_def, rows)
    return programs


def recurrent(tf, x, n):
    rows = tf.TensorArray(tf.float32, 4).unstack(x)

    def body(i, state, seen):
        state = tf.tanh(state * 0.5 + rows.read(i))
        return i + 1, state, seen.write(i, state)

    start = 0, tf.zeros_like(x[0]), tf.TensorArray(tf.float32, 4, clear_after_read=False)
    _, state, seen = tf.while_loop(lambda i, *_: i < 4, body, start)
    return state, seen.stack(), seen.gather([2, 0]), seen.concat(), seen.size()


def growing(tf, x, n):
    shapes = [tf.TensorShape([]), tf.TensorShape([None, None, 3])]
    return tf.while_loop(
        lambda i, y: i < n, lambda i, y: [i + 1, tf.concat([y, y], 0)], [0, x], shapes
    )


def late_growth(tf, x, n):
    """Each variable takes the shape of the next, so the first changes only in the third turn."""
    shapes = [tf.TensorShape([]), *[tf.TensorShape(None)] * 3]
    y = x[0, 0]

    def body(i, a, b, c):
        return [i + 1, b, c, tf.expand_dims(c, 0)]

    return tf.while_loop(lambda i, *_: i < n, body, [0, y, y, y], shapes)


def nested(tf, x, n):
    def outer(i, y):
        def inner(j, z):
            return j + 1, tf.cond(j % 2 > 0, lambda: z + x, lambda: z * 0.75)

        return i + 1, tf.while_loop(lambda j, z: j <= i, inner, (0, y))[1]

    return tf.while_loop(lambda i, y: i < n, outer, (0, x))


def branches(tf, x, n):
    def loop():
        return tf.while_loop(lambda i, y: i < n, lambda i, y: (i + 1, y * x), (0, x))[1]

    def inner():
        return tf.cond(n > 1, loop, lambda: -x)

    constants = tf.cond(n > 0, lambda: tf.constant([1.0, 2.0]), lambda: tf.constant([3.0]))
    return tf.cond(n > 0, inner, lambda: x + 1), constants


def ragged(tf, x, n):
    def body(i, parts):
        return i + 1, parts.write(i, x[: i + 1, 0])

    parts = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    _, parts = tf.while_loop(lambda i, _: i <= n, body, (0, parts))
    return parts.concat(), parts.size()


def lists(tf, x, n):
    ops, kind = tf.raw_ops, {"element_dtype": tf.float32}
    read = {"element_shape": [-1, 3], **kind}

    def stack(handle):
        return ops.TensorListStack(input_handle=handle, **read)

    rows = ops.TensorListFromTensor(tensor=x, element_shape=[-1, 3])
    holes = ops.TensorListReserve(element_shape=-1, num_elements=3, **kind)
    holes = ops.TensorListSetItem(input_handle=holes, index=1, item=x[0])
    pushed = ops.TensorListPushBack(input_handle=rows, tensor=x[1])
    rest, last = ops.TensorListPopBack(input_handle=pushed, **read)
    empty = ops.EmptyTensorList(element_shape=[2], max_num_elements=-1, **kind)
    spread = {"tensor": x, "indices": [3, 0, 2, 1]}
    return (
        *map(stack, (holes, rest, ops.TensorListResize(input_handle=rows, size=n + 1))),
        stack(ops.TensorListScatterV2(**spread, element_shape=-1, num_elements=-1)),
        stack(ops.TensorListScatterIntoExistingList(input_handle=holes, **spread)),
        ops.TensorListStack(input_handle=empty, element_shape=[2], **kind),
        ops.TensorListGetItem(input_handle=holes, index=0, **read),
        ops.TensorListGetItem(input_handle=holes, index=0, element_shape=[5], **kind),
        ops.TensorListGetItem(
            input_handle=ops.TensorListSplit(tensor=x, element_shape=-1, lengths=[1, 3]),
            index=1,
            element_shape=-1,
            **kind,
        ),
        ops.TensorListLength(input_handle=pushed),
        last,
    )


def decoders(tf, x, n):
    ops, pixels = tf.raw_ops, tf.cast(tf.tile(tf.abs(x), [2, 4, 1]), tf.uint8)
    jpeg, png = tf.io.encode_jpeg(pixels), tf.io.encode_png(pixels)
    wav = tf.audio.encode_wav(tf.reshape(x, [-1, 2]), 16000)
    audio, rate = tf.audio.decode_wav(wav, desired_channels=1, desired_samples=800)
    spectra = ops.AudioSpectrogram(input=audio, window_size=160, stride=80)
    return (
        tf.io.decode_jpeg(jpeg, channels=1),
        tf.io.decode_and_crop_jpeg(jpeg, [1, 0, 2, 3], channels=3),
        tf.io.decode_png(png, channels=4, dtype=tf.uint16),
        tf.io.decode_image(png, channels=3, expand_animations=False),
        tf.io.decode_raw([png, png], tf.uint8),
        tf.zeros_like(spectra),
        tf.zeros_like(ops.AudioSpectrogram(input=audio, window_size=256, stride=500)),
        ops.Mfcc(spectrogram=spectra, sample_rate=rate, dct_coefficient_count=10),
    )


def record():
    import tensorflow as tf

    v1, names, stream = tf.compat.v1, [], io.BytesIO()
    both = (recurrent, growing, late_growth, nested, branches, ragged)
    for build, version in [*((f, v) for f in both for v in (1, 2)), (lists, 2), (decoders, 2)]:
        (v1.enable_control_flow_v2 if version == 2 else v1.disable_control_flow_v2)()
        with tf.Graph().as_default() as graph, v1.Session() as session:
            x, n = v1.placeholder(tf.float32, [4, None, 3], "x"), v1.placeholder(tf.int32, [], "n")
            results = [tf.identity(y, f"y{at}") for at, y in enumerate(build(tf, x, n))]
            names.append([f"{build.__name__}-{version}", str(len(results))])
            np.save(stream, np.frombuffer(graph.as_graph_def().SerializeToString(), np.uint8))
            for feed in FEEDS:
                for result in session.run(results, {x: feed["x"], n: feed["n"]}):
                    np.save(stream, result)
    np.save(head := io.BytesIO(), names)
    RECORDING.write_bytes(lzma.compress(head.getvalue() + stream.getvalue()))


if __name__ == "__main__":
    record()

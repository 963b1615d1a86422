import os
import signal
import subprocess
import sys
from threading import Timer

import ml_dtypes
import numpy as np
import pytest

from passlens.core.dialects.onnx.files import from_proto, parse_text
from passlens.core.dialects.onnx.files.types import elem_type_of
from passlens.core.graph import Kind
from passlens.core.verify.engines import Cause, Engines

X = np.float32([1, -2])
RELU = "g (float[N] x) => (float[N] y) { y = Relu(x) }"
ENDLESS = """g (float[2] x) => (float[2] y) <bool go = {1}> {
    y = Loop("", go, x) <body = b (int64 i, bool c, float[2] v) => (bool c, float[2] w) {
        w = Neg(v) }> }"""


@pytest.fixture(scope="module")
def engines():
    with Engines() as engines:
        yield engines


def run(engines, text, *feeds, opset=21, ir=10):
    header = f'<ir_version: {ir}, opset_import: ["": {opset}, "com.microsoft": 1, "my": 1]>'
    graph = from_proto(parse_text(header + text))
    inputs = [node.id for node in graph.of_kind(Kind.INPUT) if node.scope is None]
    return engines.run(graph, [dict(zip(inputs, feed, strict=True)) for feed in feeds])


def test_each_feed_has_its_own_result_or_failure(engines):
    text = "g (float[N] x) => (float[2] y) <int64[1] s = {2}> { y = Reshape(x, s) }"
    bad, good = run(engines, text, [X[:1]], [X])
    assert bad.cause is Cause.INVALID
    assert ".h:" not in bad.message
    assert good[0].tolist() == [1, -2]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("float16", np.float16),
        ("bfloat16", ml_dtypes.bfloat16),
        ("float8e4m3fn", ml_dtypes.float8_e4m3fn),
        ("float8e5m2", ml_dtypes.float8_e5m2),
        ("int4", ml_dtypes.int4),
    ],
)
@pytest.mark.parametrize("values", [[1, -2, 3], 2, []])
def test_narrow_types_cross_both_ways(engines, name, dtype, values):
    text = f"""g ({name}[] a, float[] b) => (float[] c, {name}[] d) {{
        c = Cast<to = 1>(a)  d = Cast<to = {elem_type_of(np.dtype(dtype))}>(b) }}"""
    wide = np.array(values, np.float32)
    ((c, d),) = run(engines, text, [wide.astype(dtype), wide])
    assert d.dtype == dtype
    assert c.tolist() == d.astype(np.float32).tolist() == values


def test_text_stays_bytes(engines):
    text = "g (string[1] x) => (string[1] y) { y = StringConcat(x, x) }"
    assert run(engines, text, [np.array(["é".encode()], object)])[0][0][0] == "éé".encode()


def test_sequences_and_optionals(engines):
    text = """g (seq(float[2]) s, optional(float[2]) o, float[2] x) => (seq(float[2]) t, bool h) {
        t = SequenceInsert(s, x)  h = OptionalHasElement(o) }"""
    empty, full = run(engines, text, [[], None, X], [[X], X, X])
    assert (len(empty[0]), empty[1], len(full[0]), full[1]) == (1, False, 2, True)


def test_outputs_may_repeat_or_be_inputs_or_constants(engines):
    text = """g (float[2] x) => (float[2] y, float[2] x, float c, float[2] y) <float c = {3}> {
        y = Neg(x) }"""
    assert [a.tolist() for a in run(engines, text, [X])[0]] == [[-1, 2], [1, -2], 3, [-1, 2]]


def test_old_models_functions_and_contributed_ops(engines):
    old = "g (float[2] x, float[2] w = {1, 1}) => (float[2] y) { y = Add(x, w) }"
    assert run(engines, old, [X], opset=8, ir=3)[0][0].tolist() == [2, -1]
    text = """g (float[2] x) => (float[2] y) { y = my.Outer(x) }
        <domain: "my", opset_import: ["my": 1]> Outer (a) => (b) { b = my.Inner(a) }
        <domain: "my", opset_import: ["com.microsoft": 1]>
        Inner (a) => (b) { b = com.microsoft.Gelu(a) }"""
    np.testing.assert_allclose(run(engines, text, [X])[0][0], [0.84134, -0.0455], atol=1e-4)


@pytest.mark.parametrize(
    ("op", "opset", "cause"),
    [
        ("my.Thing(x)", 21, Cause.UNSUPPORTED),
        ("Thing(x)", 21, Cause.UNDEFINED),
        ("Relu(x)", 99, Cause.UNSUPPORTED),
        ("Add(x, x)", 6, Cause.UNSUPPORTED),
        ("Not(x)", 21, Cause.INVALID),
        ("Relu(nowhere)", 21, Cause.INVALID),
    ],
)
def test_failures_are_classified(engines, op, opset, cause):
    (failure,) = run(engines, f"g (float[2] x) => (float[2] y) {{ y = {op} }}", [X], opset=opset)
    assert failure.cause is cause


@pytest.mark.parametrize(
    "draw",
    [
        "RandomNormalLike(x)",
        "Bernoulli(x)",
        "Dropout(x, half, yes)",
        """If(yes) <then_branch = t () => (float[64] p) { p = RandomUniformLike(x) },
            else_branch = e () => (float[64] q) { q = Neg(x) }>""",
    ],
)
def test_a_node_always_makes_the_same_draw_and_two_nodes_differ(engines, draw):
    text = f"""g (float[64] x) => (float[64] a, float[64] b)
        <float half = {{0.5}}, bool yes = {{1}}>
        {{ a = {draw}  b = {draw} }}"""
    feed = [np.full(64, 0.5, np.float32)]
    first, second = run(engines, text, feed, feed)
    assert np.array_equal(first, second)
    assert np.array_equal(first, run(engines, text, feed)[0])
    assert not np.array_equal(*first)


def test_a_hang_is_a_crash_and_the_next_run_works():
    with Engines(timeout=1) as engines:
        (failure,) = run(engines, ENDLESS, [X])
        assert (failure.cause, failure.message) == (
            Cause.CRASHED,
            "onnxruntime did not finish in 1 s",
        )
        assert run(engines, RELU, [X])[0][0].tolist() == [1, 0]


def test_a_killed_child_is_a_crash_and_the_next_run_works(engines):
    child = engines._engine_of("onnx").runtime.start()
    Timer(0.3, os.kill, (child, signal.SIGTERM)).start()
    assert run(engines, ENDLESS, [X])[0].cause is Cause.CRASHED
    assert run(engines, RELU, [X])[0][0].tolist() == [1, 0]


def test_closing_aborts_a_run():
    engines = Engines()
    Timer(0.5, engines.close).start()
    assert run(engines, ENDLESS, [X])[0].message == "onnxruntime was stopped"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a named pipe")
def test_a_busy_child_ends_with_its_parent(tmp_path):
    worker = tmp_path / "worker.py"
    os.mkfifo(fifo := tmp_path / "alive")
    worker.write_text(f"def answer():\n  held = open({str(fifo)!r}, 'w')\n  while True: pass")
    program = (
        f"from passlens.core.process.child import Child; Child('c', {str(worker)!r}, 99).ask()"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as parent, fifo.open() as alive:
        parent.kill()
        assert alive.read() == ""

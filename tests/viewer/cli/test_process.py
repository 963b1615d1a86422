"""The command as a process: its streams, and the signals that end it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from tests.onnx_models import model_from_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and descriptors")

PASSLENS = [sys.executable, "-c", "from passlens.viewer.cli import main; main()"]
NAME = "层é"
TALKATIVE = """
from passlens import graph_pass

@graph_pass()
def talk(graph):
    '''Says → things.'''
    print("→ " * 10_000)
"""
STUCK_IN_A_SAVE = """
import os, pathlib, time
from passlens.viewer.cli import main

def stuck(*_):
    print("saving", flush=True)
    time.sleep(60)

os.replace = pathlib.Path.replace = stuck
main()
"""


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = model_from_text("g (float[2] x) => (float[2] y) { a = Identity(x) y = Relu(a) }")
    model.graph.node[0].name = NAME
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "talk.py").write_text(TALKATIVE, encoding="utf-8")


def run(words, redirection="", encoding="utf-8", stdout=subprocess.PIPE):
    return subprocess.run(
        ["sh", "-c", f'exec "$@" {redirection}', "sh", *PASSLENS, *words.split()],
        env={**os.environ, "PYTHONIOENCODING": encoding},
        stdout=stdout,
        stderr=subprocess.PIPE,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("run m.onnx -o o.onnx --rules talk.py --passes default,talk", 0),
        ("passes", 0),
        ("run gone.onnx -o o.onnx", 2),
    ],
)
def test_a_reader_that_has_left_changes_neither_the_model_nor_the_status(words, status):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(words, "2>&1" if status else "", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (status, b"")
    if "m.onnx" in words:
        assert load("o.onnx").graph.op_counts() == {"Relu": 1}


def test_closed_streams_lose_nothing():
    assert run("run m.onnx -o o.onnx --verify", "<&- >&- 2>&-").returncode == 0
    assert load("o.onnx").graph.op_counts() == {"Relu": 1}
    failed = run("why gone.onnx --pass flatten --json", "2>&-")
    assert (failed.returncode, failed.stdout) == (2, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_is_an_error_but_the_model_is_written():
    done = run("run m.onnx -o o.onnx", ">/dev/full")
    assert done.returncode == 2
    assert done.stderr == b"error: cannot write to standard output: No space left on device\n"
    assert load("o.onnx").graph.op_counts() == {"Relu": 1}


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", r"\u5c42é"), ("ascii", r"\u5c42\xe9")])
def test_what_an_encoding_lacks_is_escaped(encoding, name):
    done = run(
        f"run m.onnx -o {NAME}.onnx --rules talk.py --passes default,talk", encoding=encoding
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert f"wrote {name}.onnx" in done.stdout.decode(encoding)
    assert load(f"{NAME}.onnx").graph.op_counts() == {"Relu": 1}


def test_a_printed_rule_is_utf_8_whatever_the_encoding():
    printed = run(f"rule m.onnx --node {NAME}", encoding="cp1252").stdout
    assert printed.decode() == load("m.onnx").rule_from([NAME])


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_in_a_save_leaves_no_partial_file(name, tmp_path):
    number, before = getattr(signal, name), set(tmp_path.iterdir())
    words = [sys.executable, "-c", STUCK_IN_A_SAVE, "run", "m.onnx", "-o", "o.onnx"]
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # the tests may be under nohup
    ) as process:
        assert "saving\n" in iter(process.stdout.readline, "")
        assert set(tmp_path.iterdir()) > before
        process.send_signal(number)
        assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 128 + number
    assert set(tmp_path.iterdir()) == before


def test_a_signal_ends_a_tool_and_removes_its_files(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    tool = "sh -c 'touch started; sleep 60' {in} {out}"
    words = [*PASSLENS, "run", TOUR, "-o", "o.pb", "--tool", tool]
    with subprocess.Popen(words, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children()
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert children
    assert not any(child.is_running() for child in children)
    assert list(scratch.iterdir()) == []

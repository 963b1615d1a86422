import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

import passlens
from passlens.core.debugger import internals

PASSLENS = [sys.executable, "-c", "from passlens.viewer.cli import main; main()"]
SCRIPT = """
import os, sys, time
import onnx.parser

def chain(length):
    nodes = " ".join(f"[copy{n}] t{n + 1} = Identity(t{n})" for n in range(length))
    return onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        f"g (float[2] t0) => (float[2] y) {{ {nodes} y = Tanh(t{length}) }}"
    )

def drop(model):
    for node in list(model.graph.node)[:-1]:
        model.graph.node[1].input[0] = node.input[0]
        model.graph.node.remove(node)
"""
posix = pytest.mark.skipif(os.name == "nt", reason="it needs signals or fork")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(ending):
    Path("s.py").write_text(SCRIPT + ending)
    return [sys.executable, "s.py"]


def steps_in(path="recording.passlens"):
    return [step.names[0] for step in passlens.load(path).steps]


def program():
    return internals(passlens.load("recording.passlens")).record.program


def test_the_probe_runs_on_the_oldest_python(command):
    python = os.environ.get("PASSLENS_OLDEST_PYTHON")
    if not python:
        pytest.skip("PASSLENS_OLDEST_PYTHON is not set")
    _, path = script("""
assert sys.version_info[:2] == (3, 9)
import onnx_graphsurgeon as gs, onnx_ir as ir
from onnx_ir.passes.common import IdentityEliminationPass

drop(model := chain(2))
graph = gs.import_onnx(model)
graph.nodes[0].op = "Identity"
graph.outputs = graph.layer(op="Sin", inputs=graph.outputs, outputs=["z"])
graph.outputs[0].dtype = onnx.TensorProto.FLOAT
IdentityEliminationPass()(ir.from_proto(gs.export_onnx(graph)))
""")
    assert command("record", "--", python, path).status == 0
    names = [step.pass_name for step in passlens.load("recording.passlens").steps]
    assert (names[:3], names[-1]) == (["drop", "drop", "s"], "IdentityEliminationPass")
    assert not program().remarks


def test_streams_and_status_are_the_programs_own():
    words = script("drop(chain(2)); print(input().upper()); sys.exit(7)")
    done = subprocess.run(
        [*PASSLENS, "record", "--report", "r.json", "--", *words],
        input="hello\n",
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (7, "HELLO\n")
    assert "2 steps; it holds lines of the program's source code" in done.stderr
    steps = json.loads(Path("r.json").read_text())["steps"]
    assert [step["source"]["function"] for step in steps] == ["drop", "drop"]


def test_bisect_prints_the_callers_of_the_line(command):
    words = script("def spoil(m): m.graph.node[0].op_type = 'Neg'\nspoil(model := chain(1))")
    command("record", "--", *words)
    lines = command("bisect", "recording.passlens").out.splitlines()
    file, first = Path("s.py").resolve(), SCRIPT.count("\n") + 1
    assert lines[2:4] == [
        f"source: {file}:{first}, in spoil",
        f"called from: {file}:{first + 1}, in <module>",
    ]


@pytest.mark.parametrize(
    ("ending", "status", "failure"),
    [("1 / 0", 1, "ZeroDivisionError"), ("os._exit(3)", 3, "status 3")],
)
def test_a_failure_keeps_the_last_edits(command, ending, status, failure):
    assert command("record", "--", *script(f"drop(m := chain(2)); {ending}")).status == status
    assert steps_in() == ["copy0", "copy1"]
    assert failure in program().failure


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_a_signal_keeps_the_last_edits_and_the_page_opens(name):
    words = script("drop(m := chain(2)); print(os.getpid(), flush=True); time.sleep(60)")
    options = ["--open", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        [*PASSLENS, "record", *options, "--", *words],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` ignores it
    ) as recorder:
        try:
            pid = int(recorder.stdout.readline())
            if name == "SIGINT":
                os.killpg(recorder.pid, signal.SIGINT)
            else:
                time.sleep(1.5)  # edits are written once the program has been idle for a moment
                os.kill(pid, signal.SIGKILL)
            url = next(word for word in recorder.stdout.readline().split() if "://" in word)
            with urllib.request.urlopen(url) as page:
                assert page.status == 200
        finally:
            recorder.terminate()
    assert program().failure.endswith("KeyboardInterrupt" if name == "SIGINT" else name)
    assert steps_in() == ["copy0", "copy1"]


@posix
def test_children_are_recorded_and_listed(command):
    ending = """
import multiprocessing
if __name__ == "__main__":
    drop(chain(1))
    for method, length in (("fork", 3), ("spawn", 2)):
        child = multiprocessing.get_context(method).Process(target=drop, args=[chain(length)])
        child.start()
        child.join()
"""
    ran = command("record", "-o", "t.passlens", "--", *script(ending))
    names = ["t.passlens", "t.2.passlens", "t.3.passlens"]
    assert [len(steps_in(name)) for name in names] == [3, 2, 1]
    assert all(f"wrote {name}" in ran.err for name in names)


def test_one_test_of_pytest_with_the_users_sitecustomize(command, monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MINE = True")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tests = """
def test_one():
    assert sys.modules["sitecustomize"].MINE
    assert not [entry for entry in sys.path if entry.endswith("startup")]
    drop(chain(2))
def test_other():
    drop(chain(3))
"""
    Path("test_it.py").write_text(SCRIPT + tests)
    console_script = Path(sys.executable).with_name("pytest")
    assert command("record", console_script, "-q", "-k", "test_one").status == 0
    assert steps_in() == ["copy0", "copy1"]


@posix
def test_a_full_disk_ends_only_the_recording(command):
    ending = """
import resource
model = chain(100)
resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))
drop(model)
sys.exit(len(model.graph.node) + 40)
"""
    assert command("record", "--", *script(ending)).status == 41
    assert 0 < len(steps_in()) < 100


@pytest.mark.parametrize(
    ("words", "status"), [([], 2), (["no-such-program"], 2), ([sys.executable, "-c", ""], 0)]
)
def test_nothing_to_record_gets_one_line(command, words, status):
    ran = command("record", "--", *words)
    assert (ran.status, ran.err.count("\n")) == (status, 1)
    assert "passlens watches onnx" in ran.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "options",
    [
        ["-o", "s.py"],
        ["-o", "m.onnx"],
        ["-o", "notes.txt"],
        ["-o", "nowhere/t.passlens"],
        ["--report", "m.onnx"],
        ["--report", "config.json"],
        ["--report", "recording.passlens"],
        ["--python", "notes.txt"],
    ],
)
def test_bad_options_are_refused_before_the_program_starts(command, options):
    Path("notes.txt").write_text("mine")
    words = script("open('ran', 'w')")
    ran = command("record", *options, "--", *words, "--config=config.json")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert options[1] in ran.err
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "s.py"]

import json
import os
import random
import runpy
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import psutil
import pytest

import passlens
from passlens.core.debugger import internals
from passlens.core.debugger.debugger import fork
from passlens.core.process.tasks import Patience, StillRunning
from passlens.core.rewrite.passes import Pass
from passlens.testing import assert_fires

MODEL = """
<ir_version: 9, opset_import: ["": 18, "acme": 1]>
g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
  a = Relu(x)
  b = Mul(a, w)
  c = acme.Twice(b)
  y = Relu(c)
}"""
HEAD = "import ctypes, os, time\nfrom passlens import *\n"
CRASH = "ctypes.string_at(0)"
LOOP = "while True: pass"
GOOD = """
@rule(op("Relu", value("x")), condition=lambda graph: True)
def leak(m, edit):
    "Leaks."
    require(m.x.shape is not None, "its shape is not known")
    edit.replace(m.root, "LeakyRelu", m.x)

@graph_pass()
def halve(graph):
    for node in graph.walk("Mul"):
        with graph.edit(node) as edit:
            edit.replace(node, "Div", node.input(), edit.constant(1 / node.input(1).const))

@rule(op("Mul", op("Tanh"), const()))
def near(m, edit):
    pass

@shape_function("acme.Twice")
def same(x):
    return x

@kernel("acme.Twice")
def twice(x):
    return 2 * x
"""
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and terminals")


def on_relu(body):
    return f'@rule(op("Relu", value("x")))\ndef bad(m, edit):\n    {body}\n'


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "rules.py").write_text(HEAD + text)
        return tmp_path / "rules.py"

    return write


@pytest.fixture
def command(tmp_path, write):
    def command(name, text, *words):
        onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "m.onnx")
        start = [sys.executable, "-c", "from passlens.viewer.cli import main; main()"]
        words = words or ("-o", tmp_path / "out.onnx")
        return [*start, name, tmp_path / "m.onnx", "--rules", write(text), *words]

    return command


def until(test):
    deadline = time.monotonic() + 60
    while not (found := test()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def answered(call):
    def attempt():
        try:
            return [call()]
        except StillRunning:
            return None

    return until(attempt)[0]


def test_a_file_does_what_its_objects_do(write):
    file = write(GOOD)
    things = runpy.run_path(str(file))
    objects = [things[name] for name in ("leak", "halve", "near", "same", "twice")]
    here, there = passlens.load(MODEL, rules=objects), passlens.load(MODEL, rules=file)
    assert there.near_misses("near") == here.near_misses("near") != []
    assert there.explain("near", "a") == here.explain("near", "a")
    assert there.matches("leak") == here.matches("leak") != []
    assert there.pipeline["leak"].source == here.pipeline["leak"].source
    twin = fork(there)
    for debugger in (here, there):
        debugger.skip(debugger.matches("leak")[0])
        debugger.run()
        debugger.reset()
        debugger.run()
    assert there.report() == here.report()
    assert there.to_onnx() == here.to_onnx()
    assert there.explain("leak", "a") == here.explain("leak", "a")
    np.testing.assert_array_equal(there.tensor("y"), here.tensor("y"))
    assert [match.names[0] for match in twin.matches("leak")] == ["a", "y"]


@pytest.mark.parametrize("seed", range(3))
def test_the_replica_keeps_in_step_through_long_runs_and_jumps(write, seed):
    links = "\n".join(f"t{at + 1} = Relu(t{at})" for at in range(60))
    model = f'<ir_version: 9, opset_import: ["": 18]> g (float[2] t0) => (float[2] t60) {{{links}}}'
    file = write(GOOD)
    results = []
    for rules in (runpy.run_path(str(file))["leak"], file):
        debugger, chance, seen = passlens.load(model, rules=rules), random.Random(seed), []
        for _ in range(12):
            for _ in range(chance.randrange(20)):
                debugger.step()
            if chance.random() < 0.5:
                debugger.jump(chance.randint(0, len(debugger.steps)))
            elif match := debugger.matches("leak")[-1:]:
                chance.choice([debugger.skip, debugger.apply])(match[0])
            seen.append([match.names for match in debugger.matches("leak")])
        debugger.run()
        results.append((seen, debugger.report(), debugger.to_onnx()))
    assert results[0] == results[1]


def test_a_pass_of_a_file_serves_as_an_object_beside_others(write):
    leak = passlens.load(MODEL, rules=write(GOOD)).pipeline["leak"]
    assert isinstance(leak, Pass)
    assert_fires(leak, MODEL, times=1)
    same = passlens.shape_function("acme.Twice")(lambda x: x)
    assert len(passlens.load(MODEL, rules=[leak, same]).run()) == 2


def test_weights_stay_with_the_parent_until_a_rule_reads_them(write, monkeypatch):
    from passlens.core.graph import Tensor

    debugger, read = passlens.load(MODEL, rules=write(GOOD)), []
    array = Tensor.array.fget
    monkeypatch.setattr(Tensor, "array", property(lambda t: read.append(t) or array(t)))
    assert debugger.matches("leak")
    assert not read
    assert debugger.matches("halve")
    assert read


def test_a_crash_is_an_error_step_and_the_rule_goes_on_elsewhere(write):
    body = f'm.root.name == "a" and {CRASH}; edit.replace(m.root, "Tanh", m.x)'
    crashed, applied = passlens.load(MODEL, rules=write(on_relu(body))).run(keep_going=True)
    assert (crashed.pass_name, crashed.status, crashed.names) == ("bad", "error", ("a",))
    assert crashed.reason.endswith("at a")
    assert (applied.status, applied.names) == ("applied", ("y",))


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("@graph_pass()\ndef bad(g):\n    for n in g.walk('Mul'): os._exit(3)", "code 3 at b"),
        ("@graph_pass(condition=lambda g: os._exit(3))\ndef bad(g): pass", "code 3"),
        ("@model_pass()\ndef bad(model): os._exit(3)", "code 3"),
        (
            "@shape_function('acme.Twice')\ndef s(x): os._exit(3)\n"
            + on_relu("m.x.shape; no_match('no')"),
            "the shape function for acme.Twice failed: it ended its process with exit code 3 at c",
        ),
    ],
)
def test_whatever_ends_the_process_is_an_error_step(write, text, ending):
    (step,) = passlens.load(MODEL, rules=write(text)).run()
    assert step.status == "error"
    assert step.reason.endswith(ending)


def test_a_kernel_that_crashes_is_named(write):
    debugger = passlens.load(MODEL, rules=write("@kernel('acme.Twice')\ndef k(x): os._exit(3)"))
    with pytest.raises(passlens.PasslensError, match=r"kernel for acme.Twice.*code 3 at c"):
        debugger.tensor("c")


def test_a_file_that_crashes_on_import_is_named(write):
    with pytest.raises(passlens.PasslensError, match=r"rules.py .* while it was being imported"):
        passlens.load(MODEL, rules=write(CRASH))


def test_a_caller_that_does_not_wait_can_stop_a_rule_and_have_it_tried_again(write, tmp_path):
    mended = tmp_path / "mended"
    body = f"while not os.path.exists({str(mended)!r}): pass\n    time.sleep(0.4)\n"
    debugger = passlens.load(
        MODEL, rules=write(on_relu(body + "    edit.replace(m.root, 'Tanh', m.x)"))
    )
    finders = internals(debugger).finders
    with Patience().limited():
        with pytest.raises(StillRunning, match="bad is still running"):
            debugger.step()
        (task,) = finders.tasks
        until(lambda: task.place() == "a")
        task.stop()
        assert answered(debugger.step).reason.startswith("it was stopped after")
        assert (debugger.step(), finders.halted) == (None, ["bad"])
        mended.touch()
        debugger.undo()
        finders.retry()
        assert answered(debugger.step).status == "applied"


def test_prints_go_to_the_callers_stream(write, capsys):
    passlens.load(MODEL, rules=write(on_relu("print('at', m.root.name)"))).run()
    assert capsys.readouterr().out == "at a\nat y\n"


def test_prints_stay_out_of_json(command):
    text = "print('top')\n" + on_relu("print('hello'); os.write(1, b'native')")
    done = subprocess.run(command("why", text, "--pass", "bad", "--json"), capture_output=True)
    assert json.loads(done.stdout)[0]["verdict"] == "refused"
    assert all(word in done.stderr for word in (b"top", b"hello", b"native"))


@posix
@pytest.mark.parametrize(
    ("wrap", "named"), [(on_relu, "bad has been running at a"), (str, "rules.py has been running")]
)
def test_ctrl_c_names_what_loops_and_leaves_no_process(command, wrap, named):
    text = wrap("print(os.getpid()); any(iter(bool, True))")
    with subprocess.Popen(
        command("run", text),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        child = int(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert f"interrupted: {named}" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert not psutil.pid_exists(child)


@posix
def test_breakpoint_works_from_the_terminal(command):
    ours, theirs = os.openpty()
    words = command("run", on_relu("m.root.name == 'a' and breakpoint(); no_match('no')"))
    with subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, b"p m.root.op.upper()\nc\n")
        seen = b""
        while b"wrote" not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    assert b"(Pdb)" in seen
    assert b"'RELU'" in seen
    assert process.returncode == 0

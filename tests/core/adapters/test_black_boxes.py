"""Functions, onnx-ir passes and programs, whose steps come from the diff."""

import shlex
import sys
from pathlib import Path

import onnx.parser
import pytest
from onnx_ir.passes.common import IdentityEliminationPass

from passlens import PasslensError, Status, command_pass, load, model_pass
from passlens.core.debugger import internals
from passlens.core.debugger.pipeline import Pipeline
from passlens.viewer.cli.options import ModelOptions
from passlens.viewer.examples import TOUR

HERE = Path(__file__).parent
COPY = "import shutil, sys; shutil.copy(*sys.argv[1:])"
SWAP = """
from passlens import model_pass

@model_pass()
def swap(model):
    for node in model.graph.node:
        node.op_type = node.op_type.replace("Relu", "{}")
    return model
"""


def chain() -> onnx.ModelProto:
    return onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 18]> g (float[2] x) => (float[2] y) {
        i = Identity(x) j = Tanh(i) a = Relu(j) b = Sin(a) c = Cos(b) d = Relu(c) y = Exp(d) }"""
    )


def flipper(calls: list, **options):
    """A tool that would never stop if it were given its own output."""

    @model_pass(**options)
    def flip(model):
        calls.append(None)
        for node in model.graph.node:
            node.op_type = {"Relu": "Abs", "Abs": "Relu"}.get(node.op_type, node.op_type)
        return model

    return flip


def python(code: str, **options):
    return command_pass([sys.executable, "-c", code, "{in}", "{out}"], **options)


def test_a_function_runs_once_however_the_user_steps():
    calls = []
    debugger = load(chain(), rules=flipper(calls), passes=["flip", "default"])
    assert internals(debugger).finders.count("flip") == 2
    first = [str(step) for step in debugger.run()]
    assert debugger.graph.op_counts()["Abs"] == 2
    assert "Identity" not in debugger.graph.op_counts()
    debugger.jump(1)
    assert [str(step) for step in debugger.run()] == first[1:]
    debugger.reset()
    debugger.skip(internals(debugger).scheduler.upcoming())
    debugger.run()
    assert (debugger.graph.op_counts()["Abs"], debugger.node("a").op) == (1, "Relu")
    debugger.reset()
    debugger.apply(debugger.matches("flip")[1])
    assert len(debugger.run("flip")) == 1
    assert len(calls) == 1


def test_counting_does_not_start_a_tool_that_is_off_or_waiting():
    calls = []
    tool = flipper(calls, phase="back")
    off = load(chain(), rules=tool, passes=["default"])
    assert (internals(off).finders.count("flip"), off.matches("flip")) == (0, [])
    off.run()
    waiting = load(chain(), rules=tool, passes=["default", "flip"])
    assert (internals(waiting).finders.count("flip"), calls) == (0, [])
    waiting.step()
    assert (internals(waiting).finders.count("flip"), len(calls)) == (2, 1)


@pytest.mark.parametrize("clean_up", [False, True])
def test_what_a_tool_leaves_dead_stays_unless_it_asks_for_a_clean_up(clean_up):
    @model_pass(clean_up=clean_up)
    def bypass(model):
        model.graph.node[1].input[0] = "x"
        return model

    debugger = load(chain(), rules=bypass)
    assert [step.pass_name for step in debugger.run()] == ["bypass"] + ["clean-up"] * clean_up
    assert ("Identity" in debugger.graph.op_counts()) is not clean_up


def test_an_onnx_ir_pass_is_picked_up(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("from onnx_ir.passes import common\nslim = common.IdentityEliminationPass()")
    for rules, name in ((file, "slim"), (IdentityEliminationPass(), "IdentityEliminationPass")):
        assert [(s.pass_name, s.names[0]) for s in load(chain(), rules=rules).run()] == [
            (name, "i")
        ]


def test_an_edited_function_is_run_again(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(SWAP.format("Abs"))
    debugger = load(chain(), rules=file)
    debugger.step()
    assert list(debugger.reload().lines()) == []
    file.write_text(SWAP.format("Neg"))
    assert debugger.reload().redone == 1
    debugger.run()
    assert debugger.graph.op_counts()["Neg"] == 2


def dangling(model):
    del model.graph.node[0]
    return model


def misspelt(model):
    model.graph.node[0].op_type = "Idenity"
    return model


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        (model_pass()(lambda model: 1 / 0), "ZeroDivisionError: division by zero"),
        (model_pass()(lambda model: None), "it must return a ModelProto, not NoneType"),
        (model_pass()(dangling), 'not a valid model: j reads "i", which nothing produces'),
        (model_pass()(misspelt), "not a valid model: No Op registered for Idenity"),
        (python("raise ValueError('no good')"), "it failed with exit code 1: ValueError: no good"),
        (python("import os; os.kill(os.getpid(), 9)"), "it crashed with signal 9"),
        (python("print('nothing to do')"), "it wrote no model: nothing to do"),
        (python("import sys; open(sys.argv[2], 'w').write('junk')"), "its result is cut off"),
        (python("import time; time.sleep(60)", timeout=0.2), "it did not finish in 0.2 s"),
        (command_pass("no-such-optimiser {in} {out}"), "no-such-optimiser cannot start"),
    ],
)
def test_a_failure_is_one_error_step(tool, message):
    debugger = load(chain(), rules=tool)
    original = debugger.graph.fork()
    (step,) = debugger.run(keep_going=True)
    assert step.status is Status.ERROR
    assert message in step.reason
    assert debugger.graph == original


@pytest.mark.parametrize("name", ["tour.pbtxt", "resize.xml", "classifier.onnxtxt"])
def test_a_command_takes_any_format(name):
    weights = (
        "; [shutil.copy(a[:-3] + 'bin', b[:-3] + 'bin') for a, b in [sys.argv[1:]] if a[-1] == 'l']"
    )
    line = shlex.join([sys.executable, "-c", COPY + weights, "{in}", "{out}"])
    debugger = ModelOptions(tool=[line]).load(TOUR.with_name(name))
    assert debugger.pipeline.on == {"tool", "infer", "clean-up"}
    assert debugger.run("tool") == []


def test_a_command_needs_both_files():
    with pytest.raises(PasslensError, match=r"has no \{out\}"):
        command_pass("tool {in}")


def test_ready_made_tools_are_listed_only_when_named():
    assert "onnxslim" not in Pipeline.build()
    assert "onnxslim" in Pipeline.build(only=["onnxslim"]).on


def test_a_missing_tool_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxsim", None)
    with pytest.raises(PasslensError, match="pip install onnxsim"):
        load(chain(), passes="onnxsim")


@pytest.mark.parametrize("tool", ["onnxslim", "onnxsim", "onnxruntime"])
def test_a_ready_made_tool_is_stepped_and_checked(tool):
    debugger = load(chain(), passes=tool)
    assert debugger.bisect().first_bad is None
    assert [(step.pass_name, step.names[0]) for step in debugger.steps] == [(tool, "i")]


def test_bisect_finds_a_real_fault_in_onnxoptimizer():
    bad = load(HERE / "zero_pad_before_maxpool.onnxtxt", passes="onnxoptimizer").bisect().first_bad
    assert (bad.pass_name, bad.names) == ("onnxoptimizer", ("p", "y"))

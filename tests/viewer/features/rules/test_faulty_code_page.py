"""Users' code that loops, crashes or is slow, in Chromium."""

import re
import sys

import psutil
import pytest
from playwright.sync_api import expect

from passlens import command_pass, load
from tests.viewer.driving import menu_item, press, rest

MODEL = """<ir_version: 9, opset_import: ["": 18, "acme": 1]>
g (float[2] x) => (float[2] y) { first = Relu(x) twice = acme.Twice(first) y = Tanh(twice) }"""
RULES = """import ctypes, time
from passlens import *
{top}

@rule(op("Tanh", value("x")))
def mine(m, edit):
    {rule}
    edit.replace(m.root, "Softsign", m.x)

@shape_function("acme.Twice")
def shape(x):
    {shape}
    return x

@kernel("acme.Twice")
def twice(x):
    {kernel}
    return 2 * x
"""
LOOP = "while True: time.sleep(0.01)"
SOON = {"timeout": 60_000}


@pytest.fixture
def save(tmp_path):
    def save(**lines):
        file = tmp_path / "mine.py"
        file.write_text(
            RULES.format(**dict.fromkeys(["top", "rule", "shape", "kernel"], "") | lines)
        )
        return file

    return save


def sees(page, where, text):
    expect(page.locator(where)).to_contain_text(text, **SOON)


def stop(page):
    page.locator("#do-stop").click()
    expect(page.locator("#narration.slow")).to_have_count(0, **SOON)
    rest(page)


def steps_after_mending(page, save, reloads):
    save()
    sees(page, "#rules", f"reload {reloads}")
    expect(page.locator("#halted")).to_have_count(0)
    press(page, "Step")
    sees(page, "#past", "Applied mine")


@pytest.mark.slow
def test_a_looping_rule_is_named_and_the_page_stays_live(visit, save):
    page = visit(load(MODEL, rules=save()))
    save(rule=LOOP)
    sees(page, "#narration", re.compile(r"mine has been running at y for [2-9]\d* s"))
    page.reload()
    sees(page, "#narration", "mine has been running at y")
    page.locator("#search-box").fill("twice")
    page.keyboard.press("Enter")
    sees(page, "#inspector", "Twice")
    with page.expect_download(**SOON):
        menu_item(page, "Download").click()
    stop(page)
    sees(page, "#future", "an error in mine")
    page.get_by_text("Try again").click()
    sees(page, "#narration", "mine has been running at y")
    steps_after_mending(page, save, 2)


@pytest.mark.slow
def test_a_looping_kernel_is_stopped_and_mended(visit, save):
    page = visit(load(MODEL, rules=save()))
    save(kernel=LOOP)
    sees(page, "#narration", "the kernel for acme.Twice has been running at twice")
    stop(page)
    sees(page, "#halted", "the kernel for acme.Twice")
    steps_after_mending(page, save, 2)


@pytest.mark.slow
def test_a_looping_shape_function_or_import_is_stopped_and_mended(visit, save):
    page = visit(load(MODEL, rules=save()))
    save(top=LOOP)
    sees(page, "#narration", "mine.py has been running")
    stop(page)
    sees(page, "#rules", "mine.py was stopped while it was being imported")
    save(shape=LOOP)
    sees(page, "#narration", "the shape function for acme.Twice")
    stop(page)
    sees(page, "#halted", "the shape function for acme.Twice")
    steps_after_mending(page, save, 2)


@pytest.mark.slow
def test_a_segfault_is_an_error_step(visit, save):
    page = visit(load(MODEL, rules=save(rule="ctypes.string_at(0)")))
    press(page, "Step")
    sees(page, "#past", re.compile("Error in mine.* at y"))
    steps_after_mending(page, save, 1)


@pytest.mark.slow
def test_a_slow_tool_is_stopped_with_all_that_it_started(visit, tmp_path):
    script, pid = tmp_path / "tool.py", tmp_path / "pid"
    script.write_text(
        "import pathlib, subprocess, sys\n"
        "inner = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(40)'])\n"
        f"pathlib.Path({str(pid)!r}).write_text(str(inner.pid))\n"
        "inner.wait()\n"
    )
    tool = command_pass([sys.executable, script, "{in}", "{out}"])
    debugger = load(MODEL, rules=tool)
    debugger.pipeline = debugger.pipeline.switched("tool", on=False)
    page = visit(debugger)
    debugger.pipeline = debugger.pipeline.switched("tool", on=True)
    page.reload()
    sees(page, "#narration", re.compile(r"tool has been running for ([3-9]|\d\d) s"))
    inner = psutil.Process(int(pid.read_text()))
    stop(page)
    assert not inner.is_running() or inner.status() == psutil.STATUS_ZOMBIE
    sees(page, "#future", "an error in tool")
    script.write_text(
        "import onnx, sys\nmodel = onnx.load(sys.argv[1])\n"
        "model.graph.node[0].op_type = 'Abs'\nonnx.save(model, sys.argv[2])\n"
    )
    page.get_by_text("Try again").click()
    sees(page, "#future", "Next: tool")
    press(page, "Step")
    sees(page, "#past", "Applied tool")

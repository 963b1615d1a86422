import json
import zipfile

import pytest

from passlens import load
from passlens.core.trace.autosave import Drafts
from tests.core.rule_text.models import ASSORTED
from tests.core.trace.test_autosave import leave_draft, restored

TEXTS = {"remove-mul": "Mul(x,1) -> x  # as typed", "mine": "mine: Relu(x) => Max(x, 0)"}


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.onnxtxt").write_text(ASSORTED)
    return path


@pytest.fixture
def debugger(model):
    debugger = load(model, rewrites=list(TEXTS.values()))
    debugger.step()
    debugger.pipeline = debugger.pipeline.switched("remove-mul", False)
    return debugger


def assert_goes_on(again):
    assert (again.rewrites, "remove-mul" in again.pipeline.on) == (TEXTS, False)
    assert [step.pass_name for step in again.steps] == ["remove-mul"]
    assert len(again.run("mine")) == 2


def test_rules_come_back_from_a_trace_as_live_passes(debugger, tmp_path):
    debugger.save_trace(path := tmp_path / "work.passlens")
    assert_goes_on(load(path))
    assert len(load(path, rewrites="Neg(x) => Mul(x, -1)").rewrites) == 3


def test_rules_come_back_from_a_draft(debugger, model):
    leave_draft(debugger)
    assert Drafts(load(model)).left_behind().rules == 2
    assert_goes_on(restored(model))


@pytest.mark.parametrize("text", ["(" * 5000, "Relu(x)", "Mul(x, 9 ** 9 ** 9) => x"], ids=len)
def test_a_traces_refused_text_leaves_its_steps(debugger, tmp_path, text):
    debugger.save_trace(path := tmp_path / "work.passlens")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "new.passlens", "w") as new:
        for name in old.namelist():
            typed = json.dumps(TEXTS["remove-mul"]).encode()
            new.writestr(name, old.read(name).replace(typed, json.dumps(text).encode()))
    again = load(tmp_path / "new.passlens")
    assert (list(again.rewrites), len(again.steps)) == (["mine"], 1)
    assert "its text is refused" in again.pipeline["remove-mul"].doc

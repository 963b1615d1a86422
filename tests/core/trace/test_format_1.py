"""These files stand for users' traces. Never write them anew: every release must open them."""

import shutil
from pathlib import Path

import pytest

from passlens.core.debugger import internals, load
from passlens.core.trace.autosave import Drafts, drafts_folder

TOUR_STEPS = (
    "normalize-interpolate interpolate-transpose flatten sparse-reshape squeeze crop-reshape"
)


@pytest.mark.parametrize(
    ("dialect", "suffix", "passes", "counts", "boxes"),
    [
        ("onnx", ".onnx", "remove-identity times-one", [4, 3, 2, 2], 4),
        ("tensorflow", ".pb", TOUR_STEPS, [58, 58, 56, 53, 52, 52, 50, 50], 57),
        ("openvino", ".xml", "interpolate-transpose", [5, 3, 3], 5),
    ],
)
def test_it_opens_whole(tmp_path, dialect, suffix, passes, counts, boxes):
    debugger = load(Path(__file__).with_name("format1") / f"{dialect}.passlens")
    steps, record = list(internals(debugger).history.steps), internals(debugger).record
    assert [step.pass_name for step in steps] == [*passes.split(), "set-layout"]
    assert (internals(debugger).history.position, steps[-1].manual) == (len(steps) - 1, True)
    assert debugger.notes == {0: "The start.", 1: "The first step: naïve ≠ 速い"}
    assert (record.title, len(record.positions)) == (f"Format 1, {dialect}", boxes)
    assert {internals(debugger).verification.known(step).verdict for step in steps} == {"exact"}
    debugger.reset()
    assert [debugger.graph.op_count, *(debugger.step().op_count for _ in steps)] == counts
    assert (debugger.steps, debugger.faults()) == (steps, [])
    assert debugger.check_whole().passed
    debugger.close()
    debugger.save(tmp_path / f"out{suffix}")
    assert load(tmp_path / f"out{suffix}").faults() == []


KEPT = Path(__file__).with_name("format1")
INLINING = ["rename", *["inline-functions"] * 4, *["remove-identity"] * 4, "rename"]
FOLDING = ["flatten", "remove-identity", "common-subexpression", "fold-constants", "rename"]


@pytest.mark.parametrize(
    ("name", "suffix", "passes"),
    [
        ("functions", ".onnx", INLINING),
        ("redefined", ".onnx", ["diff"]),
        ("loop", ".pb", ["rename"]),
        ("scan", ".xml", ["rename", "reconnect", "delete"]),
    ],
)
def test_a_trace_with_functions_or_bodies_opens_whole(tmp_path, name, suffix, passes):
    debugger = load(KEPT / f"{name}.passlens")
    assert [step.pass_name for step in debugger.steps] == passes
    for position in range(len(passes) + 1):
        debugger.jump(position)
        debugger.save(tmp_path / f"{position}{suffix}")
        saved = load(tmp_path / f"{position}{suffix}")
        assert (saved.faults(), debugger.faults()) == ([], [])
        assert saved.graph.op_counts() == debugger.graph.op_counts()


@pytest.mark.parametrize(
    ("model", "passes"),
    [
        ("classifier.onnxtxt", FOLDING),
        ("functions.onnxtxt", INLINING),
        ("loop.pbtxt", ["rename"]),
        ("scan.xml", ["rename", "reconnect", "delete"]),
    ],
)
def test_an_autosave_is_restored(tmp_path, model, passes):
    shutil.copytree(KEPT / "autosave", drafts_folder())
    debugger = load(KEPT / "models" / model)
    drafts = Drafts(debugger)
    drafts.restore(drafts.left_behind(), debugger)
    assert [step.pass_name for step in debugger.steps] == passes
    assert debugger.notes == {0: "The start.", 1: "The first step"}
    saved = tmp_path / model
    debugger.save(saved)
    assert load(saved).graph.op_counts() == debugger.graph.op_counts()

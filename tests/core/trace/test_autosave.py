import json

import pytest

from passlens.core.debugger import internals, load
from passlens.core.trace.archive import TraceError
from passlens.core.trace.autosave import DRAFTS_KEPT, Drafts, Work, drafts_folder
from passlens.viewer.examples import TOUR
from tests.viewer.own_rules import with_rule


def leave_draft(debugger):
    drafts = Drafts(debugger)
    drafts.write(Work.of(debugger))
    drafts.close()


def restored(model):
    debugger = load(model)
    drafts = Drafts(debugger)
    drafts.restore(drafts.left_behind(), debugger)
    return debugger


def test_each_save_adds_only_the_new_steps_and_branches_are_followed():
    debugger = load(TOUR)
    drafts, seen = Drafts(debugger), {}
    for position in (0, 2, 4, 3, 1, 0):
        debugger.jump(position)
        debugger.set_layout("NHWC" if debugger.graph.info.layout == "NCHW" else "NCHW")
        debugger.step()
        debugger.note(position + 1, f"after {position}")
        drafts.write(Work.of(debugger))
        for batch in drafts_folder().glob("*/*.steps"):
            assert seen.setdefault(batch, batch.stat().st_mtime_ns) == batch.stat().st_mtime_ns
        drafts.close()
        again = restored(TOUR)
        assert internals(again).history.steps == internals(debugger).history.steps
        assert (again.graph, again.notes) == (debugger.graph, debugger.notes)
    assert len(list(drafts_folder().glob("*/*.steps"))) == 1


def test_a_draft_is_for_the_same_content_wherever_it_lies(tmp_path):
    debugger, _ = with_rule(tmp_path, 1.0)
    drafts = Drafts(debugger)
    debugger.apply(internals(debugger).scheduler.upcoming())
    drafts.write(Work.of(debugger))
    drafts.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnxtxt", "mine.py"]
    model = internals(debugger).path.rename(tmp_path / "moved.onnxtxt")
    assert "Mul" not in restored(model).graph.op_counts()
    model.write_text(model.read_text().replace("{1.0}", "{2.0}"))
    assert Drafts(load(model)).left_behind() is None


def test_a_draft_with_other_numbering_changes_nothing():
    debugger = load(TOUR)
    debugger.step()
    leave_draft(debugger)
    (head,) = drafts_folder().glob("*/head.json")
    head.write_text(json.dumps(json.loads(head.read_text()) | {"numbering": "other"}))
    drafts, steps = Drafts(debugger), list(debugger.steps)
    with pytest.raises(TraceError, match="another version"):
        drafts.restore(drafts.left_behind(), debugger)
    assert debugger.steps == steps


def test_only_so_many_are_kept(tmp_path):
    debugger, _ = with_rule(tmp_path, 1.0)
    for _ in range(DRAFTS_KEPT + 3):
        leave_draft(debugger)
    assert len(list(drafts_folder().iterdir())) == DRAFTS_KEPT


def test_a_live_draft_is_neither_offered_nor_pruned(tmp_path):
    debugger, _ = with_rule(tmp_path, 1.0)
    live = Drafts(debugger)
    live.write(Work.of(debugger))
    (folder,) = drafts_folder().iterdir()
    assert Drafts(debugger).left_behind() is None
    other = load(TOUR)
    for _ in range(DRAFTS_KEPT + 1):
        leave_draft(other)
    live.close()
    assert Drafts(debugger).left_behind().folder == folder


def test_a_draft_that_was_cleared_is_locked_again_when_it_returns(tmp_path):
    debugger, _ = with_rule(tmp_path, 1.0)
    live = Drafts(debugger)
    live.write(Work.of(debugger))
    live.clear()
    assert list(drafts_folder().iterdir()) == []
    live.write(Work.of(debugger))
    assert Drafts(debugger).left_behind() is None


def test_a_draft_from_before_there_were_locks_is_restored():
    debugger = load(TOUR)
    debugger.step()
    leave_draft(debugger)
    for lock in drafts_folder().glob("*/lock"):
        lock.unlink()
    assert restored(TOUR).graph == debugger.graph


def test_a_draft_that_another_session_took_says_so():
    debugger = load(TOUR)
    leave_draft(debugger)
    drafts = Drafts(debugger)
    offer = drafts.left_behind()
    Drafts(debugger).left_behind().discard()
    with pytest.raises(TraceError, match="another session has restored or discarded"):
        drafts.restore(offer, debugger)

"""What is drawn over the graph in each mode."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from passlens.core.process.tasks import StillRunning
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.features.editing.state import selected_nodes, shown_occurrences
from passlens.viewer.features.exercises.state import place_marks
from passlens.viewer.features.explain.state import explanation_of, marks_of
from passlens.viewer.features.recording.state import attempt_on_show
from passlens.viewer.features.rule_editor.state import typed_matches
from passlens.viewer.scene import Focus
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, PassTab


def take_focus(session: Session) -> Focus:
    """A request to move the camera is given out only once."""
    view = session.view
    session.look(reveal=None)
    focus = Focus(selected=session.selected, reveal=view.reveal)
    if comparison := view.comparison:
        nodes = comparison.current.nodes if comparison.current else ()
        return replace(focus, span=comparison.span, group=tuple(node.id for node in nodes))
    if recorded := session.rehearsal:
        focus = Focus((), recorded, recorded.delta, session.selected, {}, view.reveal)
    else:
        with suppress(StillRunning):
            focus = _with_matches(session, view.reveal)
    if session.accuracy and (shown := session.accuracy.shown):
        focus = replace(focus, heat=shown.heat)
    return view.walk.over(focus) if view.walk else focus


def _with_matches(session: Session, reveal: int | None) -> Focus:
    view, current, status = session.view, session.current, session.status
    listing: Sequence[Outcome] = session.listing or ()
    preview = session.debugger.preview(match) if (match := session.previewed) else None
    marks = dict(status.marks) if status and not preview else {}
    if status and status.is_error and status.node is not None:
        marks[status.node] = "error"
    if current and current.verdict is Verdict.ERROR:
        marks[current.anchor] = "error"
    if not preview and (why := explanation_of(session)):
        marks, found = marks_of(session.graph, why), session.listing
        current = found.at(why.anchor) if found and why.anchor is not None else None
    if not preview and (attempt := attempt_on_show(session)):
        marks = {node: "tried" for node in attempt.nodes if node in session.graph}
    if view.pass_tab in (PassTab.CHECK, PassTab.SOURCE) and not preview:  # the step is on show
        current, listing = None, ()
    if not preview and not view.is_in(Mode.EXPLAINING) and (typed := typed_matches(session)):
        listing, current = typed
    marks = place_marks(session) | marks
    marks |= {node: "fault" for fault in session.faults for node in fault.nodes}
    picked = tuple(selected_nodes(session))
    if picked and view.is_in(Mode.EDITING) and not preview:  # the pass's panel is hidden
        listing, at = shown_occurrences(session) or (), session.selection.at
        current = listing[at] if listing and at is not None else None
    if not picked and (nest := session.scene.folds.nest(view.picked_box)):
        picked = (nest.id,)
    return Focus(listing, current, preview, session.selected, marks, reveal, picked=picked)

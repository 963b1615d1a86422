"""The beats of autoplay and of a presenter's clicker: preview a step, then take it.

The clock and the presenter mode belong to a tab, so they are in playing/autoplay.js.
"""

from __future__ import annotations

from enum import StrEnum

from passlens.core.debugger import Status, Step
from passlens.viewer.features.status.state import StatusLine
from passlens.viewer.features.stepping import actions as stepping
from passlens.viewer.features.stepping.target import (
    find_coming,
    go_to_coming,
    seek_current,
    step_branches,
)
from passlens.viewer.session.action import Action, Menu, has_work_ahead
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, PassTab, Preview


class Halt(StrEnum):
    """Why autoplay should not go on by itself."""

    NONE = ""
    END = "end"
    ERROR = "error"
    BREAKPOINT = "breakpoint"


def advance(session: Session, _: str) -> None:
    """It takes what Step would, unless that is the schedule's and would drop the user's work."""
    session.look(pass_tab=PassTab.MATCHES)
    if session.rehearsal or session.previewed:
        stepping.step(session, "")
        return
    undone = _kept_step(session)
    coming = undone or go_to_coming(session)
    if undone:
        session.look(chosen=None)
    if coming and coming.delta:
        session.look(overlay=Preview(undone), reveal=coming.anchor)
        if hit := session.scheduler.breakpoint_before(coming):
            session.scheduler.stop_before(coming, hit)
            session.status = StatusLine(
                f"Stopped at {hit}", "the step is in preview", coming.anchor
            )
    elif undone:
        stepping.redo(session, "")
    elif coming:
        stepping.step(session, "")


def _kept_step(session: Session) -> Step | None:
    """The undone step to redo in place of the schedule's next."""
    match = find_coming(session)
    if match is None or (
        match.pass_name != session.view.chosen
        and has_work_ahead(session)
        and step_branches(session)
    ):
        return session.history.next_undone
    return None


def _advance_branches(session: Session) -> bool:
    match = find_coming(session)
    takes = session.previewed or (match and match.delta is None and not _kept_step(session))
    return bool(takes) and step_branches(session)


def retreat(session: Session, _: str) -> None:
    session.look(pass_tab=PassTab.MATCHES)
    if session.view.mode is Mode.PREVIEWING:
        session.leave(Mode.PREVIEWING)
    else:
        stepping.undo(session, "")


def halt_of(session: Session) -> Halt:
    history, points = session.history, session.debugger.breakpoints
    if history.next_undone is None and session.knows_coming and not session.coming:
        return Halt.END
    if session.view.mode is Mode.PREVIEWING:
        match = history.next_undone if session.rehearsal else session.current
        hit = match and session.scheduler.breakpoint_before(match)
        return Halt.BREAKPOINT if hit else Halt.NONE
    failed = history.last is not None and history.last.status is Status.ERROR
    return Halt.ERROR if failed and points.on_error else Halt.NONE


ACTIONS = (
    Action(
        "play",
        None,
        "Play",
        ("Shift+S",),
        "Play or pause: preview each step, then take it",
        menu=Menu.REVIEW,
    ),
    Action("pace", None, "Pace", ("*",), "Change how fast it plays", menu=Menu.REVIEW),
    Action(
        "present",
        None,
        "Present",
        ("Shift+P",),
        "Large type; → or Space goes on, ← back",
        menu=Menu.WINDOW,
    ),
    Action("advance", advance, waits=True, edits=_advance_branches, prepare=seek_current),
    Action("retreat", retreat, waits=True),
)

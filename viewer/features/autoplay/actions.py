"""The beats of autoplay and of a presenter's clicker: preview a step, then take it.

The clock and the presenter mode belong to a tab, so they are in playing/autoplay.js.
"""

from __future__ import annotations

from enum import StrEnum

from passlens.core.debugger import Status
from passlens.viewer.features.stepping import actions as stepping
from passlens.viewer.session.action import Action
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, PassTab, Preview


class Halt(StrEnum):
    """Why autoplay should not go on by itself."""

    NONE = ""
    END = "end"
    ERROR = "error"
    BREAKPOINT = "breakpoint"


def advance(session: Session, _: str) -> None:
    """Recorded steps come first, so that playing never drops one."""
    shown = session.view.mode is Mode.PREVIEWING and session.view.chosen is None
    session.look(chosen=None, pass_tab=PassTab.MATCHES)
    history = session.history
    recorded = history.steps[history.position] if history.position < len(history.steps) else None
    upcoming = session.matches.find_upcoming()
    coming = recorded or upcoming
    if coming and coming.delta and not shown:
        rehearsed = None if upcoming and upcoming.delta == coming.delta else recorded
        session.look(overlay=Preview(rehearsed), reveal=coming.anchor)
    elif recorded:
        stepping.redo(session, "")
    else:
        stepping.step(session, "")


def retreat(session: Session, _: str) -> None:
    session.look(chosen=None, pass_tab=PassTab.MATCHES)
    if session.view.mode is Mode.PREVIEWING:
        session.leave(Mode.PREVIEWING)
    else:
        stepping.undo(session, "")


def halt_of(session: Session) -> Halt:
    debugger, matches = session.debugger, session.matches
    history, points = session.history, debugger.breakpoints
    if history.position == len(history.steps) and matches.knows_upcoming and not matches.upcoming:
        return Halt.END
    if session.view.mode is Mode.PREVIEWING:
        match = session.rehearsal or session.current
        hit = match and points.hit(session.graph, match, history.last)
        return Halt.BREAKPOINT if hit else Halt.NONE
    failed = history.last is not None and history.last.status is Status.ERROR
    return Halt.ERROR if failed and points.on_error else Halt.NONE


ACTIONS = (
    Action("play", None, "Play", ("Shift+S",), "Play or pause: preview each step, then take it"),
    Action("pace", None, "Pace", ("*",), "Change how fast it plays"),
    Action("present", None, "Present", ("Shift+P",), "Large type; → or Space goes on, ← back"),
    Action("advance", advance, waits=True, prepare=stepping.seek_next),
    Action("retreat", retreat, waits=True),
)

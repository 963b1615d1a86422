"""Actions that move through the history."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from passlens.core.debugger import Step
from passlens.core.debugger.scheduler import AT_A_FORK
from passlens.core.errors import UsageError
from passlens.core.graph import Layout
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.trace.passes import is_pass_of
from passlens.viewer.features.explain.state import is_asking
from passlens.viewer.features.stepping.ending import is_at_difference, show_ending
from passlens.viewer.features.stepping.target import (
    NOTHING_LEFT,
    apply_branches,
    current_or_next,
    find_current,
    go_to_coming,
    is_in_turn,
    seek_current,
    skip_branches,
    step_branches,
)
from passlens.viewer.session.action import Action, Menu, ask_before_dropping, has_work_ahead
from passlens.viewer.session.conditions import (
    has_match,
    has_steps_ahead,
    has_steps_behind,
    is_idle,
    is_working,
)
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.run import Run, share_of
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, Preview


def step(session: Session, _: str) -> None:
    if session.rehearsal:
        redo(session, "")
    elif match := go_to_coming(session):
        if is_in_turn(session, match) and not is_asking(session):
            session.look(chosen=None)
        _take(session, match)


def preview(session: Session, _: str) -> None:
    if session.view.mode is Mode.PREVIEWING and (session.previewed or session.rehearsal):
        session.leave(Mode.PREVIEWING)
        return
    session.look(is_dismissed=False)
    if match := go_to_coming(session):
        session.look(overlay=Preview(), reveal=match.anchor)


def apply(session: Session, _: str) -> None:
    if session.rehearsal:
        redo(session, "")
    elif not (match := find_current(session)):
        return
    elif match.verdict is Verdict.ERROR and session.history.is_settled(match):
        session.notice = Notice("This error is already recorded. Step or Run all goes on past it.")
    else:
        _take(session, match)


def skip(session: Session, _: str) -> None:
    if session.rehearsal:
        raise UsageError("this step is being replayed, so it is no match to skip")
    if not (match := find_current(session)):
        return
    if not session.history.is_settled(match):
        session.took(session.debugger.skip(match))
    if session.view.chosen:
        session.look(is_pinned=False, seeks_match=True)


def run_pass(session: Session, _: str) -> None:
    if not (match := current_or_next(session)):
        return
    name = match.pass_name
    if session.scheduler.upcoming(name) is None:
        session.notice = Notice(f"{name} has nothing left to do.")
    else:
        count = session.matches.counts.get(name)
        expected = count.matches if count else 0
        _start_run(session, name, share_of(expected))


def run_all(session: Session, _: str) -> None:
    debugger = session.debugger
    session.look(chosen=None)
    if session.matches.knows_upcoming and session.matches.upcoming is None:
        session.notice = NOTHING_LEFT
        return

    def progress(taken: int) -> float:
        # Nobody knows how many rounds it will take, so each fills most of what is left.
        cursor = session.scheduler.cursor
        return float(1 - 0.2 ** (cursor.round - 1 + cursor.turn / len(debugger.pipeline.turns)))

    _start_run(session, None, progress)


def stop(session: Session, _: str) -> None:
    session.importer.stop()
    session.finders.stop_tasks()
    session.stop()


def undo(session: Session, _: str) -> None:
    """Step then takes the same rewrite again, even if that was out of turn."""
    later, pipeline = session.history.next_undone, session.debugger.pipeline
    if not (undone := session.debugger.undo()):
        return
    session.took(undone, undone=True)
    name, chosen = undone.pass_name, session.view.chosen
    is_rewrite = undone.delta and is_pass_of(pipeline, name)
    if session.finders.recorded_next and not is_asking(session):
        session.look(chosen=None)
    elif undone.anchor in session.graph and (chosen == name or (undone.manual and is_rewrite)):
        session.go_to(undone)
    elif later and later.pass_name == chosen and not is_asking(session):
        session.look(chosen=None)


def redo(session: Session, _: str) -> None:
    if redone := session.debugger.redo():
        session.took(redone)


def reset(session: Session, _: str) -> None:
    debugger = session.debugger
    if position := session.history.position:
        session.look(chosen=None)
        steps = iter(debugger.undo, None)
        session.start(Run("Reset", steps, share_of(position), backwards=True, replays=True))


def switch_layout(session: Session, _: str) -> None:
    other = Layout.NHWC if session.graph.info.layout is Layout.NCHW else Layout.NCHW
    session.took(session.debugger.set_layout(other))


def _start_run(
    session: Session,
    pass_name: str | None,
    progress: Callable[[int], float],
    *,
    drops: bool = False,
) -> None:
    """It redoes the undone steps that it repeats, and asks where it would drop work."""

    def steps() -> Iterator[Step | None]:
        for taken in session.scheduler.pausing(
            pass_name, break_first=not drops, may_drop=lambda: drops or not has_work_ahead(session)
        ):
            yield taken
            if taken and is_at_difference(session):
                return

    def end(run: Run) -> None:
        show_ending(session, pass_name, run)
        if session.debugger.stopped == AT_A_FORK:
            go_on = partial(_start_run, session, pass_name, progress, drops=True)
            ask_before_dropping(session, go_on)

    title, checks = pass_name or "The run", session.checks
    session.start(Run(title, steps(), progress, then=end, ready=lambda: not checks.holds_up_run))


def _take(session: Session, match: Outcome) -> None:
    debugger = session.debugger
    session.took((is_in_turn(session, match) and debugger.step()) or debugger.apply(match))


_waiting = partial(Action, waits=True)
_on_match = partial(_waiting, prepare=seek_current)

ACTIONS = (
    _on_match(
        "step",
        step,
        "Step",
        ("s",),
        "Apply the highlighted rewrite, or else the next",
        edits=step_branches,
        enabled=is_idle,
    ),
    _on_match(
        "preview", preview, "Preview", ("p",), "Show what the match would change", enabled=is_idle
    ),
    _on_match(
        "apply",
        apply,
        "Apply",
        ("a",),
        "Apply the current match, in or out of turn",
        edits=apply_branches,
        enabled=has_match,
    ),
    _on_match(
        "skip",
        skip,
        "Skip",
        ("x",),
        "Leave the current match alone",
        edits=skip_branches,
        enabled=has_match,
    ),
    _on_match(
        "run-pass",
        run_pass,
        "Run pass",
        ("r",),
        "Apply every match of the current pass",
        enabled=is_idle,
    ),
    _waiting(
        "run-all",
        run_all,
        "Run all",
        ("Shift+R",),
        "Run to the end, an error or a breakpoint",
        enabled=is_idle,
    ),
    Action("stop", stop, "Stop", (".",), "Stop a run, or a slow rule or tool", enabled=is_working),
    _waiting(
        "undo", undo, "Undo", ("u", "Ctrl+Z"), "Take the last step back", enabled=has_steps_behind
    ),
    _waiting(
        "redo", redo, "Redo", ("Shift+U", "Ctrl+Shift+Z"), "Take it again", enabled=has_steps_ahead
    ),
    _waiting(
        "reset",
        reset,
        "Reset",
        ("0",),
        "Undo every step",
        menu=Menu.TRAVEL,
        enabled=has_steps_behind,
    ),
    _waiting(
        "layout",
        switch_layout,
        "Switch the layout",
        ("l",),
        "Switch between NCHW and NHWC",
        edits=True,
        menu=Menu.PASSES,
    ),
)

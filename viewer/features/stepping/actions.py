"""Actions that move through the history."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from passlens.core.debugger import Debugger, Status, Step, internals
from passlens.core.debugger.reloading import same_result
from passlens.core.graph import Layout
from passlens.core.process.tasks import awaiting
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.features.stepping.ending import is_at_difference, show_ending
from passlens.viewer.session.action import Action
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.run import Run, share_of
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, Preview

_NODES_PER_PAUSE = 32
_NOTHING_LEFT = Notice("No pass has anything left to do.")


def step(session: Session, _: str) -> None:
    session.look(chosen=None)
    debugger = session.debugger
    if taken := _redo_if_same(debugger, session.matches.find_upcoming()) or debugger.step():
        session.took(taken)
    else:
        session.notice = _NOTHING_LEFT


def preview(session: Session, _: str) -> None:
    if session.view.mode is Mode.PREVIEWING:
        session.leave(Mode.PREVIEWING)
    elif match := _current_or_next(session):
        session.look(overlay=Preview(), reveal=match.anchor)


def apply(session: Session, _: str) -> None:
    if not (match := _current(session)):
        return
    debugger, upcoming = session.debugger, session.matches.find_upcoming()
    if match.verdict is Verdict.ERROR and session.history.is_settled(match):
        session.notice = Notice("This error is already recorded. Step or Run all goes on past it.")
    elif redone := _redo_if_same(debugger, match):
        session.took(redone)
    else:
        in_turn = upcoming is not None and _same(upcoming, match)
        session.took((in_turn and debugger.step()) or debugger.apply(match))


def skip(session: Session, _: str) -> None:
    if not (match := _current(session)):
        return
    debugger, at = session.debugger, session.index or 0
    listing: Sequence[Outcome] = session.listing or ()
    if not session.history.is_settled(match):
        session.took(debugger.skip(match))
    later = (
        listing[(at + by) % len(listing)] for by in range(1, len(listing)) if session.view.chosen
    )
    if following := next((m for m in later if not session.history.is_settled(m)), None):
        session.go_to(following)


def run_pass(session: Session, _: str) -> None:
    if not (match := _current_or_next(session)):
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
        session.notice = _NOTHING_LEFT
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
    if undone := session.debugger.undo():
        session.took(undone, undone=True)
        if session.view.chosen == undone.pass_name:
            session.go_to(undone)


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


def _start_run(session: Session, pass_name: str | None, progress: Callable[[int], float]) -> None:
    def steps() -> Iterator[Step | None]:
        for taken in session.scheduler.pausing(pass_name):
            yield taken
            if taken and is_at_difference(session):
                return

    session.start(
        Run(
            pass_name or "The run",
            steps(),
            progress,
            then=partial(show_ending, session, pass_name),
            ready=lambda: not session.checks.holds_up_run,
        )
    )


def _current(session: Session) -> Outcome | None:
    """The match to act on. If it is still being looked for, finish looking."""
    if session.view.chosen is None:
        session.matches.find_upcoming()
    else:
        session.matches.finish(session.view.chosen)
    if (match := session.current) is None:
        chosen = session.view.chosen
        session.notice = Notice(f"{chosen} has no match.") if chosen else _NOTHING_LEFT
    return match


def _current_or_next(session: Session) -> Outcome | None:
    """The error of the last step stays on show to be read, but there is nothing to do at it."""
    match, last = _current(session), session.history.last
    if match and last and last.status is Status.ERROR and _same(last, match):
        session.look(chosen=None)
        return _current(session)
    return match


def _same(one: Outcome | Step, other: Outcome) -> bool:
    return (one.pass_name, one.anchor) == (other.pass_name, other.anchor)


def _is_next_undone(debugger: Debugger, match: Outcome) -> bool:
    history = internals(debugger).history
    if history.position == len(history.steps):
        return False
    undone = history.steps[history.position]
    return internals(debugger).finders.is_recorded_next(match) or (
        undone.status is not Status.SKIPPED and _same(undone, match) and same_result(undone, match)
    )


def _redo_if_same(debugger: Debugger, match: Outcome | None) -> Step | None:
    """Taking the very step that was undone keeps those after it."""
    return debugger.redo() if match and _is_next_undone(debugger, match) else None


def _step_branches(session: Session) -> bool:
    match = session.matches.find_upcoming()
    return match is not None and not _is_next_undone(session.debugger, match)


def _apply_branches(session: Session) -> bool:
    match = _current(session)
    return match is not None and not _is_next_undone(session.debugger, match)


def _has_match(session: Session) -> bool:
    return _current(session) is not None


def _run_pass_branches(session: Session) -> bool:
    match = _current(session)
    return match is not None and not session.finders.is_recorded_next(match)


def _run_all_branches(session: Session) -> bool:
    return not session.finders.all_ahead_is_recorded


def seek_next(session: Session) -> Iterator[None]:
    if not session.matches.knows_upcoming:
        yield from session.scheduler.seeking(_NODES_PER_PAUSE)


def _seek_current(session: Session) -> Iterator[None]:
    if (chosen := session.view.chosen) is not None:
        while (yield from awaiting(partial(session.finders.prepare, chosen, _NODES_PER_PAUSE))):
            yield
    yield from seek_next(session)


_waiting = partial(Action, waits=True)
_on_match = partial(_waiting, prepare=_seek_current)

ACTIONS = (
    _waiting(
        "step",
        step,
        "Step",
        ("s",),
        "Apply the next rewrite in the schedule",
        edits=_step_branches,
        prepare=seek_next,
    ),
    _on_match("preview", preview, "Preview", ("p",), "Show what the match would change"),
    _on_match(
        "apply",
        apply,
        "Apply",
        ("a",),
        "Apply the current match, in or out of turn",
        edits=_apply_branches,
    ),
    _on_match("skip", skip, "Skip", ("x",), "Leave the current match alone", edits=_has_match),
    _on_match(
        "run-pass",
        run_pass,
        "Run pass",
        ("r",),
        "Apply every match of the current pass",
        edits=_run_pass_branches,
    ),
    _waiting(
        "run-all",
        run_all,
        "Run all",
        ("Shift+R",),
        "Run to the end, an error or a breakpoint",
        edits=_run_all_branches,
    ),
    Action("stop", stop, "Stop", (".",), "Stop a run, or a slow rule or tool"),
    _waiting("undo", undo, "Undo", ("u", "Ctrl+Z"), "Take the last step back"),
    _waiting("redo", redo, "Redo", ("Shift+U", "Ctrl+Shift+Z"), "Take it again"),
    _waiting("reset", reset, "Reset", ("0",), "Undo every step"),
    _waiting("layout", switch_layout, "Layout", ("l",), "Switch between NCHW and NHWC", edits=True),
)

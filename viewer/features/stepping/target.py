"""Which match an action is aimed at, and whether taking it would drop the undone steps."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from passlens.core.debugger import Status, Step, internals
from passlens.core.process.tasks import awaiting
from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.features.rule_editor.state import shows_pattern
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session

_NODES_PER_PAUSE = 32
NOTHING_LEFT = Notice("No pass has anything left to do.")
_NO_PASS_YET = Notice("Your pattern is no pass yet. Finish the rule, or choose a pass.")


def find_coming(session: Session) -> Outcome | None:
    """What Step takes. If it is still being looked for, finish looking."""
    _finish_looking(session)
    return session.coming


def go_to_coming(session: Session) -> Outcome | None:
    """Leave a chosen pass that has nothing to take."""
    if (match := find_coming(session)) is None:
        session.notice = NOTHING_LEFT
    elif not (session.current and _same(session.current, match)):
        session.look(chosen=None)
    return match


def _finish_looking(session: Session) -> None:
    if session.view.chosen is not None:
        session.matches.finish(session.view.chosen)
    session.matches.find_upcoming()


def is_in_turn(session: Session, match: Outcome) -> bool:
    upcoming = session.matches.upcoming
    return upcoming is not None and _same(upcoming, match)


def find_current(session: Session) -> Outcome | None:
    """The match to act on. If it is still being looked for, finish looking."""
    if shows_pattern(session):
        session.notice = _NO_PASS_YET
        return None
    _finish_looking(session)
    if (match := session.current) is None:
        chosen = session.view.chosen
        session.notice = Notice(f"{chosen} has no match.") if chosen else NOTHING_LEFT
    return match


def current_or_next(session: Session) -> Outcome | None:
    """The error of the last step stays on show to be read, but there is nothing to do at it."""
    match, last = find_current(session), session.history.last
    if match and last and last.status is Status.ERROR and _same(last, match):
        session.look(chosen=None)
        return find_current(session)
    return match


def _same(one: Outcome | Step, other: Outcome) -> bool:
    return (one.pass_name, one.anchor) == (other.pass_name, other.anchor)


def _branches(session: Session, match: Outcome | None, *, skip: bool = False) -> bool:
    """Whether taking or skipping the match would drop the undone steps."""
    if match is None or session.rehearsal:
        return False
    if (upcoming := session.matches.upcoming) and _same(upcoming, match):
        match = upcoming
    else:
        match = session.finders.refreshed(match)
    return not internals(session.debugger).stepper.repeats(match, skip=skip)


def step_branches(session: Session) -> bool:
    return _branches(session, find_coming(session))


def apply_branches(session: Session) -> bool:
    return _branches(session, find_current(session))


def skip_branches(session: Session) -> bool:
    match = find_current(session)
    is_open = match is not None and not session.history.is_settled(match)
    return is_open and _branches(session, match, skip=True)


def seek_current(session: Session) -> Iterator[None]:
    if (chosen := session.view.chosen) is not None:
        while (yield from awaiting(partial(session.finders.prepare, chosen, _NODES_PER_PAUSE))):
            yield
    if not session.matches.knows_upcoming:
        yield from session.scheduler.seeking(_NODES_PER_PAUSE)

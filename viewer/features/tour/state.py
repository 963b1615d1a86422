"""Where the user stands on a tour. It is read off the history, so it holds after any action."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from passlens.core.debugger import Debugger, Status, internals
from passlens.viewer.examples import Stop, stops_of
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode


class Tour:
    def __init__(self, debugger: Debugger) -> None:
        self.stops = stops_of(internals(debugger).path)
        # With other passes on, the user has come for those and not for the tour.
        self.is_shown = bool(self.stops) and all(
            stop.rule in debugger.pipeline.on for stop in self.stops
        )


class Stage(Enum):
    ELSEWHERE = auto()
    """The rule has a match, but the page shows something else."""
    MATCHED = auto()
    PREVIEWED = auto()
    APPLIED = auto()
    BLOCKED = auto()
    """No rule that is left has a match."""
    FINISHED = auto()


@dataclass(frozen=True, slots=True)
class Standing:
    """`due` is the pass whose step comes next: the stop's rule, or the one that prepares for it."""

    stop: Stop
    stage: Stage
    due: str = ""


def visited(session: Session) -> dict[Stop, int]:
    """The stops whose rules have been applied, each with the number of its step."""
    steps = enumerate(session.history.done, 1)
    numbers = {step.pass_name: at for at, step in steps if step.status is Status.APPLIED}
    return {stop: numbers[stop.rule] for stop in session.state(Tour).stops if stop.rule in numbers}


def due_at(session: Session, stop: Stop) -> str:
    """The pass that has a match for this stop, if one has."""
    pipeline = session.debugger.pipeline
    if stop.rule not in pipeline or session.finders.obstacle(stop.rule):
        return ""
    names = (name for name in (stop.rule, stop.prepares) if name in pipeline)
    return next((name for name in names if session.finders.first(name)), "")


def next_stop(session: Session) -> Stop | None:
    done = visited(session)
    left = (stop for stop in session.state(Tour).stops if stop not in done)
    return next((stop for stop in left if due_at(session, stop)), None)


def standing(session: Session) -> Standing:
    stops, done, current = session.state(Tour).stops, visited(session), session.coming
    left = [stop for stop in stops if stop not in done]
    latest = next((stop for stop in done if done[stop] == session.history.position), None)
    shown = current.pass_name if current else None
    here = next((stop for stop in left if due_at(session, stop) == shown), None)
    if here and shown and session.view.mode is Mode.PREVIEWING:
        return Standing(here, Stage.PREVIEWED, shown)
    # After a step the camera stays on its result, though the schedule has moved on.
    if here and shown and (session.view.chosen == shown or not latest):
        return Standing(here, Stage.MATCHED, shown)
    if not left:
        return Standing(latest or stops[-1], Stage.FINISHED)
    if (coming := next_stop(session)) is None:
        return Standing(left[0], Stage.BLOCKED)
    return Standing(latest, Stage.APPLIED) if latest else Standing(coming, Stage.ELSEWHERE)

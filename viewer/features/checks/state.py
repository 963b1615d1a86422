"""What the page wants from the verifier, in order of urgency, and what it has got so far."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.graph import Value
from passlens.core.rewrite.outcome import Outcome
from passlens.core.verify.check import Check, unchecked
from passlens.viewer.features.checks.statistics import Statistics, statistics_of
from passlens.viewer.features.checks.verdicts import Verdicts
from passlens.viewer.features.timeline.track import Marking

if TYPE_CHECKING:
    from passlens.core.debugger.bisecting import Bisection
    from passlens.core.debugger.verifier import Verifier

T = TypeVar("T")
_HUGE_GRAPH = 5000


@dataclass(eq=False)
class Errand(Generic[T]):
    """`work` runs without the session's lock, and `then` with it, whether or not `work` failed."""

    work: Callable[[Verifier], T]
    then: Callable[[Errand[T]], None] | None = None
    about: object = None
    awaited: bool = True
    result: T | None = None
    problem: str = ""
    finished: bool = False


@dataclass
class Switches:
    background: bool = True
    stop_on_difference: bool = False


def check_of(errand: Errand[Check] | None) -> Check | None:
    if errand is None or not errand.finished:
        return None
    return errand.result or unchecked(errand.problem)


class Checks:
    """Hold the session's lock to use it. `era` rises when earlier answers no longer count."""

    def __init__(self, debugger: Debugger, markings: list[Marking], switches: Switches) -> None:
        self.debugger, self.switches = debugger, switches
        self.verdicts = Verdicts(internals(debugger).history, markings)
        self.is_huge = len(debugger.graph) > _HUGE_GRAPH
        self.era = 0
        self.has_run = False
        """The first check runs the whole model. Later ones use the tensors that it recorded."""
        self.match: Errand[Check] | None = None
        self.tensor: Errand[Statistics] | None = None
        self.whole: Errand[Check] | None = None
        self.bisection: Errand[Bisection] | None = None
        self.reproducers: list[Errand[Any]] = []
        self._last: Step | None = internals(debugger).history.last

    @property
    def pending(self) -> bool:
        return bool(self._asked() or self._next_step(backlog=True))

    @property
    def holds_up_run(self) -> bool:
        position = internals(self.debugger).history.position
        return self.switches.stop_on_difference and self.verdicts.lacks(position)

    def aim(self, match: Outcome | None, value: Value | None) -> None:
        """Say which match and which tensor are on show."""
        history = internals(self.debugger).history
        if history.last is not self._last:
            self._last, self.match, self.tensor, self.whole = history.last, None, None, None
        self.verdicts.follow()
        if match is None or match.delta is None:
            self.match = None
        elif self.match is None or self.match.about != (match.pass_name, match.anchor):
            steps, at, fresh = self.verdicts.snapshot(), history.position, self.refreshed(match)
            about = match.pass_name, match.anchor
            self.match = Errand(lambda verifier: verifier.check(steps, at, fresh), about=about)
        if value is None:
            self.tensor = None
        elif self.tensor is None or self.tensor.about != value:
            steps, at = self.verdicts.snapshot(), history.position
            self.tensor = Errand(
                lambda verifier: statistics_of(verifier.tensor(steps, at, value)[0]), about=value
            )

    def refreshed(self, match: Outcome) -> Outcome:
        """The match, with a delta that fits the graph as it stands."""
        return replace(match, delta=self.debugger.preview(match))

    def ask_whole(self) -> None:
        steps, at = self.verdicts.snapshot(), internals(self.debugger).history.position
        self.whole = Errand(lambda verifier: verifier.whole(steps, at))

    def next_errand(self, *, page_is_busy: bool) -> Errand[Any] | None:
        if asked := self._asked():
            return asked
        if page_is_busy and not self.holds_up_run:
            return None
        if (number := self._next_step(backlog=not page_is_busy)) is None:
            return None
        steps = self.verdicts.snapshot()
        step = steps[number - 1]

        def record(errand: Errand[Check]) -> None:
            self.verdicts.record(number, step, errand.result or unchecked(errand.problem))

        return Errand(
            lambda verifier: verifier.check(steps, number - 1, step),
            record,
            awaited=self.holds_up_run,
        )

    def forget(self) -> None:
        """Call this when the debugger has replaced its verifier."""
        self.era += 1
        self.has_run = False
        self.match = self.tensor = self.whole = self.bisection = None
        self.verdicts.forget()

    def _asked(self) -> Errand[Any] | None:
        asked = (self.tensor, self.match, *self.reproducers, self.whole, self.bisection)
        return next((errand for errand in asked if errand and not errand.finished), None)

    def _next_step(self, *, backlog: bool) -> int | None:
        newest, background = internals(self.debugger).history.position, self.switches.background
        if self.holds_up_run or (background and self.verdicts.lacks(newest)):
            return newest
        return self.verdicts.first_lacking() if background and backlog else None

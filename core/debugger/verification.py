"""The numeric checks of a debugger's steps. The engines are imported and started on first use."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import History, Step
from passlens.core.debugger.record import ByStep
from passlens.core.errors import UsageError
from passlens.core.rewrite.outcome import Outcome

if TYPE_CHECKING:
    from passlens.core.debugger.verifier import Verifier
    from passlens.core.verify.check import Check
    from passlens.core.verify.engines import Engines
    from passlens.core.verify.samples import Settings
    from passlens.core.verify.tolerance import Tolerance


class Verification:
    """Owns the verifier, and puts its verdicts in `kept` when it is closed."""

    def __init__(self, history: History, finders: Finders, kept: ByStep[Check]) -> None:
        self.settings: Settings | None = None
        self.engines: Engines | None = None
        """Engines to share with other debuggers. Without any, checks start their own."""
        self.python: Path | None = None
        """Where engines run. It comes from the user alone, and no trace holds it."""
        self._history, self._finders, self._kept = history, finders, kept
        self._verifier: Verifier | None = None

    @property
    def verifier(self) -> Verifier:
        """Made on first use, since it copies the graph and starts an engine."""
        from passlens.core.debugger.verifier import Verifier
        from passlens.core.verify.engines import Engines

        if self._verifier is None:
            finders, steps = self._finders, self._history.done
            engines = self.engines or Engines(python=self.python)
            self._verifier = Verifier(finders, steps, self.settings, engines)
        return self._verifier

    def close(self) -> None:
        if self._verifier is not None:
            for step in self._history.steps:
                self._kept.put(step, self.known(step))
            self._verifier.close()
        self._verifier = None

    @property
    def tolerance(self) -> Tolerance | None:
        return self.settings.tolerance if self.settings else None

    def set_tolerance(self, tolerance: Tolerance | None) -> None:
        """Verdicts that were given under another one are dropped."""
        from passlens.core.verify.samples import Settings

        if tolerance != self.tolerance:
            self.settings = replace(self.settings or Settings(), tolerance=tolerance)
            self.close()
            for step in self._history.steps:
                self._kept.put(step, None)

    def computed(self, step: Step) -> Check | None:
        """The step's verdict, if the verifier that is now running has checked it."""
        return self._verifier.known(step) if self._verifier else None

    def known(self, step: Step) -> Check | None:
        """The step's verdict, if it has been checked or a trace records one."""
        return self.computed(step) or self._kept.get(step)

    def point_of(self, change: int | Step | Outcome) -> tuple[list[Step], int, Step | Outcome]:
        """A step, itself or by number, or a match, as the verifier takes it."""
        steps = self._history.steps
        if isinstance(change, Outcome):
            return steps, self._history.position, self._finders.refreshed(change)
        change = self._history.number_of(change)
        if not 1 <= change <= len(steps):
            raise UsageError(f"there is no step {change}; there are {len(steps)}")
        return steps, change - 1, steps[change - 1]

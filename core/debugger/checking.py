"""Numeric checks of a debugger's steps. The engines are imported and started on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.history import Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.playback import Playback
from passlens.core.debugger.record import Record, Source
from passlens.core.errors import UsageError
from passlens.core.graph import Array, Graph
from passlens.core.rewrite.outcome import Outcome

if TYPE_CHECKING:
    from passlens.core.debugger.bisecting import Bisection
    from passlens.core.debugger.verifier import Verifier
    from passlens.core.verify.check import Check
    from passlens.core.verify.engines import Engines
    from passlens.core.verify.samples import Settings


class Checking(Playback):
    """The part of `Debugger` that owns the verifier, and keeps its verdicts once it is closed."""

    def __init__(
        self, graph: Graph, pipeline: Pipeline, extensions: Extensions, source: Source
    ) -> None:
        super().__init__(graph, pipeline, extensions)
        self.record = Record(source)
        self.settings: Settings | None = None
        self.engines: Engines | None = None
        """Engines to share with other debuggers. Without any, checks start their own."""
        self._verifier: Verifier | None = None

    def check(self, change: int | Outcome) -> Check:
        """Run the region of a step, by number, or of a match, before and after, and compare."""
        return self.verifier.check(*self._point_of(change))

    def check_whole(self) -> Check:
        """Compare the model's outputs as it stands with those of the original."""
        return self.verifier.whole(self.history.steps, self.history.position)

    def bisect(self, progress: Callable[[int], None] = lambda done: None) -> Bisection:
        """Run what is left, past errors, and find the first step that changes the results."""
        from passlens.core.debugger.bisecting import bisect

        verifier = self.verifier
        while self.run(keep_going=True) and self.stopped.startswith("a breakpoint"):
            pass
        return bisect(verifier, self.steps, progress)

    def reproduce(self, change: int | Outcome, folder: str | Path) -> list[Path]:
        """Write a step's region, before and after, as tiny models with their inputs."""
        return self.verifier.reproduce(*self._point_of(change), Path(folder))

    def set_feeds(
        self,
        feeds: str | Path | Mapping[str, Array] | None = None,
        dims: Mapping[str, int] | None = None,
    ) -> None:
        """Give checks real inputs, from an .npz file or by name, and sizes for symbols."""
        from passlens.core.verify.samples import Settings

        self.settings = Settings.of(self.graph, feeds, dims or {})
        self.close()

    @property
    def verifier(self) -> Verifier:
        """Made on first use, since it copies the graph and starts an engine."""
        from passlens.core.debugger.verifier import Verifier

        if self._verifier is None:
            self._verifier = Verifier(self, self.settings, self.engines)
        return self._verifier

    def close(self) -> None:
        """Stop the engine and drop the recorded tensors. A later check starts afresh."""
        if self._verifier is not None:
            for step in self.history.steps:
                self.record.checks.put(step, self.known_check(step))
            self._verifier.close()
        self._verifier = None

    def known_check(self, step: Step) -> Check | None:
        """The step's verdict, if it has been checked or a trace records one."""
        checked = self._verifier.known(step) if self._verifier else None
        return checked or self.record.checks.get(step)

    def _point_of(self, change: int | Outcome) -> tuple[list[Step], int, Step | Outcome]:
        steps = self.history.steps
        if not isinstance(change, int):
            return steps, self.history.position, self._refresh(change)
        if not 1 <= change <= len(steps):
            raise UsageError(f"there is no step {change}; there are {len(steps)}")
        return steps, change - 1, steps[change - 1]

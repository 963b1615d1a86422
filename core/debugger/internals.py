"""The parts of a debugger. They are no public API, but the page and the commands use them."""

from __future__ import annotations

from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.core.debugger.attempts import standing_attempts
from passlens.core.debugger.broken_edits import BrokenEdits
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import History
from passlens.core.debugger.outputs import InputFile, Role, model_files
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.provenance import Attempt
from passlens.core.debugger.record import Record
from passlens.core.debugger.scheduler import Scheduler
from passlens.core.debugger.stepper import Stepper
from passlens.core.debugger.verification import Verification
from passlens.core.graph import Graph
from passlens.core.inference.facts import Facts

if TYPE_CHECKING:
    from passlens.core.accuracy.batches import Batches


class Internals:
    """Makes the parts and joins them. Each knows only those above it."""

    def __init__(
        self,
        graph: Graph,
        pipeline: Pipeline,
        path: Path | None,
        extensions: Extensions,
        record: Record,
    ) -> None:
        self.graph = graph
        self.record = record
        self.history = History()
        self.finders = Finders(graph, self.history, pipeline, extensions)
        self.stepper = Stepper(self.history, self.finders)
        self.scheduler = Scheduler(self.history, self.finders, self.stepper)
        self.verification = Verification(self.history, self.finders, record.checks)
        self.broken_edits = BrokenEdits(self.history, self.finders)
        self.path = path
        self.files_read = model_files(path, graph)
        """What no output may replace unasked."""
        self.files_read += [InputFile(file, Role.RULES) for file in extensions.files_run]
        self.ops_before = graph.op_counts()
        """Before the first step, which may be one that a trace brought."""
        self.original: tuple[Graph, Batches] | None = None
        """The model against which this one's accuracy is measured, and the inputs for that."""
        self._changed_on_loading = graph.revision > 0

    @property
    def facts(self) -> Facts:
        return self.finders.space.facts

    @property
    def facts_if_edited(self) -> Facts | None:
        """What a writer takes: None means that the graph is as its file had it."""
        return self.facts if self._changed_on_loading or self.history.position else None

    def starting_graph(self) -> Graph:
        """A copy of the graph as it was before the first step."""
        graph = self.graph.fork()
        graph.apply(self.history.changes_between(self.history.position, 0))
        return graph

    def attempts_of(self, pass_name: str) -> list[Attempt] | None:
        """The failed attempts of a recorded program's pass, or None for any other pass."""
        if (program := self.record.program) is None:
            return None
        steps = self.history.steps
        found = [each for each in standing_attempts(program, steps) if each.pass_name == pass_name]
        is_recorded = found or any(step.source and step.pass_name == pass_name for step in steps)
        return found if is_recorded else None

    def fork(self) -> Internals:
        finders, checks = self.finders, self.verification
        graph, record = self.graph.fork(), self.record.fork()
        twin = Internals(graph, finders.pipeline, self.path, finders.extensions, record)
        twin.history.copy_from(self.history)
        twin.finders.playback = finders.playback.fork()
        twin.scheduler.breakpoints = deepcopy(self.scheduler.breakpoints)
        twin.verification.settings, twin.verification.engines = checks.settings, checks.engines
        twin.verification.python = checks.python
        twin.files_read, twin.ops_before = list(self.files_read), self.ops_before
        twin.original = self.original
        twin._changed_on_loading = self._changed_on_loading
        for step in self.history.steps:
            record.checks.put(step, checks.known(step))
        return twin

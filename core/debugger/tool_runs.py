"""Steps through what a black box did, without running it a second time."""

from __future__ import annotations

from collections.abc import Callable, Container
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from passlens.core.adapters.black_box import BlackBox
from passlens.core.debugger.history import History, Step
from passlens.core.graph import Graph
from passlens.core.process import tasks
from passlens.core.process.tasks import Task
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder
from passlens.core.rewrite.plan import PlanFinder
from passlens.core.rewrite.workspace import Workspace


class _Stage(NamedTuple):
    """Where the tool stands after `step`. `base` made the graph that it runs, or ran, on."""

    step: Step | None = None
    base: Step | None = None
    begun: bool = False
    over: bool = False


class _Run(NamedTuple):
    base: Step | None
    task: Task
    result: Future[Graph | Outcome]


class ToolRuns(Finder):
    """Once one of the tool's steps is in force, it stays with the result that gave that step.

    So the tool never sees its own output, and undoing or skipping cannot change what it did.
    Its turn is over when another pass changes the graph, or it would take that change back.
    """

    def __init__(self, tool: BlackBox, space: Workspace, history: History) -> None:
        self._tool = tool
        self._history = history
        self._stages = [_Stage()]
        self._results: dict[int, tuple[Step | None, Graph | Outcome]] = {}  # by the base's id
        self._last_begun = id(None)
        self._running: _Run | None = None
        self.was_stopped = False
        self.move_to(space)

    @property
    def task(self) -> Task | None:
        """The tool's run, while that goes on in the background."""
        run = self._running
        return run.task if run and not run.result.done() and not run.task.stopped else None

    def retry(self) -> None:
        """Forget that the tool was stopped."""
        if self.was_stopped:
            self._results = {k: v for k, v in self._results.items() if isinstance(v[1], Graph)}
            self.was_stopped = False

    def move_to(self, space: Workspace) -> None:
        self._space = space
        self._steps = PlanFinder(self._tool.name, space, self._plan)

    @property
    def is_known(self) -> bool:
        """Whether it can answer without running the tool."""
        stage = self._stage()
        return stage.begun or id(stage.base) in self._results

    def first(self, settled: Container[int]) -> Outcome | None:
        return self._steps.first(settled)

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        if self._space.on_trial or (verdict is Verdict.REFUSED and not self.is_known):
            return {}
        return self._steps.outcomes(verdict)

    def at(self, anchor: int) -> Outcome:
        return self._steps.at(anchor)

    def revisit(self, anchor: int) -> None:
        self._steps.revisit(anchor)

    def _plan(self, wanted: Callable[[int], bool]) -> list[Outcome]:
        from passlens.core.diff import changes

        stage = self._stage()
        if not self.is_known:
            # Results hold weights, so only one that Redo may need is kept beside the new one.
            self._results = {k: v for k, v in self._results.items() if k == self._last_begun}
            self._results[id(stage.base)] = stage.base, self._run(stage.base)
        if stage.over or id(stage.base) not in self._results:
            return []
        _, result = self._results[id(stage.base)]
        if isinstance(result, Outcome):
            return [result]
        return changes(self._space.graph, result, self._tool.name, wanted)

    def _run(self, base: Step | None) -> Graph | Outcome:
        space, run = self._space, self._running
        if run is not None and run.base is not base:
            run.task.stop()
            run = None
        if run is None and tasks.patience.get() is None:
            with Task(self._tool.name).as_current():
                return self._tool.run(space)
        if run is None:
            task, apart = Task(self._tool.name), Workspace(space.graph.fork(), space.custom)
            result = tasks.in_background(partial(self._tool.run, apart), task)
            run = self._running = _Run(base, task, result)
        if run.task.stopped:  # one that was given as a Python object can only be abandoned
            self._running, self.was_stopped = None, True
            return self._tool.failure(space.graph, "it was stopped")
        found = tasks.result_in_time(run.result, run.task)
        self._running = None
        return found

    def _stage(self) -> _Stage:
        steps, position, stages = self._history.steps, self._history.position, self._stages
        del stages[position + 1 :]
        while len(stages) > 1 and stages[-1].step is not steps[len(stages) - 2]:
            stages.pop()
        for step in steps[len(stages) - 1 : position]:
            stage = stages[-1]._replace(step=step)
            if step.pass_name == self._tool.name:
                stage, self._last_begun = stage._replace(begun=True), id(stage.base)
            elif step.delta:
                stage = stage._replace(over=True) if stage.begun else stage._replace(base=step)
            stages.append(stage)
        return stages[-1]

"""The one object that the page, the commands and Python all drive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.debugger import rewrites
from passlens.core.debugger.attempts import explanation_of, grouped, why_recorded
from passlens.core.debugger.extensions import Extensions, RuleSource
from passlens.core.debugger.history import Status, Step
from passlens.core.debugger.interface import layout_delta
from passlens.core.debugger.internals import Internals
from passlens.core.debugger.lineage import Lineage, lineage, removed_nodes
from passlens.core.debugger.lookup import find_node, search_nodes
from passlens.core.debugger.outputs import (
    InputFile,
    Output,
    Role,
    check_outputs,
)
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.record import Record, Source
from passlens.core.debugger.reloading import Reload, reload_rules
from passlens.core.debugger.stopping import Breakpoints
from passlens.core.debugger.why import why
from passlens.core.dialects.structure import Frame, Module, modules_of, source_of, stack_of
from passlens.core.editing.editor import Editor
from passlens.core.editing.motif import Motif, motif_of, occurrences
from passlens.core.editing.motif_python import motif_python
from passlens.core.editing.motif_text import pattern_text
from passlens.core.errors import UsageError
from passlens.core.exercises.exercise import Exercise, NamedPlaces, places_of
from passlens.core.formats import write_model
from passlens.core.graph import (
    Array,
    Delta,
    Dialect,
    Fault,
    Graph,
    Node,
    Value,
    find_faults,
)
from passlens.core.inference.call import Inferred
from passlens.core.inference.facts import inference_order
from passlens.core.rewrite.explain import Explanation, near_misses
from passlens.core.rewrite.outcome import ACTIONABLE, Outcome, Verdict
from passlens.core.verify.tolerance import Tolerance

if TYPE_CHECKING:
    from onnx import ModelProto

    from passlens.core.blocks.contrast import AcrossBlocks
    from passlens.core.debugger.bisecting import Bisection
    from passlens.core.exercises.grade import Grade
    from passlens.core.verify.check import Check
    from passlens.core.verify.engines import Data


class Debugger:
    """A graph, a pipeline and a history. It is not safe to call from two threads at once.

    Where a method takes a node, that is its name, the name of its tensor, or its id. Where it
    takes a step, that is the `Step` or its number, which counts from 1.
    """

    def __init__(
        self,
        graph: Graph,
        pipeline: Pipeline | None = None,
        path: Path | None = None,
        extensions: Extensions | None = None,
        record: Record | None = None,
    ) -> None:
        pipeline, extensions = pipeline or Pipeline.build(), extensions or Extensions()
        self._parts = Internals(
            graph, pipeline, path, extensions, record or Record(Source.of(path))
        )

    @property
    def graph(self) -> Graph:
        return self._parts.graph

    @property
    def pipeline(self) -> Pipeline:
        """Assign another to switch or reorder passes. The history stays."""
        return self._parts.finders.pipeline

    @pipeline.setter
    def pipeline(self, pipeline: Pipeline) -> None:
        self._parts.finders.pipeline = pipeline

    @property
    def breakpoints(self) -> Breakpoints:
        return self._parts.scheduler.breakpoints

    @breakpoints.setter
    def breakpoints(self, breakpoints: Breakpoints) -> None:
        self._parts.scheduler.breakpoints = breakpoints

    @property
    def stopped(self) -> str:
        """Why the last run ended."""
        return self._parts.scheduler.stopped

    @property
    def steps(self) -> list[Step]:
        """The steps in force."""
        return self._parts.history.done

    def matches(self, pass_name: str) -> list[Outcome]:
        """Where a pass would fire on the graph as it stands, whether or not it is its turn."""
        return self.outcomes(pass_name, Verdict.MATCHES)

    def outcomes(self, pass_name: str, verdict: Verdict) -> list[Outcome]:
        """A pass's matches, refusals or errors, in file order."""
        return self._parts.finders.outcomes(pass_name, verdict)

    def preview(self, match: Outcome | None = None) -> Delta | None:
        """What a match, or else the next step, would change. Nothing is changed."""
        parts = self._parts
        outcome = parts.scheduler.upcoming() if match is None else parts.finders.refreshed(match)
        return None if outcome is None else outcome.delta

    def step(self) -> Step | None:
        """Apply the next rewrite, or record the next error. None means that nothing is left."""
        found = self._parts.scheduler.next_turn()
        return found and self._parts.stepper.take(*found)

    def apply(self, match: Outcome) -> Step:
        """Apply one match, in or out of turn."""
        outcome = self._parts.finders.refreshed(match)
        if outcome.verdict not in ACTIONABLE:
            raise UsageError(f"{match.pass_name} does not match there: {outcome.reason}")
        return self._parts.stepper.take_by_hand(outcome)

    def skip(self, match: Outcome) -> Step:
        """Leave a match alone from now on. Like any step, this can be undone."""
        return self._parts.stepper.take_by_hand(self._parts.finders.refreshed(match), skip=True)

    def run(
        self, pass_name: str | None = None, *, keep_going: bool = False, break_first: bool = False
    ) -> list[Step]:
        """Take all the steps that are left, or those of one pass.

        The first is taken in spite of any breakpoint, so that `while debugger.run()` gets to the
        end. With `break_first` it stops there too, and the next call goes on.
        """
        scheduler = self._parts.scheduler
        return list(scheduler.running(pass_name, keep_going=keep_going, break_first=break_first))

    def run_up_to(self, pass_name: str) -> None:
        """Go on, past errors, until it is a pass's turn in this round."""
        self._parts.scheduler.run_up_to(pass_name)

    def undo(self) -> Step | None:
        return self._parts.stepper.undo()

    def redo(self) -> Step | None:
        return self._parts.stepper.redo()

    def jump(self, position: int | Step) -> None:
        """Go to the point after this many steps. Later ones can still be redone."""
        self._parts.stepper.jump(self._parts.history.number_of(position))

    def reset(self) -> None:
        self.jump(0)

    def changes_between(self, start: int | Step, end: int | Step) -> Delta:
        """What turns the graph after `start` steps into that after `end`. Nothing is changed."""
        history = self._parts.history
        return history.changes_between(history.number_of(start), history.number_of(end))

    def faults(self) -> list[Fault]:
        return find_faults(self.graph)

    def node(self, node: str | int) -> Node:
        """Find a node, even if a step has removed it."""
        if isinstance(node, int) and node in self.graph:
            return self.graph[node]
        gone = removed_nodes(self.steps)
        if isinstance(node, str):
            return find_node(node, self.graph, reversed(gone.values()))
        if node not in gone:
            raise UsageError(f"no node has the id {node}")
        return gone[node]

    def search(self, text: str, *, gone: bool = False) -> list[Node]:
        """Find nodes by name, op, tensor or module, or with `gone` the removed ones."""
        return search_nodes(text, removed_nodes(self.steps).values() if gone else self.graph)

    def modules(self, node: str | int) -> tuple[Module, ...]:
        """The modules that a node lies in, the outermost first."""
        return modules_of(self.node(node)) or ()

    def model_line(self, node: str | int) -> Frame | None:
        """The line of the model's own code that made a node, if the file says."""
        return source_of(self.node(node))

    def model_stack(self, node: str | int) -> tuple[Frame, ...]:
        """All the calls that led to a node, the outermost first."""
        return stack_of(self.node(node))

    def lineage(self, node: str | int) -> Lineage:
        """The steps that made, changed and removed a node, and the nodes that it came from."""
        return lineage(self.graph, self.steps, self.node(node).id)

    def explain(self, pass_name: str, node: str | int) -> Explanation:
        """Why a pass does or does not fire, given any node of the would-be match."""
        if (attempts := self._parts.attempts_of(pass_name)) is not None:
            return why_recorded(pass_name, attempts, self._parts.history.steps, self.node(node))
        return why(self._parts.finders, self.steps, pass_name, self.node(node))

    def near_misses(self, pass_name: str, limit: int = 20) -> list[Explanation]:
        """The places where most of a pass's pattern fits, nearest first.

        For a recorded pass they are its failed attempts, from the whole of the program's run.
        """
        if (attempts := self._parts.attempts_of(pass_name)) is not None:
            nearest = [each for group in grouped(attempts) for each in group.attempts]
            return list(map(explanation_of, nearest[:limit]))
        finders = self._parts.finders
        if finders.obstacle(pass_name):
            return []
        return near_misses(self.pipeline[pass_name], finders[pass_name], finders.space, limit)

    def across_blocks(self, pass_name: str, limit: int = 20) -> AcrossBlocks:
        """A pass's outcome in each repeated block, and why the first `limit` odd places differ."""
        from passlens.core.blocks.contrast import across_blocks

        return across_blocks(self._parts, pass_name, limit)

    def inferring(self) -> Iterator[tuple[Node, Inferred]]:
        """Each input and operation with what is inferred about it, in the order of inference."""
        for node in inference_order(self.graph):
            yield self.graph[node], self._parts.facts.of_node(node)

    @property
    def edit(self) -> Editor[Step]:
        """Edits by hand, such as `edit.bypass(node)`. Each is a step."""
        return Editor(self._parts.finders.space, self.node, self._parts.stepper.take_by_hand)

    def occurrences(self, nodes: Iterable[str | int], *, exact: bool = False) -> list[Outcome]:
        """The other places with these ops, wired alike. `exact` compares their settings too."""
        return occurrences(self._parts.finders.space, self._motif(nodes, exact))

    def rule_from(self, nodes: Iterable[str | int], *, exact: bool = False) -> str:
        """The Python of a rule whose pattern is these nodes."""
        return motif_python(self._motif(nodes, exact))

    def find(self, text: str, *, refused: bool = False) -> list[Outcome]:
        """Where a pattern such as "Div(x, Sqrt(y))", or a rule, matches. It adds no pass.

        `refused` lists too where a condition fails or the replacement does not fit.
        """
        return rewrites.find(self._parts.finders.space, text, refused)

    @property
    def rewrites(self) -> dict[str, str]:
        """The text of each rule that was given as text, by the name of its pass."""
        return {name: each.text for name, each in rewrites.text_rules(self.pipeline).items()}

    def add_rewrite(self, text: str, replacing: str | None = None) -> str:
        """Make a pass of a rule such as "Mul(x, 1) => x", switch it on, and return its name."""
        return rewrites.add_rewrite(self._parts.finders, text, replacing)

    def remove_rewrite(self, name: str) -> None:
        """Its steps stay in the history."""
        rewrites.remove_rewrite(self._parts.finders, name)

    def rewrite_as_python(self, text: str) -> str:
        """The source of a file of rules that does the same."""
        from passlens.core.rule_text.python import python_source

        return python_source(rewrites.compile_rewrite(text, self.graph))

    def pattern_from(self, nodes: Iterable[str | int], *, exact: bool = False) -> str:
        """These nodes as a pattern for `find`, or for a rule as text. Not all can be said so."""
        return pattern_text(self._parts.finders.space, self._motif(nodes, exact))

    def set_layout(self, layout: str) -> Step:
        """Say whether the graph is NCHW or NHWC. This is a step, so it can be undone."""
        if not (delta := layout_delta(self.graph, layout)):
            raise UsageError(f"the layout is {self.graph.info.layout} already")
        outcome = Outcome("set-layout", Verdict.MATCHES, -1, delta=delta)
        return self._parts.stepper.take_by_hand(outcome)

    def check(self, change: int | Step | Outcome) -> Check:
        """Run the region of a step or of a match, before and after, and compare."""
        checks = self._parts.verification
        return checks.verifier.check(*checks.point_of(change))

    def check_whole(self) -> Check:
        """Compare the model's outputs as it stands with those of the original."""
        history = self._parts.history
        return self._parts.verification.verifier.whole(history.steps, history.position)

    def bisect(self, progress: Callable[[int], None] = lambda done: None) -> Bisection:
        """Run what is left, past errors, and find the first step that changes the results."""
        from passlens.core.debugger.bisecting import bisect

        verifier = self._parts.verification.verifier
        while self.run(keep_going=True) and self.stopped.startswith("a breakpoint"):
            pass
        return bisect(verifier, self.steps, progress)

    def reproduce(self, change: int | Step | Outcome, folder: str | Path) -> list[Path]:
        """Write a step's region, before and after, as tiny models with their inputs."""
        checks = self._parts.verification
        return checks.verifier.reproduce(*checks.point_of(change), Path(folder))

    def close(self) -> None:
        """Stop the engine and drop the recorded tensors. A later check starts afresh."""
        self._parts.verification.close()

    def tensor(self, node: str | int, port: int = 0) -> Data:
        """What a node gives on the inputs that checks use."""
        from passlens.core.verify.engines import Failure

        found = self.node(node)
        if found.id not in self.graph or not 0 <= port < len(found.outputs):
            raise UsageError(f"{found.label} has no output {port} in the graph as it stands")
        value, history = Value(found.id, port), self._parts.history
        verifier = self._parts.verification.verifier
        first = verifier.tensor(history.steps, history.position, value)[0]
        if isinstance(first, Failure):
            raise UsageError(f"{found.label} cannot be computed: {first.message}")
        return deepcopy(first)  # checks go on using the recorded one

    def set_feeds(
        self,
        feeds: str | Path | Mapping[str, Array] | None = None,
        dims: Mapping[str, int] | None = None,
    ) -> None:
        """Give checks real inputs, from an .npz file or by name, and sizes for symbols."""
        from passlens.core.verify.samples import Settings

        checks, settings = self._parts.verification, Settings.of(self.graph, feeds, dims or {})
        checks.settings = replace(settings, tolerance=checks.tolerance)
        self.close()
        if isinstance(feeds, str | Path):
            self._parts.files_read.append(InputFile(Path(feeds).absolute(), Role.FEEDS))

    def set_tolerance(self, rtol: float | None = None, atol: float | None = None) -> None:
        """Judge floats as `numpy.allclose` does. With neither, checks allow only for rounding."""
        self._parts.verification.set_tolerance(Tolerance.of(rtol, atol))

    def reload(self) -> Reload:
        """Load the files of rules again and replay to the same place. A failure changes nothing."""
        return reload_rules(self._parts)

    def save(self, path: str | Path, *, overwrite_input: bool = False) -> list[str]:
        """Write the graph as it stands.

        Returns notes: first on nodes that edits by hand have left unable to run, and then on
        anything that had to be spelled out.
        """
        path = Path(path)
        self._check(Output.model("saving", self.graph, path), overwrite_input)
        broken = [fault.message for fault in self._parts.broken_edits.faults()]
        return [*broken, *write_model(self.graph, path, self._parts.facts_if_edited)]

    def save_trace(
        self, path: str | Path, *, embed: bool | None = None, overwrite_input: bool = False
    ) -> list[str]:
        """Write the whole history. A large model is only referred to, unless `embed` says."""
        from passlens.core.trace.saving import save_trace

        self._check(Output.trace("saving", Path(path)), overwrite_input)
        return save_trace(self._parts, Path(path), embed)

    def note(self, step: int | Step, text: str, *, title: str | None = None) -> None:
        """Write on a step, or with 0 on the start. No text removes the note."""
        history, record = self._parts.history, self._parts.record
        history.require_point(step := history.number_of(step))
        if title is not None and step:
            raise UsageError("only the note on the start, step 0, has a title")
        record.notes.put(history.steps[step - 1] if step else None, text.strip() or None)
        record.title = record.title if title is None else title.strip()

    @property
    def notes(self) -> dict[int, str]:
        """By the number of the step, whether or not it is in force."""
        notes = self._parts.record.notes
        found = enumerate(map(notes.get, [None, *self._parts.history.steps])) if notes else ()
        return {number: text for number, text in found if text}

    def set_exercise(
        self,
        task: str,
        *,
        fire: NamedPlaces,
        spare: NamedPlaces = (),
        start: str = "",
        without: str | Iterable[str] = (),
        most_nodes: int | None = None,
    ) -> None:
        """Ask for a rule that fires at some nodes, spares others and keeps the results.

        Give the nodes by name, or as a dict from name to hint. `start` is the student's first text.
        The result must be `without` these ops, and have at most `most_nodes` operations.
        """
        graph, ops = (
            self._parts.starting_graph(),
            [without] if isinstance(without, str) else without,
        )
        find = partial(find_node, present=graph, gone=())
        exercise = Exercise(
            task, places_of(fire, find), places_of(spare, find), start, tuple(ops), most_nodes
        )
        exercise.validate(graph)
        self._parts.record.exercise = exercise

    def grade(
        self, rewrites: str | Sequence[str] = (), *, rules: RuleSource | Sequence[RuleSource] = ()
    ) -> Grade:
        """Judge an answer to the exercise, as text or as `load` takes rules. Nothing is changed."""
        from passlens.core.exercises.grading import grade

        texts = [rewrites] if isinstance(rewrites, str) else rewrites
        return grade(self, texts, rules if isinstance(rules, list | tuple) else [rules])  # type: ignore[list-item]

    def to_onnx(self) -> ModelProto:
        """The graph as it stands, with its weights inside."""
        from passlens.core.dialects.onnx.files import to_proto

        if self.graph.info.format is not Dialect.ONNX:
            raise UsageError(f"this model is {self.graph.info.format}, not ONNX")
        return to_proto(self.graph, self._parts.facts_if_edited)

    def report(self) -> dict[str, Any]:
        """The op counts and the steps, as plain data for JSON."""
        parts = self._parts
        listed = (s for s in parts.history.with_refusals() if s.status is not Status.SKIPPED)
        steps = [step.as_json(parts.verification.computed(step)) for step in listed]
        return {"ops_before": parts.ops_before, "ops_after": self.graph.op_counts(), "steps": steps}

    def _check(self, output: Output, overwrite: bool) -> None:
        inputs = self._parts.files_read
        check_outputs([output], inputs, overwrite=overwrite, leave="overwrite_input=True")

    def _motif(self, nodes: Iterable[str | int], exact: bool) -> Motif:
        found = [self.node(node) for node in ([nodes] if isinstance(nodes, str) else nodes)]
        if gone := [node.label for node in found if node.id not in self.graph]:
            raise UsageError(f"{gone[0]} is no longer in the graph")
        return motif_of(self.graph, found, exact)


def internals(debugger: Debugger) -> Internals:
    return debugger._parts


def fork(debugger: Debugger) -> Debugger:
    """An independent debugger at the same point, which shares the nodes and their weights."""
    twin = copy(debugger)
    twin._parts = debugger._parts.fork()
    return twin

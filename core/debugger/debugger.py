"""The one object that the page, the commands and Python all drive."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.debugger.checking import Checking
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.hindsight import with_hindsight
from passlens.core.debugger.history import Status, Step
from passlens.core.debugger.interface import layout_delta
from passlens.core.debugger.lineage import Lineage, lineage, removed_nodes
from passlens.core.debugger.lookup import find_node, search_nodes
from passlens.core.debugger.outputs import (
    InputFile,
    Output,
    Role,
    check_outputs,
    is_among,
    model_files,
)
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.record import Source
from passlens.core.debugger.reloading import Reload, reload_rules
from passlens.core.editing.editor import Editor
from passlens.core.editing.motif import Motif, motif_of, occurrences
from passlens.core.editing.rule_text import rule_text
from passlens.core.errors import UsageError
from passlens.core.formats import write_model
from passlens.core.graph import (
    Array,
    Dialect,
    Fault,
    Graph,
    Kind,
    Node,
    Value,
    find_faults,
    topological,
)
from passlens.core.ops.inference import Inferred
from passlens.core.rewrite.explain import Explanation, explain, near_misses
from passlens.core.rewrite.outcome import Outcome, Verdict

if TYPE_CHECKING:
    from onnx import ModelProto

    from passlens.core.verify.engines import Data


class Debugger(Checking):
    """A graph, a pipeline and a history. It is not safe to call from two threads at once.

    Where a method takes a node, that is its name, the name of its tensor, or its id.
    """

    def __init__(
        self,
        graph: Graph,
        pipeline: Pipeline | None = None,
        path: Path | None = None,
        extensions: Extensions | None = None,
    ) -> None:
        super().__init__(
            graph, pipeline or Pipeline.build(), extensions or Extensions(), Source.of(path)
        )
        self.path = path
        self.files_read = model_files(path, graph)
        """What no output may replace unasked."""
        self.files_read += [InputFile(file, Role.RULES) for file in self.extensions.files_run]
        self._ops_before = graph.op_counts()
        self._changed_on_loading = graph.revision > 0

    def fork(self) -> Debugger:
        """An independent debugger at the same point, which shares the nodes and their weights."""
        twin = Debugger(self.graph.fork(), self.pipeline, self.path, self.extensions)
        twin.history, twin.breakpoints = self.history.fork(), deepcopy(self.breakpoints)
        twin.record, twin.files_read = self.record.fork(), list(self.files_read)
        twin._recording, twin._recorded_with = self._recording, self._recorded_with
        twin.settings, twin.engines = self.settings, self.engines
        twin._ops_before, twin._changed_on_loading = self._ops_before, self._changed_on_loading
        for step in self.history.steps:
            twin.record.checks.put(step, self.known_check(step))
        return twin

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
        """The nodes whose name, op or tensor holds the text, or with `gone` the removed ones."""
        return search_nodes(text, removed_nodes(self.steps).values() if gone else self.graph)

    def lineage(self, node: str | int) -> Lineage:
        """The steps that made, changed and removed a node, and the nodes that it came from."""
        return lineage(self.graph, self.steps, self.node(node).id)

    def explain(self, pass_name: str, node: str | int) -> Explanation:
        """Why a pass does or does not fire, given any node of the would-be match."""
        each, found = self.pipeline[pass_name], self.node(node)

        def ask(at: int) -> Explanation:
            if obstacle := self.obstacle(pass_name):
                return Explanation(pass_name, Verdict.SKIPPED, obstacle, (at,), (found.label,))
            return explain(each, self._finder(pass_name), self._space, at)

        if found.id in self.graph:
            now = ask(found.id)
        elif obstacle := self.obstacle(pass_name):
            return Explanation(pass_name, Verdict.SKIPPED, obstacle, names=(found.label,))
        else:
            number = self.lineage(found.id).removed_by or 0
            reason = f"{self.steps[number - 1].pass_name} removed {found.label} in step {number}"
            now = Explanation(
                pass_name, Verdict.NO_MATCH, reason, names=(found.label,), step=number
            )
        if now.verdict in (Verdict.NO_MATCH, Verdict.REFUSED):
            return with_hindsight(now, found.id, self.steps, self._space, ask)
        if now.verdict is Verdict.MATCHES and pass_name not in self.pipeline.on:
            return replace(now, reason=f"{now.reason}, but the pass is switched off")
        return now

    def near_misses(self, pass_name: str, limit: int = 20) -> list[Explanation]:
        """The places where most of a pass's pattern fits, nearest first."""
        if self.obstacle(pass_name):
            return []
        return near_misses(self.pipeline[pass_name], self._finder(pass_name), self._space, limit)

    def inferring(self) -> Iterator[tuple[Node, Inferred]]:
        """Each input and operation with what is inferred about it, in the order of inference."""
        for node in self.inference_order():
            yield self.graph[node], self.facts.of_node(node)

    def inference_order(self) -> list[int]:
        """The ids of the inputs and operations, each after those that it reads."""
        graph = self.graph
        return [node for node in topological(graph) if graph[node].kind in (Kind.INPUT, Kind.OP)]

    @property
    def edit(self) -> Editor[Step]:
        """Edits by hand, such as `edit.bypass(node)`. Each is a step."""
        return Editor(self._space, self.node, lambda o: self._take(o, self.cursor, manual=True))

    def occurrences(self, nodes: Iterable[str | int], *, exact: bool = False) -> list[Outcome]:
        """The other places with these ops, wired alike. `exact` compares their settings too."""
        return occurrences(self._space, self._motif(nodes, exact))

    def rule_from(self, nodes: Iterable[str | int], *, exact: bool = False) -> str:
        """The Python of a rule whose pattern is these nodes."""
        return rule_text(self._motif(nodes, exact))

    def set_layout(self, layout: str) -> Step:
        """Say whether the graph is NCHW or NHWC. This is a step, so it can be undone."""
        if not (delta := layout_delta(self.graph, layout)):
            raise UsageError(f"the layout is {self.graph.info.layout} already")
        outcome = Outcome("set-layout", Verdict.MATCHES, -1, delta=delta)
        return self._take(outcome, self.cursor, manual=True)

    def tensor(self, node: str | int, port: int = 0) -> Data:
        """What a node gives on the inputs that checks use."""
        from passlens.core.verify.engines import Failure

        found = self.node(node)
        if found.id not in self.graph or not 0 <= port < len(found.outputs):
            raise UsageError(f"{found.label} has no output {port} in the graph as it stands")
        value = Value(found.id, port)
        first = self.verifier.tensor(self.history.steps, self.history.position, value)[0]
        if isinstance(first, Failure):
            raise UsageError(f"{found.label} cannot be computed: {first.message}")
        return deepcopy(first)  # checks go on using the recorded one

    def set_feeds(
        self,
        feeds: str | Path | Mapping[str, Array] | None = None,
        dims: Mapping[str, int] | None = None,
    ) -> None:
        """Give checks real inputs, from an .npz file or by name, and sizes for symbols."""
        super().set_feeds(feeds, dims)
        if isinstance(feeds, str | Path):
            self.files_read.append(InputFile(Path(feeds).absolute(), Role.FEEDS))

    def reload(self) -> Reload:
        """Load the files of rules again and replay to the same place. A failure changes nothing."""
        before = list(self.history.steps)
        changes = reload_rules(self)
        self.record.notes.hand_on(before, self.history.steps)
        self.close()  # kernels and tolerances may have changed
        return changes

    def save(self, path: str | Path, *, overwrite_input: bool = False) -> list[str]:
        """Write the graph as it stands. Returns notes on anything that had to be spelled out."""
        path = Path(path)
        self._check(Output.model("saving", self.graph, path), overwrite_input)
        return write_model(self.graph, path, self.facts if self._edited else None)

    def save_trace(
        self, path: str | Path, *, embed: bool | None = None, overwrite_input: bool = False
    ) -> list[str]:
        """Write the whole history. A large model is only referred to, unless `embed` says."""
        from passlens.core.debugger.trace.saving import save_trace

        self._check(Output.trace("saving", Path(path)), overwrite_input)
        return save_trace(self, Path(path), embed)

    def note(self, step: int, text: str, *, title: str | None = None) -> None:
        """Write on a step, by number, or with 0 on the start. No text removes the note."""
        self._require_point(step)
        if title is not None and step:
            raise UsageError("only the note on the start, step 0, has a title")
        self.record.notes.put(self.history.steps[step - 1] if step else None, text.strip() or None)
        self.record.title = self.record.title if title is None else title.strip()

    @property
    def notes(self) -> dict[int, str]:
        """By the number of the step, whether or not it is in force."""
        notes = self.record.notes
        found = enumerate(map(notes.get, [None, *self.history.steps])) if notes else ()
        return {number: text for number, text in found if text}

    def to_onnx(self) -> ModelProto:
        """The graph as it stands, with its weights inside."""
        from passlens.core.formats.onnx import to_proto

        if self.graph.info.format is not Dialect.ONNX:
            raise UsageError(f"this model is {self.graph.info.format}, not ONNX")
        return to_proto(self.graph, self.facts if self._edited else None)

    def is_input(self, path: Path) -> bool:
        return is_among(path, self.files_read)

    def report(self) -> dict[str, Any]:
        """The op counts and the steps, as plain data for JSON."""
        listed = (
            step for step in self.history.with_refusals() if step.status is not Status.SKIPPED
        )
        steps = [
            step.as_json(self._verifier.known(step) if self._verifier else None) for step in listed
        ]
        return {"ops_before": self._ops_before, "ops_after": self.graph.op_counts(), "steps": steps}

    @property
    def op_count_at_start(self) -> int:
        """Before the first step, which may be one that a trace brought."""
        return sum(self._ops_before.values())

    @property
    def _edited(self) -> bool:
        return self._changed_on_loading or self.history.position > 0

    def _check(self, output: Output, overwrite: bool) -> None:
        check_outputs([output], self.files_read, overwrite=overwrite, leave="overwrite_input=True")

    def _motif(self, nodes: Iterable[str | int], exact: bool) -> Motif:
        found = [self.node(node) for node in ([nodes] if isinstance(nodes, str) else nodes)]
        if gone := [node.label for node in found if node.id not in self.graph]:
            raise UsageError(f"{gone[0]} is no longer in the graph")
        return motif_of(self.graph, found, exact)

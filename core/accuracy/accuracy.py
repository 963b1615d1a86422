"""`Accuracy`: a quantised or float16 model, held beside its original."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from passlens.core.accuracy.across.ends import inputs_across
from passlens.core.accuracy.across.pairing import pair_across
from passlens.core.accuracy.batches import Batches, Feeds
from passlens.core.accuracy.cure import Cure, chosen, cure_of
from passlens.core.accuracy.findings import OutputNoise
from passlens.core.accuracy.histograms import histograms
from passlens.core.accuracy.measure import Progress, measure
from passlens.core.accuracy.pairing import Pairing, pair, paired_inputs
from passlens.core.accuracy.precision import Precision
from passlens.core.accuracy.report import Histograms, NodeAccuracy, OutputAccuracy, Report
from passlens.core.accuracy.running import Runner
from passlens.core.accuracy.search import TRIALS, Search, check_search
from passlens.core.accuracy.trials import Trials
from passlens.core.debugger import Debugger, internals, load
from passlens.core.debugger.history import KEEP_IN_FLOAT, Step
from passlens.core.debugger.interface import shape_delta, with_stated_shapes
from passlens.core.debugger.loading import read_source
from passlens.core.debugger.lookup import find_node
from passlens.core.debugger.outputs import InputFile, Role, model_files
from passlens.core.dialects import definition_of
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Node
from passlens.core.verify.engines import Engines
from passlens.core.verify.evaluation import Evaluator

if TYPE_CHECKING:
    from passlens.core.debugger.loading import ModelSource


class Accuracy:
    """`debugger` holds the changed model, and `before` the original, whose names are used.

    It measures when first asked, and again after the debugger has taken or undone a step.
    """

    def __init__(self, before: Graph, debugger: Debugger, batches: Batches) -> None:
        self.before, self.debugger, self.batches = before, debugger, batches
        self._engines: Engines | None = None
        self._paired: tuple[int, Pairing] | None = None
        self._measured: tuple[Pairing, Report] | None = None
        self._tried: Trials | None = None
        internals(debugger).original = before, batches

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def pairing(self) -> Pairing:
        """Of the graph as it stands. It holds a copy, which later steps leave alone."""
        graph = self.debugger.graph
        if self._paired is None or self._paired[0] != graph.revision:
            self._paired = graph.revision, self.pair(graph.fork())
        return self._paired[1]

    @property
    def is_across_formats(self) -> bool:
        return self.before.info.format is not self.debugger.graph.info.format

    def pair(self, graph: Graph, progress: Callable[[float], None] = lambda share: None) -> Pairing:
        """With a copy of the debugger's graph. Across formats, that runs both models."""
        if self.is_across_formats:
            return pair_across(self.before, graph, self.batches, self.runner, progress)
        return pair(self.before, graph)

    @property
    def runner(self) -> Runner:
        """Its engine starts in the background."""
        parts = internals(self.debugger)
        if self._engines is None:
            self._engines = parts.verification.engines or Engines(python=parts.verification.python)
            self._engines.warm_up(self.before.info.format)
        return Runner(Evaluator(self._engines, parts.finders.extensions.kernels))

    @property
    def report(self) -> Report:
        return self.measure()

    @property
    def nodes(self) -> tuple[NodeAccuracy, ...]:
        return self.report.nodes

    @property
    def worst(self) -> str | None:
        """The node that adds the most noise by itself."""
        worst = self.report.worst
        return worst.name if worst else None

    @property
    def first_overflow(self) -> str | None:
        first = self.report.first_overflow
        return first.name if first else None

    def as_json(self) -> dict[str, Any]:
        return self.report.as_json()

    def measure(
        self, progress: Progress = lambda done, total: None, pairing: Pairing | None = None
    ) -> Report:
        """`progress` may raise to call it off. Given a `pairing`, it does not read the debugger's
        graph, so another thread may go on stepping.
        """
        if pairing is None and self._paired is None:
            self.runner  # noqa: B018 (the engine loads while the nodes are paired)
        pairing = pairing or self.pairing
        if self._measured is None or self._measured[0] is not pairing:
            self._measured = pairing, measure(pairing, self.batches, self.runner, progress)
        return self._measured[1]

    def measure_outputs(self, pairing: Pairing | None = None) -> tuple[OutputAccuracy, ...]:
        """The outputs' ratios alone, which is quicker than a report."""
        pairing = pairing or self.pairing
        noise = OutputNoise(pairing.outputs)
        for exact, found in self.runner.both(pairing, [*pairing.outputs.values()], self.batches):
            noise.add(exact, found)
        return noise.result()

    def original(self, node: str | int) -> Node:
        """A node of the original, by its name, its tensor's name or its id."""
        if isinstance(node, str):
            return find_node(node, self.before, ())
        if node not in self.before:
            raise UsageError(f"the original has no node with the id {node}")
        return self.before[node]

    def node(self, node: str | int) -> NodeAccuracy:
        found = self.original(node)
        for each in self.nodes:
            if each.id == found.id:
                return each
        raise UsageError(f"{found.label} has no counterpart")

    def histograms(
        self, node: str | int, bins: int = 64, pairing: Pairing | None = None
    ) -> Histograms:
        """Of a node's result in both models, with the range of its quantiser."""
        pairing, found = pairing or self.pairing, self.original(node)
        counterpart = pairing.of_op.get(found.id)
        if counterpart is None or not counterpart.results:
            raise UsageError(f"{found.label} has no counterpart")
        shown = min(counterpart.results, key=lambda each: each.encoding is None)
        return histograms(pairing, shown, self.batches, self.runner, bins)

    @property
    def kept(self) -> tuple[str, ...]:
        """The ops that the steps in force keep in float."""
        return tuple(node.label for node in self.kept_nodes())

    @property
    def nodes_to_exclude(self) -> list[str]:
        """`kept`, for onnxruntime's quantiser, which cannot be told of a node without a name."""
        return self.quantiser_names(self.kept_nodes())

    def quantiser_names(self, kept: Iterable[Node]) -> list[str]:
        """Their names, and any other that the quantiser gave them."""
        alias = definition_of(self.before.info.format).quantisation.quantiser_alias
        gone = [node.name for step in self.debugger.steps for node in step.delta.removed]
        named = [node for node in kept if node.name]
        aliases = filter(None, map(alias, named))
        used = (each for each in aliases if any(name.startswith(each) for name in gone))
        return [*(node.name for node in named), *used]

    def check_curable(self) -> None:
        """Raises UsageError if no node of the original could go into the other model."""
        if self.is_across_formats:
            raise UsageError(
                "keeping in float does not apply across formats: give two models of one format"
            )

    def can_keep(self, node: str | int, pairing: Pairing | None = None) -> bool:
        """Whether a node of the original is quantised, or has a conversion that could go."""
        if self.is_across_formats:
            return False
        pairing = pairing or self.pairing
        counterpart = pairing.of_op.get(self.original(node).id)
        return counterpart is not None and self._trials(pairing).precision.can_keep(counterpart)

    def keep(self, nodes: str | int | Iterable[str | int], *, with_readers: bool = False) -> Cure:
        """Put nodes or scopes of the original back, as one step.

        `with_readers` also keeps the quantised ops for which their results would be rounded.
        """
        self.apply(cure := self.try_keeping(nodes, with_readers=with_readers))
        return cure

    def try_keeping(
        self,
        nodes: str | int | Iterable[str | int],
        *,
        with_readers: bool = False,
        pairing: Pairing | None = None,
    ) -> Cure:
        """What `keep` would give. It takes no step."""
        self.check_curable()
        trials = self._trials(pairing or self.pairing)
        names = [nodes] if isinstance(nodes, str | int) else nodes
        return cure_of(trials, chosen(trials.precision, names, with_readers))

    def search(
        self,
        target_db: float,
        *,
        most: int | None = None,
        trials: int = TRIALS,
        progress: Progress = lambda done, total: None,
        pairing: Pairing | None = None,
    ) -> Cure:
        """Find a few ops to keep, `most` at most, so that every output reaches the target.

        It takes no step. `progress` is told how many of the `trials` are done, and may raise.
        """
        self.check_curable()
        check_search(target_db, most, trials)
        pairing = pairing or self.pairing
        search = Search(self._trials(pairing), target_db, most, trials, progress)
        return search.run(self.measure(lambda done, total: progress(0, trials), pairing))

    def apply(self, cure: Cure) -> Step | None:
        """Take the step of a cure, if it keeps anything."""
        if cure.revision != self.debugger.graph.revision:
            raise UsageError("the model has changed since this cure was tried; try it again")
        stepper = internals(self.debugger).stepper
        return None if cure.change is None else stepper.take_by_hand(cure.change)

    def _trials(self, pairing: Pairing) -> Trials:
        if self._tried is None or self._tried.precision.pairing is not pairing:
            self._tried = Trials(Precision(pairing, self._restored()), self.batches, self.runner)
        return self._tried

    def _restored(self) -> set[int]:
        """Steps that were undone do no harm, since an id is never used again."""
        steps = list(internals(self.debugger).history.steps)
        cures = (step for step in steps if step.pass_name == KEEP_IN_FLOAT)
        return {node.id for step in cures for node in step.delta.added}

    def kept_nodes(self, pairing: Pairing | None = None) -> list[Node]:
        restored, pairing = self._restored(), pairing or self.pairing
        kept = (each for each in pairing.counterparts if each.head in restored)
        return [self.before[op] for each in kept for op in each.ops]

    def close(self) -> None:
        """Stop the engines. A later measurement starts them again."""
        engines, self._engines, self._tried = self._engines, None, None
        if engines is not None:
            engines.close()
        self.debugger.close()


def accuracy(
    before: ModelSource,
    after: ModelSource,
    *,
    feeds: Feeds = None,
    outputs: Sequence[str] = (),
    inputs: Mapping[str, str | Sequence[int | str]] | None = None,
    dims: Mapping[str, int] | None = None,
    python: str | Path | None = None,
) -> Accuracy:
    """Compare a quantised, float16 or converted model with its original, node by node.

    `feeds` is an .npz file, a folder of them, arrays by name, or a list of such batches.
    """
    original = read_source(before, outputs)
    for name, shape in (inputs or {}).items():
        original.apply(with_stated_shapes(original, shape_delta(original, name, shape)))
    debugger = load(after, passes=(), outputs=outputs, inputs=inputs, python=python)
    is_across = original.info.format is not debugger.graph.info.format
    (inputs_across if is_across else paired_inputs)(original, debugger.graph)
    batches = Batches(original, feeds, dims or {})
    path = Path(before) if isinstance(before, str | PathLike) else None
    files_read = internals(debugger).files_read
    files_read += model_files(path, original, other=True)
    files_read += (InputFile(file.absolute(), Role.FEEDS) for file in batches.files)
    return Accuracy(original, debugger, batches)

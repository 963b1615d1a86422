"""`Accuracy`: a quantised or float16 model, held beside its original."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from passlens.core.accuracy.batches import Batches, Feeds
from passlens.core.accuracy.findings import OutputNoise
from passlens.core.accuracy.histograms import histograms
from passlens.core.accuracy.measure import Progress, measure
from passlens.core.accuracy.pairing import Pairing, pair, paired_inputs
from passlens.core.accuracy.report import Histograms, NodeAccuracy, OutputAccuracy, Report
from passlens.core.accuracy.running import Runner
from passlens.core.debugger import Debugger, internals, load
from passlens.core.debugger.interface import shape_delta, with_stated_shapes
from passlens.core.debugger.loading import read_source
from passlens.core.debugger.lookup import find_node
from passlens.core.debugger.outputs import InputFile, Role, model_files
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def pairing(self) -> Pairing:
        """Of the graph as it stands. It holds a copy, which later steps leave alone."""
        graph = self.debugger.graph
        if self._paired is None or self._paired[0] != graph.revision:
            self._paired = graph.revision, pair(self.before, graph.fork())
        return self._paired[1]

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

    def close(self) -> None:
        """Stop the engines. A later measurement starts them again."""
        engines, self._engines = self._engines, None
        if engines is not None:
            engines.close()
        self.debugger.close()


def accuracy(
    before: ModelSource,
    after: ModelSource,
    *,
    feeds: Feeds = None,
    outputs: Sequence[str] = (),
    inputs: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    python: str | Path | None = None,
) -> Accuracy:
    """Compare a quantised or float16 model with its original, node by node.

    `feeds` is an .npz file, a folder of them, arrays by name, or a list of such batches.
    """
    original = read_source(before, outputs)
    for name, shape in (inputs or {}).items():
        original.apply(with_stated_shapes(original, shape_delta(original, name, shape)))
    debugger = load(after, passes=(), outputs=outputs, inputs=inputs, python=python)
    paired_inputs(original, debugger.graph)
    batches = Batches(original, feeds, dims or {})
    path = Path(before) if isinstance(before, str | PathLike) else None
    files_read = internals(debugger).files_read
    files_read += model_files(path, original, other=True)
    files_read += (InputFile(file.absolute(), Role.FEEDS) for file in batches.files)
    return Accuracy(original, debugger, batches)

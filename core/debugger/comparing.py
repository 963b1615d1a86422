"""What differs between two models, in their nodes and in their results."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.debugger.debugger import Debugger
from passlens.core.debugger.history import Step
from passlens.core.debugger.loading import ModelSource, load
from passlens.core.diff import Summary, summarise
from passlens.core.diff.replay import Replay
from passlens.core.graph import Array, Node
from passlens.core.graph.weights import WeightChange

if TYPE_CHECKING:
    from passlens.core.debugger.bisecting import Bisection


@dataclass(frozen=True)
class Comparison:
    """Nodes by name. `first_difference` and `bisection` are None unless results were compared."""

    removed: tuple[str, ...]
    added: tuple[str, ...]
    changed: tuple[str, ...]
    notes: tuple[str, ...]
    nodes: Summary = field(repr=False, compare=False)
    first_difference: str | None = None
    bisection: Bisection | None = None
    weights: tuple[WeightChange, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.removed or self.added or self.changed or self.notes)

    def as_json(self) -> dict[str, Any]:
        return {
            "removed": list(self.removed),
            "added": list(self.added),
            "changed": list(self.changed),
            "first_difference": self.first_difference,
            "notes": list(self.notes),
            "check": self.bisection and self.bisection.check.verdict,
            "reason": self.bisection and self.bisection.check.reason,
            "weights": [each.as_json() for each in self.weights],
        }


def diff(
    before: ModelSource,
    after: ModelSource,
    *,
    verify: bool = False,
    outputs: Sequence[str] = (),
    inputs: Mapping[str, Sequence[int]] | None = None,
    feeds: str | Path | Mapping[str, Array] | None = None,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    python: str | Path | None = None,
) -> Comparison:
    """Compare two models of one format, and with `verify` their results too."""
    debugger = load(
        before,
        against=after,
        outputs=outputs,
        inputs=inputs,
        feeds=feeds,
        dims=dims,
        rtol=rtol,
        atol=atol,
        python=python,
    )
    try:
        return compare(debugger, verify)
    finally:
        debugger.close()


def compare(
    debugger: Debugger, verify: bool, progress: Callable[[int], None] = lambda done: None
) -> Comparison:
    """`debugger` has been opened against another model, and has taken no step."""
    (target,) = (each.target for each in debugger.pipeline.passes if isinstance(each, Replay))
    summary = summarise(debugger.graph, target)
    removed, added, changed = (
        tuple(node.label for node in nodes)
        for nodes in (summary.removed, summary.added, summary.changed)
    )
    bisection = debugger.bisect(progress) if verify else None
    first = None
    if bisection is not None and bisection.differs and bisection.number is not None:
        step = debugger.steps[bisection.number - 1]
        readers = bisection.check.weight.nodes if bisection.check.weight else ()
        first = readers[0] if readers else _culprit(step, summary.changed, bisection.check.tensor)
        first = bisection.check.overflow or first
    weights = tuple(each.measure() for each in summary.weights)
    return Comparison(removed, added, changed, summary.notes, summary, first, bisection, weights)


def _culprit(step: Step, changed: Sequence[Node], tensor: str) -> str:
    """The step's first changed node, or else the one that gave the tensor that differs."""
    involved = set(step.nodes)
    suspects = [node for node in changed if node.id in involved]
    for node in step.delta.removed:
        if node.id in involved and tensor in map(node.tensor_name, range(len(node.outputs))):
            suspects.append(node)
    return suspects[0].label if suspects else step.names[0]

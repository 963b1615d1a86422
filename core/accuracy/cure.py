"""Keeping ops in float: which ops a name means, and what keeping them does to the outputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from passlens.core.accuracy.batches import Batches
from passlens.core.accuracy.findings import OutputNoise
from passlens.core.accuracy.pairing import Counterpart
from passlens.core.accuracy.precision import Precision
from passlens.core.accuracy.report import OutputAccuracy, db_text
from passlens.core.accuracy.restoring import Restorer
from passlens.core.accuracy.running import Runner, Tensors, inputs_of, stacked
from passlens.core.debugger.history import KEEP_IN_FLOAT
from passlens.core.debugger.lookup import find_node
from passlens.core.dialects.structure import modules_of, scopes_of
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Node
from passlens.core.graph.ends import model_outputs
from passlens.core.rewrite.outcome import Outcome, Verdict

Outputs = tuple[OutputAccuracy, ...]

_BATCHES_AT_ONCE = 16


@dataclass(frozen=True)
class Cure:
    """The ops to keep in float, of all the `quantised` ones, and the outputs with and without.

    `rounded_for` names the quantised ops for which their results are still rounded. A search also
    gives its `target_db`, its number of `trials`, and in `shortfall` why it missed the target.
    """

    kept: tuple[str, ...]
    quantised: int
    was: Outputs
    outputs: Outputs
    rounded_for: tuple[str, ...] = ()
    target_db: float | None = None
    trials: int = 1
    shortfall: str = ""
    change: Outcome | None = field(default=None, repr=False)
    revision: int = field(default=0, repr=False)

    @property
    def db(self) -> float | None:
        """The ratio of the noisiest output."""
        return least_db(self.outputs)

    @property
    def was_db(self) -> float | None:
        return least_db(self.was)

    def __str__(self) -> str:
        if not self.kept:
            return f"with nothing more in float, the outputs are at {db_text(self.db, ' dB')}"
        return (
            f"with {len(self.kept):,} of {self.quantised:,} quantised nodes in float, "
            f"the outputs go from {db_text(self.was_db, ' dB')} to {db_text(self.db, ' dB')}"
        )


def least_db(outputs: Outputs) -> float | None:
    return min((each.db for each in outputs if each.db is not None), default=None)


class Trials:
    """Runs the changed model with some counterparts, given by their leads, in float."""

    def __init__(self, precision: Precision, batches: Batches, runner: Runner) -> None:
        self.precision, self._batches, self._runner = precision, batches, runner
        self._pairing = precision.pairing
        self._restorer = Restorer(precision)
        self._exact: list[Tensors] = []
        self._tried: dict[frozenset[int], Outputs] = {}

    def outputs(self, leads: frozenset[int]) -> Outputs:
        """Raises UsageError if the model would not run."""
        if leads not in self._tried:
            noise = self._measure(self._restorer.restored(leads)[0])
            if leads and (problems := [text for text in noise.problems if text not in self._old]):
                raise UsageError(f"the nodes cannot be kept in float, for then {problems[0]}")
            self._tried[leads] = noise.result()
        return self._tried[leads]

    def cure(self, leads: frozenset[int]) -> Cure:
        precision, before = self.precision, self._pairing.before
        kept = [each for each in self._pairing.counterparts if each.lead in leads]
        readers = {reader.lead for each in kept for reader in precision.rounding_for(each)}
        return Cure(
            tuple(before[op].label for each in kept for op in each.ops),
            precision.count(precision.quantised | leads),
            self.outputs(frozenset()),
            self.outputs(leads),
            tuple(node.label for node in before.in_order(readers - leads)),
            change=self._change(kept) if kept else None,
            revision=self._pairing.after.revision,
        )

    def _change(self, kept: Sequence[Counterpart]) -> Outcome:
        heads = tuple(each.head for each in kept)
        names = tuple(self._pairing.before[each.lead].label for each in kept)
        delta = self._restorer.restored([each.lead for each in kept])[1]
        return Outcome(KEEP_IN_FLOAT, Verdict.MATCHES, heads[0], heads, names, delta=delta)

    @cached_property
    def _old(self) -> dict[str, None]:
        """What could not be compared even without a cure."""
        return self._measure(self._pairing.after).problems

    def _measure(self, graph: Graph) -> OutputNoise:
        pairing, runner = self._pairing, self._runner
        noise = OutputNoise(pairing.outputs)
        sources = model_outputs(graph)
        now = {value: sources[name] for name, value in model_outputs(pairing.after).items()}
        for at, (fed, size) in enumerate(self._groups()):
            if at == len(self._exact):
                wanted = (pair.before for pair in pairing.outputs.values())
                self._exact.append(runner.compute(pairing.before, wanted, fed.get, size))
            found = runner.compute(graph, now.values(), inputs_of(pairing, fed).get, size)
            noise.add(self._exact[at], {old: found[new] for old, new in now.items()})
        return noise

    def _groups(self) -> Iterator[tuple[Tensors, int]]:
        batches = self._runner.batches(self._pairing.before, self._batches)
        while group := list(islice(batches, _BATCHES_AT_ONCE)):
            yield stacked(group), len(group)


def chosen(precision: Precision, names: Iterable[str | int], with_readers: bool) -> frozenset[int]:
    """The counterparts that some nodes or scopes of the original stand for."""
    pairing, leads = precision.pairing, set[int]()
    for name in names:
        nodes = _nodes(pairing.before, name)
        label = name if isinstance(name, str) else nodes[0].label
        found = [pairing.of_op[node.id] for node in nodes if node.id in pairing.of_op]
        if not found:
            raise UsageError(f"{label} has no counterpart, so it cannot be kept in float")
        if with_readers:
            found += [reader for each in found for reader in precision.rounding_for(each)]
        if not (own := {each.lead for each in found if precision.can_keep(each)}):
            raise UsageError(f"{label} is in float already")
        leads |= own
    if not leads:
        raise UsageError("name a node or a scope to keep in float")
    return frozenset(leads)


def _nodes(graph: Graph, name: str | int) -> list[Node]:
    if not isinstance(name, str):
        if name not in graph:
            raise UsageError(f"the original has no node with the id {name}")
        return [graph[name]]
    try:
        return [find_node(name, graph, ())]
    except UsageError:
        if inside := [node for node in graph if name.strip("/") in _paths(node)]:
            return inside
        raise


def _paths(node: Node) -> Iterator[str]:
    """The scopes around a node, as its modules are called and as their names join."""
    scopes = scopes_of(node)
    yield from (module.path.strip("/") for module in modules_of(node) or ())
    yield from ("/".join(scopes[: depth + 1]) for depth in range(len(scopes)))

"""Keeping ops in float: which ops a name means, and what keeping them does to the outputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from passlens.core.accuracy.precision import Precision
from passlens.core.accuracy.report import db_text
from passlens.core.accuracy.trials import Outputs, Trials, least_db
from passlens.core.debugger.history import KEEP_IN_FLOAT
from passlens.core.debugger.lookup import find_node
from passlens.core.dialects.structure import modules_of, scopes_of
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Node
from passlens.core.rewrite.outcome import Outcome, Verdict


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
        was, now = db_text(self.was_db, " dB"), db_text(self.db, " dB")
        if not self.kept:
            return f"nothing more is kept in float; outputs: {now}"
        count = f"{len(self.kept):,} of {self.quantised:,} quantised nodes"
        return f"{count} kept in float; outputs: {now}, from {was}"


def cure_of(trials: Trials, leads: frozenset[int]) -> Cure:
    precision, pairing = trials.precision, trials.precision.pairing
    before = pairing.before
    kept = [each for each in pairing.counterparts if each.lead in leads]
    readers = {reader.lead for each in kept for reader in precision.rounding_for(each)}
    change = None
    if heads := tuple(each.head for each in kept):
        names = tuple(before[each.lead].label for each in kept)
        delta = trials.restorer.restored(leads)[1]
        change = Outcome(KEEP_IN_FLOAT, Verdict.MATCHES, heads[0], heads, names, delta=delta)
    return Cure(
        tuple(before[op].label for each in kept for op in each.ops),
        precision.count(precision.quantised | leads),
        trials.outputs(frozenset()),
        trials.outputs(leads),
        tuple(node.label for node in before.in_order(readers - leads)),
        change=change,
        revision=pairing.after.revision,
    )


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

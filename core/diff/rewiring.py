"""Ports of paired nodes that read something else in the new graph."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from passlens.core.dialects import definition_of
from passlens.core.diff.pairing import Pairing
from passlens.core.graph import Kind, Value

_LOOKAHEAD = 4


class Rewiring(NamedTuple):
    port: int
    was: Value | None
    now: Value | None


def rewirings(pairing: Pairing, new: int) -> Iterator[Rewiring]:
    old = pairing.old_of[new]
    inputs = zip_longest(pairing.old.graph.inputs(old), pairing.new.graph.inputs(new))
    for port, (was, now) in enumerate(inputs):
        if (was or now) and (was is None or was != pairing.counterpart(now)):
            yield Rewiring(port, was, now)


def path_to_counterweight(pairing: Pairing, new: int) -> list[int]:
    """The nodes from a change down to, but without, a later one that may make up for it.

    New weights or a bypassed node seldom keep the results alone: a scale moves through a Relu,
    or two transposes cancel. Empty if there is no such pair of changes.
    """
    after = pairing.new.graph
    reweighted, bypassed = is_reweighted(pairing, new), _bypassed(pairing, new)
    path = [new]
    while (reweighted or bypassed) and len(path) <= _LOOKAHEAD:
        readers = after.successors(path[-1])
        if len(readers) != 1 or (reader := next(iter(readers))) not in pairing.old_of:
            break
        later = _bypassed(pairing, reader)
        if is_reweighted(pairing, reader) or (later if reweighted else later & bypassed):
            return path
        if after[reader].kind is not Kind.OP:
            break
        path.append(reader)
    return []


def is_reweighted(pairing: Pairing, new: int) -> bool:
    old_side, new_side = pairing.old, pairing.new
    return any(
        old_side.is_constant(was)
        and old_side.look[was.node] != new_side.look[now.node]
        and (data := new_side.graph[now.node].data) is not None
        and (data.dtype is None or data.dtype.kind not in "iub")
        for _, was, now in rewirings(pairing, new)
        if was and now
    )


def _bypassed(pairing: Pairing, new: int) -> set[str]:
    """The ops that a node no longer reads, where it now reads a node that was there before."""
    before, after = pairing.old.graph, pairing.new.graph
    return {
        before[was.node].op
        for _, was, now in rewirings(pairing, new)
        if was and now and now.node in pairing.old_of and after[now.node].kind is not Kind.CONSTANT
        if pairing.old.origin[was.node] != pairing.new.origin[now.node]
    } - definition_of(before.info.format).hints.copies

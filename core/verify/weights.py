"""Makes sure that a check has met the elements of a weight that a step changes.

Short lists of wide integers, such as sizes and axes, do not count as weights here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from passlens.core.dialects.hints import hints
from passlens.core.graph import Array, Delta, Graph, Node, Tensor, Value
from passlens.core.graph.weights import Replacement, WeightChange, changed_elements, replacements
from passlens.core.verify.check import Check
from passlens.core.verify.compare import Agreement, allowance, compare, is_float
from passlens.core.verify.cutout import Cutout
from passlens.core.verify.evaluation import Results

_LONGEST_LIST = 64
"""Wide integers up to this many are sizes, axes or bounds, which have many equal spellings."""
_GATHERED = 1 << 21
_MOST_SAMPLES = 16


def changed_weights(graph: Graph, delta: Delta) -> list[Replacement]:
    return [each for each in replacements(graph, delta) if _is_weight(each)]


def _is_weight(each: Replacement) -> bool:
    old = each.tensors[0]
    if old.dtype is None or is_float(old.dtype) or old.dtype.itemsize <= 2:
        return True
    is_table = len(old.shape) > 1 and any(n.op in hints(n).gathers for n in each.readers)
    return is_table or old.size > _LONGEST_LIST


def blamed(check: Check, weights: list[Replacement]) -> Check:
    """A check that differs, with the weight that most likely made it so."""
    if not weights or check.overflow or check.weight is not None:
        return check
    # What changed in a few elements is a fault sooner than what a fusion has scaled.
    change = min((each.measure() for each in weights[:_LONGEST_LIST]), key=_share)
    return replace(check, reason=f"{check.reason}; {_sentence(change)}", weight=change)


def unless_unreached(
    check: Check, weights: list[Replacement], is_felt: Callable[[Replacement], bool]
) -> Check:
    """A check that passed, or else why it says nothing about one of the weights.

    `is_felt` says whether the results change when the old weight is put back.
    """
    for each in weights:
        old, new = each.tensors
        if (old.dtype, old.shape) != (new.dtype, new.shape) or not (old.readable and new.readable):
            continue
        change = each.measure()
        if check.verdict is Agreement.ROUNDING and _share(change) > 0.5:
            continue
        if not (change.largest or change.not_finite or old.dtype == object) or is_felt(each):
            continue
        if not _is_rounded(old, new):
            return unreached(change)
        if check.verdict is Agreement.EXACT:
            check = replace(check, verdict=Agreement.ROUNDING, reason=_sentence(change))
    return check


def unreached(change: WeightChange, why: str = "no sample's results depend on that") -> Check:
    return Check(Agreement.UNCHECKED, f"{_sentence(change)}, but {why}", weight=change)


def with_old_weight(graph: Graph, each: Replacement) -> Graph:
    nodes = (replace(n, data=each.old.data) if n.id == each.new.id else n for n in graph)
    return Graph(graph.info, nodes, graph.edges())


def aim(
    side: Cutout,
    inputs: Mapping[Value, Results],
    each: Replacement,
    attempt: Callable[[Mapping[Value, Results]], Check],
) -> Check | None:
    """Look up the changed rows of a table. None if they agree, or if the weight is no table."""
    old, new = each.tensors
    for source, axis in _lookups(side, each.old):
        like = inputs[source][0]
        if not isinstance(like, np.ndarray) or not like.size or not old.size:
            continue
        rows = _changed_rows(old, new, axis)
        rows = rows[rows <= np.iinfo(like.dtype).max].astype(like.dtype)
        first = {value: results[:1] for value, results in inputs.items()}
        # Many rows at once, unless the rest of the region needs the indices in their own shape.
        wide = min(len(rows), max(_GATHERED * old.shape[axis] // old.size, 1))
        shapes = [(like.shape, _MOST_SAMPLES)]
        if like.ndim and len(rows) > like.size:
            shapes.insert(0, ((*[1] * (like.ndim - 1), wide), len(rows)))
        tried = 0
        for shape, most in shapes:
            step, tried = int(np.prod(shape)), 0
            for start in range(0, len(rows), step)[:most]:
                check = attempt({**first, source: (np.resize(rows[start : start + step], shape),)})
                if check.verdict is Agreement.DIFFERS:
                    reason = f"{check.reason}, on indices aimed at the changed weight"
                    return blamed(replace(check, reason=reason), [each])
                if not check.passed:
                    break
                tried = start + step
            if tried >= len(rows):
                break
        if tried < len(rows):
            why = f"only {tried:,} of its {len(rows):,} changed rows could be looked up"
            return unreached(each.measure(), why)
    return None


def is_looked_up(side: Cutout, each: Replacement) -> bool:
    """Whether `aim` can reach all that reads the weight."""
    count = sum(1 for _ in _lookups(side, each.old))
    return count > 0 and count == len(side.graph.successors(each.old.id))


def _lookups(side: Cutout, table: Node) -> Iterator[tuple[Value, int]]:
    """The region's inputs that index the table, each with its axis."""
    graph, rank = side.graph, len(table.data.shape) if table.data else 0
    for edge in graph.out_edges(table.id) if rank and table.id in graph else ():
        reader, reads = graph[edge.target], graph.inputs(edge.target)
        known = hints(reader)
        for port, value in enumerate(reads):
            if value is None or value.node not in side.inputs:
                continue
            if reader.op in known.gathers and (edge.target_port, port) == (0, 1):
                given = graph[reads[2].node].data if len(reads) == 3 and reads[2] else None
                axes = given.array.reshape(-1) if given else reader.attr_ints("axis") or (0,)
                yield side.inputs[value.node], int(axes[0]) % rank
            elif (index := known.index_at(reader, port)) and index.port == edge.target_port:
                yield side.inputs[value.node], index.axis % rank


def _changed_rows(old: Tensor, new: Tensor, axis: int) -> Array:
    changed = np.ones(old.shape[axis], bool)
    if old.shape == new.shape and old.readable and new.readable:
        changed[:] = False
        for places, _, _ in changed_elements(old, new):
            changed[np.unravel_index(places, old.shape)[axis]] = True
    return np.flatnonzero(changed)


def _is_rounded(old: Tensor, new: Tensor) -> bool:
    return all(
        compare(was, now, allowance([was.dtype])).agreement is not Agreement.DIFFERS
        for _, was, now in changed_elements(old, new)
    )


def _share(change: WeightChange) -> float:
    return change.changed / change.size if change.changed else 2.0


def _sentence(change: WeightChange) -> str:
    return f'in the weight "{change.name}" of {change.readers}, {change.how}'

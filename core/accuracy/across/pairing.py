"""Cuts two models in different formats into stretches between their paired tensors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from passlens.core.accuracy.across.ends import inputs_across, layouts_of, outputs_across
from passlens.core.accuracy.across.flow import Paths
from passlens.core.accuracy.across.likeness import EXACT_DB, Axes, Likeness
from passlens.core.accuracy.across.matching import Matcher, Original
from passlens.core.accuracy.anchors import Side
from passlens.core.accuracy.batches import Batches
from passlens.core.accuracy.pairing import Counterpart, Pair, Pairing, region_above
from passlens.core.accuracy.running import Runner, stacked
from passlens.core.dialects.hints import hints
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Value
from passlens.core.verify.engines import Failure

_MOST_FUSED = 24
"""A longer stretch is no fusion: its tensors could not be paired."""


def pair_across(
    before: Graph,
    after: Graph,
    batches: Batches,
    runner: Runner,
    progress: Callable[[float], None] = lambda share: None,
) -> Pairing:
    """It runs both models on the first batch. Raises UsageError if their inputs differ."""
    ours, theirs = Paths(Side(before)), Paths(Side(after))
    batch, outputs = next(runner.batches(before, batches)), outputs_across(before, after)
    layouts: dict[Value, tuple[Value, Sequence[Axes]]] = {}
    for old, new in inputs_across(before, after):
        data = batch.get(Value(old.id))
        ways = layouts_of(new, data.shape) if isinstance(data, np.ndarray) else [()]
        layouts[Value(new.id)] = Value(old.id), ways
    original, tries = Original(ours, runner, stacked([batch])), []
    # An input with as many channels as rows fits several layouts, and only the results can tell.
    for turn in range(max((len(ways) for _, ways in layouts.values()), default=1)):
        inputs = {
            value: Likeness(partner, ways[min(turn, len(ways) - 1)], EXACT_DB)
            for value, (partner, ways) in layouts.items()
        }
        matcher = Matcher(original, theirs, runner, inputs, outputs.values())
        matcher.run(progress)
        tries.append(matcher.found)
        if all(each.db >= EXACT_DB for each in matcher.found.values()):
            break
    found = max(tries, key=lambda found: sum(max(each.db, 0) for each in found.values()))
    pairs = {value: Pair(each.before, value, axes=each.axes) for value, each in found.items()}
    counterparts = _counterparts(ours, theirs, pairs)
    if not counterparts:
        for which, flow, at in (("first", original.flow, 0), ("second", matcher.flow, 1)):
            for (result,) in (flow(ends[at]) for ends in outputs.values()):
                if isinstance(result, Failure):
                    raise UsageError(f"the {which} model does not run: {result.message}")
    claimed = {op for each in counterparts for op in each.ops}
    used = {node for each in counterparts for node in each.nodes}
    return Pairing(
        before,
        after,
        tuple(pairs[value] for value in layouts),
        {name: pairs.get(new) or Pair(old, new) for name, (old, new) in outputs.items()},
        tuple(counterparts),
        tuple(dict.fromkeys(value.node for value in ours.place if value.node not in claimed)),
        tuple(dict.fromkeys(value.node for value in theirs.place if value.node not in used)),
    )


def _counterparts(ours: Paths, theirs: Paths, pairs: Mapping[Value, Pair]) -> list[Counterpart]:
    by_op: defaultdict[int, list[Pair]] = defaultdict(list)
    inner = (pair for pair in pairs.values() if pair.before in ours.place)
    for pair in sorted(inner, key=lambda pair: ours.place[pair.before]):
        by_op[pair.before.node].append(pair)
    places = [{node: at for at, node in enumerate(each.side.reads)} for each in (ours, theirs)]
    paired = {pair.before for pair in pairs.values()}
    free, found = {value.node for value in ours.place}, []
    for last, results in by_op.items():
        above, reads = region_above(ours.side, [last], paired)
        ops = sorted(free.intersection(above) | {last}, key=places[0].__getitem__)
        free -= set(ops)
        nodes, sources = region_above(theirs.side, [pair.after.node for pair in results], pairs)
        nodes.sort(key=places[1].__getitem__)
        lead = _lead(ours.side, ops)
        found.append(
            Counterpart(
                tuple(ops) if len(ops) <= _MOST_FUSED else (lead,),
                lead,
                tuple(nodes),
                _lead(theirs.side, nodes),
                tuple(pairs[source] for source in sources),
                tuple(reads),
                tuple(results),
            )
        )
    return found


def _lead(side: Side, ops: list[int]) -> int:
    """The op that names a stretch: that with the largest weight, or else the last that computes."""

    def weight(node: int) -> int:
        waiting, seen = [node], {node}
        for each in waiting:
            sources = {value.node for value in side.reads[each] if value.node in side.fixed} - seen
            seen |= sources
            waiting += sources
        weights = (data for each in seen if (data := side.graph[each].data) is not None)
        return max((data.size for data in weights if data.size > 1), default=0)

    def computes(node: int) -> bool:
        op, known = side.graph[node].op, hints(side.graph[node])
        return not any(
            op in ops for ops in (known.keep_values, known.copies, known.transposes, known.reshapes)
        )

    return max(reversed(ops), key=lambda node: (computes(node), weight(node)))

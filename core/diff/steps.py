"""The steps that lead from one graph to another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from passlens.core.diff.bridges import Bridges
from passlens.core.diff.definitions import redefined
from passlens.core.diff.grouping import groups_of
from passlens.core.diff.layers import Layer, Layering
from passlens.core.diff.pairing import Pairing
from passlens.core.diff.parts import WHOLE, Part, Parts
from passlens.core.diff.rehearsal import Rehearsal
from passlens.core.diff.rewiring import is_reweighted
from passlens.core.diff.titles import title_of
from passlens.core.graph import Delta, Graph, Kind
from passlens.core.rewrite.outcome import Outcome, Verdict


@dataclass
class _Site:
    """A step to be: the parts that it makes, and the unread old nodes that it drops.

    It may hold `layers` of a change of number format, the last of which `ends_series`.
    """

    anchor: int
    parts: list[Part] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    needs: set[Part] = field(default_factory=set)
    layers: list[Layer] = field(default_factory=list)
    ends_series: bool = False


def changes(
    before: Graph,
    after: Graph,
    pass_name: str,
    wanted: Callable[[int], bool] = lambda anchor: True,
) -> list[Outcome]:
    """Matches whose deltas fit `before` one after another, and make it the same as `after`.

    Steps whose anchors are not `wanted` are left out, and those that build on them are refused.
    """
    parts = Parts(Pairing(before, after))
    rehearsal = Rehearsal(parts)
    sites = _sites(parts, rehearsal.unread())
    if not sites and rehearsal.doomed:
        sites = [_Site(parts.pairing.old.order[-1])]
    if redefined(parts.pairing):  # any node may now mean something else
        sites = [_merged(sites or [_Site(parts.pairing.old.order[-1])])]
    final = replace(after.info, layout=before.info.layout)
    info, between = before.info, replace(final, opsets={**before.info.opsets, **final.opsets})
    bridges = Bridges(parts, rehearsal)
    undone: dict[Part, int] = {}
    outcomes, complete = [], True
    for site in sites:
        blocker = next((undone[part] for part in site.needs if part in undone), None)
        if not wanted(site.anchor) or blocker is not None:
            undone |= dict.fromkeys(site.parts, site.anchor)
            complete = False
            if blocker is not None and wanted(site.anchor):
                reason = f"it builds on the change at {before[blocker].label}, which comes first"
                at = (site.anchor,), (before[site.anchor].label,)
                outcomes.append(Outcome(pass_name, Verdict.REFUSED, site.anchor, *at, {}, reason))
            continue
        last = complete and site is sites[-1]
        dropped = [*site.dropped, *sorted(rehearsal.doomed if last else ())]
        delta = rehearsal.delta(site.parts, dropped, before[site.anchor].order)
        delta = bridges.around(delta, site.layers, site.ends_series)
        if (target := final if last else between) != info:
            delta, info = replace(delta, info=(info, target)), target
        if delta:
            outcomes.append(_outcome(pass_name, parts, site, delta))
    return outcomes


def _sites(parts: Parts, unread: list[int]) -> list[_Site]:
    sites = [_Site(node, dropped=[node]) for node in unread]
    used, new_of = set(unread), parts.pairing.new_of
    homeless = _Site(-1)
    layering = Layering(parts)
    for group in groups_of(parts):
        layers, needs = layering.cut(group.parts), group.needs
        for layer in layers:
            anchors = chain(
                [] if layer.lead is None else [layer.lead], _anchors(parts, layer.parts)
            )
            anchor = next((n for n in anchors if n not in used), None)
            if anchor is None:
                site = sites[-1] if sites else homeless
            else:
                used.add(anchor)
                sites.append(site := _Site(anchor))
            site.parts += layer.parts
            site.needs |= needs
            if len(layers) > 1:
                site.layers.append(layer)
                site.ends_series, needs = layer is layers[-1], {layer.parts[0]}
                used.update(n for each in layer.crossings if (n := each.was.node) not in new_of)
    if homeless.parts:
        first = sites[0] if sites else _Site(parts.pairing.old.order[-1])
        sites[:1] = [_merged([first, homeless])]
    return sites


def _anchors(parts: Parts, own: list[Part]) -> Iterator[int]:
    """Old nodes that are there until the step is taken, the most telling first."""
    pairing, before = parts.pairing, parts.pairing.old.graph
    cut = dict.fromkeys(edge for part in own for edge in parts.edges[part][0])
    sources = dict.fromkeys(edge.source for edge in cut if edge.source not in pairing.new_of)
    going = [node for node in sources if all(edge in cut for edge in before.out_edges(node))]
    paired = [part for part in own if part.node in pairing.old_of]
    yield from (pairing.old_of[p.node] for p in paired if is_reweighted(pairing, p.node))
    yield from (pairing.old_of[parts.quantised[part]] for part in own if part in parts.quantised)
    yield from (node for node in going if before[node].kind is Kind.OP)
    yield from (pairing.old_of[part.node] for part in paired if part.port == WHOLE)
    yield from going
    yield from (pairing.old_of[part.node] for part in paired)
    made = (edge.source for part in own for edge in parts.edges[part][1])
    yield from (pairing.old_of[node] for node in made if node in pairing.old_of)


def _merged(sites: list[_Site]) -> _Site:
    parts = [part for site in sites for part in site.parts]
    return _Site(sites[0].anchor, parts, [node for site in sites for node in site.dropped])


def _outcome(pass_name: str, parts: Parts, site: _Site, delta: Delta) -> Outcome:
    before, old_of = parts.pairing.old.graph, parts.pairing.old_of
    compared = (part for part in site.parts if part.port == WHOLE or part in parts.watched)
    kept = [old_of[part.node] for part in compared if part.node in old_of]
    others = (*kept, *(node.id for node in delta.removed if node.id in before))
    nodes = dict.fromkeys((site.anchor, *(n for n in others if before[n].kind is Kind.OP)))
    names = tuple(before[node].label for node in nodes)
    types = (each.dtype for layer in site.layers for each in layer.crossings)
    converted = next((str(dtype) for dtype in types if dtype is not None), "")
    title = title_of(delta, [before[node] for node in nodes], converted)
    return Outcome(pass_name, Verdict.MATCHES, site.anchor, tuple(nodes), names, {}, title, delta)

"""An odd site beside its peer: the two places as they stood before the rewrite, and the reason."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from passlens.core.blocks.alignment import Alignment, Difference
from passlens.core.blocks.strip import Site, State, Strip
from passlens.core.blocks.tally import Tally, original_blocks
from passlens.core.debugger.attempts import attempts_at, explanation_of, grouped
from passlens.core.debugger.why import why
from passlens.core.graph import Graph, Kind, Node
from passlens.core.rewrite.outcome import Verdict

if TYPE_CHECKING:
    from passlens.core.debugger.internals import Internals

_MOST_NODES = 60
_MOST_CANDIDATES = 200


@dataclass(frozen=True, slots=True)
class Contrast:
    """`graph` is the model after `position` steps, just before the peer's rewrite.

    `nodes` are the odd block's and `peer_nodes` the other's. `node` stands where the peer's match
    ends, or is None if the block has nothing there.
    """

    site: Site
    peer: Site
    reason: str
    node: Node | None
    differences: tuple[Difference, ...]
    position: int
    nodes: tuple[int, ...] = field(repr=False)
    peer_nodes: tuple[int, ...] = field(repr=False)
    graph: Graph = field(repr=False, compare=False)

    def as_json(self) -> dict[str, object]:
        site, graph = self.site, self.graph
        return {
            "block": site.block.name,
            "place": ".".join(site.place.scopes),
            "state": site.state,
            "node": self.node and self.node.label,
            "beside": self.peer.block.name,
            "reason": self.reason,
            "differences": [
                {"kind": each.aspect, "node": graph[each.node].label, "text": each.text}
                for each in self.differences
            ],
        }


@dataclass(frozen=True, slots=True)
class AcrossBlocks:
    """A strip for each family in which a pass has any outcome, and the first odd sites."""

    strips: tuple[Strip, ...]
    contrasts: tuple[Contrast, ...]

    def as_json(self) -> dict[str, object]:
        blocks = [
            {"block": cell.block.name, "family": strip.family.name, "state": cell.state}
            | {"counts": dict(cell.counts)}
            for strip in self.strips
            for cell in strip.cells
        ]
        return {"blocks": blocks, "odd": [each.as_json() for each in self.contrasts]}


def across_blocks(parts: Internals, pass_name: str, limit: int) -> AcrossBlocks:
    tally = Tally(parts, original_blocks(parts), parts.finders.pipeline[pass_name].name)
    tally.look()
    strips = tuple(tally.strips())
    odd = [site for strip in strips for site in strip.odd]
    return AcrossBlocks(strips, tuple(contrast(tally, site) for site in odd[:limit]))


def contrast(tally: Tally, site: Site) -> Contrast:
    parts, peer = tally.parts, site.peer
    assert peer is not None
    assert peer.node is not None
    history, graph = parts.history, parts.graph.fork()
    position = peer.step - 1 if peer.step else history.position
    graph.apply(history.changes_between(history.position, position))
    match = _match(tally, peer, graph)
    best = _best_alignment(tally, site, peer, graph, match) if match else None
    if best is None:
        reason = f"{site.block.name} has no {site.place}"
        return Contrast(site, peer, reason, None, (), position, (), match, graph)
    node = graph[best.pairs[match[0]]]
    ours = {*best.pairs.values(), *(each.node for each in best.differences)}
    reason = _reason(tally, site, node, best, position)
    sides = tuple(sorted(ours)), match
    return Contrast(site, peer, reason, node, tuple(best.differences), position, *sides, graph)


def _match(tally: Tally, peer: Site, graph: Graph) -> tuple[int, ...]:
    """The ops that the peer's rewrite matches or removes, starting with the site's own."""
    parts = tally.parts
    found = (
        parts.history.steps[peer.step - 1]
        if peer.step
        else parts.finders[tally.pass_name].at(peer.anchor)
    )
    removed = (node.id for node in found.delta.removed) if found.delta else ()
    nodes = dict.fromkeys([*([peer.node.id] if peer.node else []), *found.nodes, *removed])
    return tuple(n for n in nodes if n in graph and graph[n].kind is Kind.OP)[:_MOST_NODES]


def _best_alignment(
    tally: Tally, site: Site, peer: Site, graph: Graph, match: tuple[int, ...]
) -> Alignment | None:
    if site.node and site.node.id in graph:
        return Alignment(graph, match, match[0], site.node.id)
    cells = (cell for strip in tally.strips() for cell in strip.cells)
    own = next(cell.sites for cell in cells if cell.block is site.block)
    taken = {each.node.id for each in own if each.node and each.place == site.place}

    def remoteness(node: Node) -> tuple[bool, float]:
        position = site.block.position(site.place, node, peer.block)
        return node.full_op != site.place.op, abs(position - peer.position(site.block))

    there = [
        node
        for node in graph.of_kind(Kind.OP)
        if (found := tally.blocks.locate(node))
        and (found[0], found[1].scopes) == (site.block, site.place.scopes)
        and node.id not in taken
    ]
    nearest = sorted(there, key=remoteness)[:_MOST_CANDIDATES]
    tries = (Alignment(graph, match, match[0], node.id) for node in nearest)
    return max(tries, key=lambda each: each.score, default=None)


def _reason(tally: Tally, site: Site, node: Node, best: Alignment, position: int) -> str:
    parts, name = tally.parts, tally.pass_name
    history = parts.history
    if site.state is State.SKIPPED:
        return f"it was skipped by hand in step {site.step}"
    if site.step:
        return history.steps[site.step - 1].reason
    seen = str(best.differences[0]) if best.differences else "nothing differs within the match"
    if (attempts := parts.attempts_of(name)) is not None:
        tried = grouped(attempts_at(attempts, node))
        return explanation_of(tried[0].attempts[-1]).reason if tried else seen
    with parts.finders.space.trial() as apply:
        steps = history.done
        if any(each not in parts.graph for each in best.pairs.values()):  # later steps took it
            apply(history.changes_between(history.position, position))
            steps = history.steps[:position]
        answer = why(parts.finders, steps, name, node)
    if answer.verdict is Verdict.MATCHES and answer.anchor != node.id:
        return f"{node.label} is only part of a match that ends elsewhere: {answer.reason}"
    # A pass with no pattern can only say that it makes no edit there.
    return seen if answer.verdict is Verdict.NO_MATCH and answer.anchor is None else answer.reason

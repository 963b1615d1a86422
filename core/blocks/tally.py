"""Keeps one pass's strips current. Only a family in which something has changed is judged again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from passlens.core.blocks.families import Block, Blocks, Family
from passlens.core.blocks.strip import Site, State, Strip, strip_of
from passlens.core.debugger.history import Status, Step
from passlens.core.graph import Node
from passlens.core.rewrite.outcome import Outcome, Verdict

if TYPE_CHECKING:
    from passlens.core.debugger.internals import Internals

_FOUND = {
    Verdict.MATCHES: State.WILL_FIRE,
    Verdict.REFUSED: State.REFUSED,
    Verdict.ERROR: State.FAILED,
}
_TAKEN = {Status.APPLIED: State.FIRED, Status.ERROR: State.FAILED, Status.SKIPPED: State.SKIPPED}


def original_blocks(parts: Internals) -> Blocks:
    """Those of the model before any step, so that they are the same all through the history."""
    since = parts.history.changes_between(0, parts.history.position)
    new = {node.id for node in since.added} | {node.id for node, _ in since.changed}
    old = (*since.removed, *(node for node, _ in since.changed))
    return Blocks((*(node for node in parts.graph if node.id not in new), *old))


class Tally:
    def __init__(self, parts: Internals, blocks: Blocks, pass_name: str) -> None:
        self.parts, self.blocks, self.pass_name = parts, blocks, pass_name
        self._sites: defaultdict[Block, dict[object, Site]] = defaultdict(dict)
        self._homes: dict[object, Block] = {}
        self._stale: set[Family] = set()
        self._strips: dict[Family, Strip] = {}
        self._anchors: dict[Verdict, set[int]] = {verdict: set() for verdict in _FOUND}
        self._steps: list[Step] = []
        self._step_sites: dict[int, Site] = {}
        self._records: dict[int, Node] = {}
        self._made: dict[int, Block] = {}
        self._position, self._replays = 0, False

    def look(self) -> None:
        """Ask the pass what it finds in the graph as it stands."""
        self._follow_history()
        finders, graph = self.parts.finders, self.parts.graph
        for verdict, state in _FOUND.items():
            found, known = finders.found(self.pass_name, verdict), self._anchors[verdict]
            for anchor in known ^ found.keys():
                site = None
                if outcome := found.get(anchor):
                    nodes = (graph[node] for node in (anchor, *outcome.nodes) if node in graph)
                    site = self._site(state, outcome, nodes)
                self._put((verdict, anchor), site)
                known ^= {anchor}

    def strips(self) -> list[Strip]:
        """From the steps as they are now, and what the last `look` found."""
        self._follow_history()
        for family in self._stale:
            sites = {b: _distinct(self._sites[b].values()) for b in family.blocks}
            self._strips[family] = strip_of(family, sites)
        self._stale.clear()
        strips = map(self._strips.get, self.blocks.families)
        return [strip for strip in strips if strip and strip.counts]

    def _follow_history(self) -> None:
        history, seen = self.parts.history, self._steps
        steps = history.steps
        while seen and (len(seen) > len(steps) or seen[-1] is not steps[len(seen) - 1]):
            self._step_sites.pop(len(seen), None)
            self._put(len(seen), None)
            seen.pop()
        fresh = range(len(seen) + 1, len(steps) + 1)
        seen += steps[len(seen) :]
        for number in fresh:
            delta = steps[number - 1].delta
            self._records.update((node.id, node) for node in (*delta.added, *delta.removed))
        for number in fresh:
            self._place(number, steps[number - 1])
        replays = self.parts.finders.recorded_next is not None
        low, high = sorted((self._position, history.position))
        moved = range(low + 1, (high if replays == self._replays else len(steps)) + 1)
        self._position, self._replays = history.position, replays
        for number in self._step_sites.keys() & {*fresh, *moved}:
            site = self._step_sites[number]
            if number <= history.position:
                self._put(number, site)
            elif site.state is State.FIRED and (replays or steps[number - 1].source):
                self._put(number, replace(site, state=State.WILL_FIRE))
            else:  # it was undone, and the pass itself says what it would do now
                self._put(number, None)

    def _place(self, number: int, step: Step) -> None:
        if step.pass_name != self.pass_name:
            return
        graph, delta = self.parts.graph, step.delta
        ids = (step.anchor, *step.nodes)
        known = (graph[node] if node in graph else self._records.get(node) for node in ids)
        was = {node.id: node for node, _ in delta.changed}
        nodes = (was.get(node.id, node) for node in known if node)
        if site := self._site(_TAKEN[step.status], step, nodes):
            self._made.update((node.id, site.block) for node in delta.added)
            self._step_sites[number] = replace(site, step=number)

    def _site(self, state: State, match: Outcome | Step, nodes: Iterable[Node]) -> Site | None:
        for node in nodes:
            if found := self.blocks.locate(node):
                cut = match.delta.removed_edges if match.delta else ()
                read = (*match.nodes, *(edge.source for edge in cut))
                follows = any(self._made.get(each) is found[0] for each in read)
                return Site(state, *found, node, match.anchor, follows=follows)
        return None

    def _put(self, key: object, site: Site | None) -> None:
        if old := self._homes.pop(key, None):
            del self._sites[old][key]
            self._stale.add(old.family)
        if site:
            self._homes[key], self._sites[site.block][key] = site.block, site
            self._stale.add(site.block.family)


def _distinct(sites: Iterable[Site]) -> list[Site]:
    """A step stands for whatever the pass still finds at its anchor."""
    listed = sorted(sites, key=lambda site: (site.node.place if site.node else (), site.step or 0))
    stepped = {site.anchor for site in listed if site.step}
    return [site for site in listed if site.step or site.anchor not in stepped]

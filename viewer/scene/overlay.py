"""What a focus adds to the picture: tags, unfolded constants, and the two sides of a preview."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from passlens.core.graph import Delta, Edge, Graph, Node
from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.scene.captions import constant_text
from passlens.viewer.scene.diagram import Diagram, Drawing, Link
from passlens.viewer.scene.fitting import fit_boxes
from passlens.viewer.scene.focus import Focus
from passlens.viewer.scene.routing import find_route
from passlens.viewer.scene.sheet import ELBOW_ROOM, Route, Sheet, Spot

_MAX_STAND_INS = 8
_MAX_UNFOLDED = 40
_FINDINGS = ("fault", "error", "fits", "misfit", "inferring")
_STATES = {mark: mark for mark in _FINDINGS} | {"must stay": "spared"}


class Overlay:
    """Puts its boxes on the sheet when it is made. `lift` leaves the sheet as it was."""

    def __init__(self, graph: Graph, sheet: Sheet, focus: Focus, drawing: Drawing) -> None:
        self._graph, self._sheet, self._drawing = graph, sheet, drawing
        self._now = drawing(graph)
        self._boxes: list[int] = []
        self._rows: list[float] = []
        self.classes: defaultdict[int, list[str]] = defaultdict(list)
        self.tags: defaultdict[int, list[str]] = defaultdict(list)
        self.links: dict[Link, Route] = {}
        self.added_links: set[Link] = set()
        self.removed_links: set[Link] = set()
        if focus.preview is not None:
            self._preview(focus.preview)
        if focus.current is not None:
            self._match(focus.current.nodes, focus.current.roles.items())
        blamed = (n for n, mark in focus.marks.items() if mark == "misfit")
        for node in (focus.selected, focus.reveal, *blamed):
            if node is not None and node in graph and node not in sheet.placed:
                self._reveal(node)
        if focus.preview is not None:
            self._mark_sides(focus.preview)
        for node in dict.fromkeys((focus.selected, *focus.picked)):
            if node is not None and (box := self._now.home(node)) in sheet.placed:
                self.classes[box].append("selected")
        for node, mark in focus.marks.items():
            for box in self.stand_ins(node):
                if mark not in self.tags[box]:
                    self.tags[box].append(mark)
                    self.classes[box].append(_STATES.get(mark, "marked"))

    def lift(self) -> None:
        for box in self._boxes:
            self._sheet.take(box)
        for row in self._rows:
            self._sheet.drop_row(row)

    def stand_ins(self, node: int) -> list[int]:
        """The box that a node is drawn in, or for a folded constant those of its first readers."""
        box = self._now.home(node)
        return [box] if box in self._sheet.placed else self._readers(node)

    def boxes_of(self, match: Outcome) -> list[int]:
        """The boxes to outline for a match. None is the overlay's own, so they outlast it."""
        homes = (self._now.home(node) for node in match.nodes if node not in self._boxes)
        drawn = [box for box in dict.fromkeys(homes) if box in self._sheet.placed]
        return drawn or self._readers(match.anchor)

    def _readers(self, node: int) -> list[int]:
        if node not in self._graph or not self._now.is_folded(node):
            return []
        readers = islice(self._graph.successors(node), _MAX_STAND_INS)
        return list(dict.fromkeys(box for reader in readers for box in self.stand_ins(reader)))

    def _reveal(self, node: int) -> None:
        """Unfold a constant, and first the node that decompresses it, if there is one."""
        for edge in islice(self._graph.out_edges(node), 1):
            if edge.target not in self._sheet.placed and self._now.is_folded(edge.target):
                self._reveal(edge.target)
            self._unfold(self._now, [edge])

    def _match(self, nodes: Iterable[int], roles: Iterable[tuple[str, int]]) -> None:
        graph = self._graph
        roles = [(role, node) for role, node in roles if node in graph]
        players = {node for _, node in roles}
        members = dict.fromkeys([*(node for node in nodes if node in graph), *sorted(players)])
        edges = (edge for node in members for edge in graph.in_edges(node))
        self._unfold(self._now, (edge for edge in edges if edge.source in players))
        homes = dict.fromkeys(map(self._now.home, members))
        drawn = [box for box in homes if box in self._sheet.placed]
        for box in drawn or [box for node in members for box in self.stand_ins(node)]:
            self.classes[box] += ["match", "current"]
        for role, node in roles:
            if node in self._sheet.placed:
                self.tags[node].append(role)

    def _preview(self, delta: Delta) -> None:
        sheet = self._sheet
        now, then = self._now, self._drawing(self._graph, delta)
        going, coming = ({node.id for node in nodes} for nodes in (delta.removed, delta.added))
        joined = [k for k in map(then.link, delta.added_edges) if k.source != k.target]
        new = then.boxes(sorted(delta.added, key=lambda node: node.id))
        outputs = (box for _, node in delta.changed for box in then.tensors(node))
        new |= {box.id: box for box in outputs if box.id not in sheet.placed}
        leaving = [sheet.placed[box] for box in sorted(self._drawn(delta.removed))]
        self._rows = fit_boxes(sheet, new, (k for k in joined if k.target not in new), leaving)
        self._boxes += new
        for box in new.values():
            for link in box.links:
                if link.source in sheet.placed:
                    sheet.routes[link] = find_route(sheet, link)

        self._unfold(now, (edge for edge in delta.removed_edges if edge.target not in going))
        self._unfold(then, (edge for edge in delta.added_edges if edge.target not in coming))
        for link in joined:
            if link.target not in new and {link.source, link.target} <= sheet.placed.keys():
                self.links[link] = find_route(sheet, link)
        self.added_links = set(joined)
        self.removed_links = {now.link(edge) for edge in delta.removed_edges}
        for links, nodes in ((self.added_links, delta.added), (self.removed_links, delta.removed)):
            links.update(k for node in nodes for box in now.tensors(node) for k in box.links)

    def _drawn(self, nodes: Sequence[Node]) -> list[int]:
        """The boxes that these nodes and their tensors have on the sheet."""
        tensors = (box.id for node in nodes for box in self._now.tensors(node))
        boxes = (*(node.id for node in nodes), *tensors)
        return [box for box in boxes if box in self._sheet.placed]

    def _mark_sides(self, delta: Delta) -> None:
        for name, nodes in (("removed", delta.removed), ("added", delta.added)):
            for box in self._drawn(nodes):
                self.classes[box].append(name)
        for before, after in delta.changed:
            becomes = after.op if after.data is None else constant_text(after)
            same = before.op == after.op and before.data is after.data
            for box in self.stand_ins(before.id):
                self.classes[box].append("changed")
                self.tags[box].append("~ changes" if same else f"~ becomes {becomes}")

    def _unfold(self, diagram: Diagram, edges: Iterable[Edge]) -> None:
        """Give the constants that these edges read boxes of their own, without sliding a row."""
        sheet = self._sheet
        folded = (e for e in edges if e.target in sheet.placed and diagram.is_folded(e.source))
        for edge in islice(folded, _MAX_UNFOLDED):
            if edge.source not in sheet.placed:
                box, reader = diagram.box(edge.source), sheet.placed[edge.target].spot
                if reader.row == sheet.keys[0]:
                    self._rows.append(reader.row - 1)
                    sheet.add_row(reader.row - 1, box.height)
                spot = sheet.free_spot(
                    Spot(sheet.row_above(reader.row), reader.x), box.width + ELBOW_ROOM
                )
                sheet.put(box, spot, box.width)
                self._boxes.append(box.id)
            link = diagram.link(edge)
            self.links[link] = find_route(sheet, link)

"""Keeps a sheet in step with a graph, at a cost that depends only on what changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from itertools import chain

from passlens.core.graph import Delta, Edge, Graph
from passlens.viewer.scene.diagram import Box, Diagram, Link
from passlens.viewer.scene.fitting import fit_boxes
from passlens.viewer.scene.pinning import Positions, lay_out_as
from passlens.viewer.scene.routing import find_route
from passlens.viewer.scene.sheet import Placed, Sheet

_MANY_LINKS = 32


class Follower:
    """Lays a graph out once. It remembers where boxes were, so undoing puts them back."""

    def __init__(self, graph: Graph, diagram: Diagram, positions: Positions | None = None) -> None:
        self._graph = graph
        self._diagram = diagram
        boxes = diagram.everything()
        self.sheet: Sheet = lay_out_as(boxes, positions or {})
        self._departed: dict[int, Placed] = {}
        self._added_rows: list[tuple[int, float]] = []

    def follow(self, deltas: Sequence[Delta], position: int, exposed: Set[int]) -> None:
        """Catch up with deltas that the graph has been through. `position` is the history's.

        `exposed` are the nodes in and around the folds that have been opened.
        """
        sheet = self.sheet
        nodes, rewired = self._affected_by(deltas)
        nodes |= exposed
        relinked = self._links_into_wide_boxes({n: rewired[n] for n in rewired if n not in exposed})
        wanted = self._boxes_of(nodes - {link.target for link in relinked}, deltas)
        before = {node: sheet.take(node) for node in wanted if node in sheet.placed}
        boxes = {node: box for node, box in wanted.items() if box is not None}
        leaving = {node: placed for node, placed in before.items() if node not in boxes}
        self._departed.update(leaving)

        staying = [before[node] for node in boxes if node in before]
        for placed in staying:
            sheet.put(*placed)
        new = {
            node: box
            for node, box in boxes.items()
            if node not in before and not self._bring_back(box, position)
        }
        onward = (k for node, box in boxes.items() if node not in new for k in box.links)
        rows = fit_boxes(sheet, new, chain(onward, relinked), list(leaving.values()))
        self._added_rows += [(position, row) for row in rows]
        for placed in staying:
            self._redraw(boxes[placed.box.id])
        self._drop_undone_rows(position)
        for node, box in boxes.items():
            self._route(box, before.get(node), moved=node in new)
        for link in relinked:
            old = sheet.placed[link.target].box.link_into(link.target_port)
            route = sheet.routes.get(link) or find_route(sheet, link, old and sheet.routes[old])
            sheet.relink(link, route)

    def _affected_by(self, deltas: Sequence[Delta]) -> tuple[set[int], dict[int, set[int]]]:
        """The nodes whose look may have changed, and the ports of those that are only rewired."""
        graph, diagram = self._graph, self._diagram
        nodes: set[int] = set()
        rewired: defaultdict[int, set[int]] = defaultdict(set)
        for delta in deltas:
            nodes |= delta.touched
            for edge in (*delta.removed_edges, *delta.added_edges):
                nodes.add(edge.source)
                rewired[edge.target].add(edge.target_port)
        altered = {new.id for delta in deltas for _, new in delta.changed}
        restyled = altered | {node.id for d in deltas for node in (*d.removed, *d.added)}
        for node in [node for node in nodes if node in graph]:
            folded, drawn = diagram.is_folded(node), diagram.home(node) in self.sheet.placed
            is_new = node in restyled and node not in altered  # so its readers count as rewired
            if (folded == drawn and not is_new) or (folded and node in altered):
                restyled.update(graph.successors(node))
        for node in [node for node in nodes | restyled if node in graph]:
            is_refed = node in rewired or node in restyled
            if is_refed and diagram.stored(node).id != node:  # its readers show what it reads
                restyled.update(graph.successors(node))
        return nodes | restyled, {n: ports for n, ports in rewired.items() if n not in restyled}

    def _links_into_wide_boxes(self, rewired: Mapping[int, set[int]]) -> list[Link]:
        """A box with very many links is not made anew, if only links take the place of links."""
        diagram, found = self._diagram, []
        for node, ports in rewired.items():
            placed = self.sheet.placed.get(node)
            if placed is None or len(placed.box.links) < _MANY_LINKS or min(ports) < 0:
                continue
            inputs = self._graph.inputs(node)
            links = [
                diagram.link(Edge(*value, node, port))
                for port in sorted(ports)
                if placed.box.link_into(port) and port < len(inputs) and (value := inputs[port])
                if not diagram.is_folded(value.node)
            ]
            if len(links) == len(ports) and all(link.target == node for link in links):
                found += links
        return found

    def _boxes_of(self, nodes: set[int], deltas: Sequence[Delta]) -> dict[int, Box | None]:
        """What is now drawn for these nodes, and None for what no longer is."""
        graph, diagram = self._graph, self._diagram
        former = (node for d in deltas for node in (*d.removed, *(old for old, _ in d.changed)))
        tensors = (box.id for node in former for box in diagram.tensors(node))
        wanted: dict[int, Box | None] = dict.fromkeys([*sorted(nodes), *tensors])
        wanted |= diagram.restyled()
        return wanted | diagram.boxes(graph[node] for node in sorted(nodes) if node in graph)

    def _bring_back(self, box: Box, position: int) -> bool:
        sheet, former = self.sheet, self._departed.pop(box.id, None)
        if former is None:
            return False
        if former.spot.row not in sheet.rows:
            sheet.add_row(former.spot.row, box.height)
            self._added_rows.append((position, former.spot.row))
        width = min(box.width, former.width)
        sheet.put(box, sheet.free_spot(former.spot, width, over_lanes=True), width)
        return True

    def _redraw(self, box: Box) -> None:
        """A box that needs more width than its neighbours leave has its text cut instead."""
        _, spot, width = self.sheet.take(box.id)
        room = width if box.width <= width else max(width, self.sheet.room_at(spot))
        self.sheet.put(box, spot, min(box.width, room))

    def _drop_undone_rows(self, position: int) -> None:
        """A row goes when its step is undone, not when it empties, which would move the rest."""
        in_use = []
        while self._added_rows and self._added_rows[-1][0] > position:
            _, row = self._added_rows.pop()
            if self.sheet.rows[row].boxes:
                in_use.append((position, row))
            else:
                self.sheet.drop_row(row)
        self._added_rows += in_use

    def _route(self, box: Box, before: Placed | None, *, moved: bool) -> None:
        routes = self.sheet.routes
        former = {k.target_port: routes[k] for k in before.box.links} if before else {}
        for link in box.links:
            if moved or link not in routes:
                routes[link] = find_route(self.sheet, link, former.get(link.target_port))

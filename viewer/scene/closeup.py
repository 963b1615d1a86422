"""The picture of focus mode: a few nodes and their neighbours, and nothing else."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from passlens.core.graph import Graph
from passlens.core.wording import counted
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.focus import Focus
from passlens.viewer.scene.layout import lay_out
from passlens.viewer.scene.sheet import Sheet

_MAX_SUBJECTS = 200
_MAX_NEIGHBOURS = 8  # on each side of each node


class CloseUp:
    """It shows the current match, or for a while a node that the user went to."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._subject: tuple[int, ...] = ()
        self._visiting = False
        self._drawn: tuple[object, ...] = ()
        self.sheet: Sheet | None = None

    def follow(self, focus: Focus, drawing: type[Diagram]) -> Sheet | None:
        """None while there is nothing to look at."""
        self._choose(focus)
        wanted = self._subject, self._graph.revision, drawing
        if wanted != self._drawn:
            self._drawn = wanted
            self.sheet = self._draw(drawing(self._graph)) if self._subject else None
        return self.sheet

    def _choose(self, focus: Focus) -> None:
        match, node = focus.current, focus.reveal
        members = (*match.nodes, *match.roles.values()) if match else ()
        if node is not None:
            asked_for = node == focus.selected or focus.frontier is not None
            self._visiting = asked_for and node not in members
        if members and (focus.preview is not None or not self._visiting):
            self._subject = members
        elif node is not None:
            self._subject = (node,)
        elif not self._subject and focus.selected is not None:
            self._subject = (focus.selected,)
        present = (node for node in dict.fromkeys(self._subject) if node in self._graph)
        self._subject = tuple(islice(present, _MAX_SUBJECTS))

    def _draw(self, diagram: Diagram) -> Sheet:
        graph = self._graph
        # A constant may be shared by the whole model, so its readers count only if it is alone.
        drawn = [node for node in self._subject if not diagram.is_folded(node)]
        nodes = set(self._subject)
        for node in drawn or self._subject:
            for side in (graph.predecessors(node), graph.successors(node)):
                nodes.update(islice(side, _MAX_NEIGHBOURS))
        boxes = diagram.boxes(graph.in_order(nodes))
        for box in list(boxes.values()):
            lines = box.lines
            if box.id in drawn and (more := self._readers_left_out(box.id, nodes)):
                lines += (counted(more, "more reader"),)
            links = tuple(link for link in box.links if link.source in boxes)
            boxes[box.id] = replace(box, links=links, lines=lines)
        return lay_out(boxes)

    def _readers_left_out(self, node: int, shown: set[int]) -> int:
        readers = self._graph.successors(node)
        return len(readers) - sum(each in readers for each in shown)

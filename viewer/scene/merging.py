"""Two points of the history as one picture, laid out together so that nothing overlaps."""

from __future__ import annotations

from dataclasses import replace

from passlens.core.graph import Delta, Graph
from passlens.viewer.scene.diagram import Box, Diagram, Link
from passlens.viewer.scene.focus import Span
from passlens.viewer.scene.layout import lay_out
from passlens.viewer.scene.overlay import Overlay


class Merged:
    """Holds every box and link that either point has."""

    def __init__(self, graph: Graph, span: Span, drawing: type[Diagram]) -> None:
        self.span = span
        before = _boxes(graph, span.to_earlier, drawing)
        after = _boxes(graph, span.to_later, drawing)
        old, new = ({k for box in side.values() for k in box.links} for side in (before, after))
        self._cut, self._joined = old - new, new - old
        self._sides = dict.fromkeys(before.keys() - after.keys(), "removed")
        self._sides |= dict.fromkeys(after.keys() - before.keys(), "added")
        self._tags: dict[int, str] = {}
        boxes = before | after
        for node in before.keys() & after.keys():
            was, box = before[node], after[node]
            cut: list[Link] = [link for link in was.links if link in self._cut]
            boxes[node] = replace(box, links=(*box.links, *cut))
            if was.title != box.title:
                self._tags[node] = f"~ was {was.title}"
            elif node in span.altered:
                self._tags[node] = "~ changed"
            elif was.lines != box.lines:
                self._tags[node] = "rewired"
        self.sheet = lay_out(boxes)

    def mark(self, overlay: Overlay, group: tuple[int, ...]) -> None:
        """Add the two sides to an overlay. `group` is the change on show."""
        overlay.removed_links, overlay.added_links = self._cut, self._joined
        for box in group:
            if box in self.sheet.placed:
                overlay.classes[box] += ["current", "walked"]
        for box, side in self._sides.items():
            overlay.classes[box].append(side)
        for box, tag in self._tags.items():
            overlay.classes[box].append("changed")
            overlay.tags[box].append(tag)


def _boxes(graph: Graph, delta: Delta, drawing: type[Diagram]) -> dict[int, Box]:
    nodes = {node.id: node for node in (*graph, *delta.added, *(n for _, n in delta.changed))}
    for node in delta.removed:
        del nodes[node.id]
    return drawing(graph, delta).boxes(sorted(nodes.values(), key=lambda node: node.place))

"""One side of a contrast between two blocks, as an SVG document."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from passlens.core.blocks.contrast import Contrast
from passlens.core.graph import Graph
from passlens.viewer.export.excerpt import numeric_attributes
from passlens.viewer.export.figure import Figure
from passlens.viewer.export.markup import document
from passlens.viewer.export.painting import paint
from passlens.viewer.export.palette import Theme, read_palette
from passlens.viewer.scene.captions import shorten_name
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.labels import Label
from passlens.viewer.scene.layout import lay_out

_MAX_SOURCES = 6
_MAX_ATTRIBUTES = 3
_MAX_CHARACTERS = 20


def contrast_svgs(contrast: Contrast, theme: Theme) -> tuple[str, str]:
    """The block where the pass fires, and the odd one, with their differences marked."""
    graph, differences, palette = contrast.graph, contrast.differences, read_palette(theme)
    usual = _figure(graph, contrast.peer_nodes, ((d.peer, f"✓ {d.usual}") for d in differences))
    odd = _figure(graph, contrast.nodes, ((d.node, f"✗ {d.found}") for d in differences), "misfit")
    shapes = paint(usual, palette), paint(odd, palette)
    # At one size, the two are scaled alike and their last nodes are level.
    width, height = max(s.area.width for s in shapes), max(s.area.height for s in shapes)
    first, second = (
        document(
            site.where,
            area.centred(area.x, area.bottom - height / 2, width, height).grown(8),
            [markup],
            palette,
        )
        for site, (markup, area) in zip((contrast.peer, contrast.site), shapes, strict=True)
    )
    return first, second


def _figure(
    graph: Graph, nodes: Sequence[int], marks: Iterable[tuple[int, str]], state: str = "fits"
) -> Figure:
    diagram = Diagram(graph)
    feeding = dict.fromkeys(value.node for node in nodes for value in graph.inputs(node) if value)
    outside = (node for node in feeding if node not in nodes and not diagram.is_folded(node))
    sources = list(islice(outside, _MAX_SOURCES))
    whole = diagram.boxes(graph.in_order([*sources, *nodes]))
    boxes = {}
    for node, box in whole.items():
        if node in sources:  # whatever makes it, to the match it is only an input
            title = shorten_name(graph[node].tensor_name(0), _MAX_CHARACTERS)
            boxes[node] = replace(box, title=title, category=Category.INPUT, lines=(), links=())
            continue
        unsaid = (line for line in numeric_attributes(graph[node]) if line not in box.lines)
        lines = (*box.lines, *islice(unsaid, _MAX_ATTRIBUTES))
        links = tuple(link for link in box.links if link.source in whole)
        boxes[node] = replace(box, lines=lines, links=links)
    tags: defaultdict[int, list[str]] = defaultdict(list)
    for node, words in marks:
        tags[node].append(words)
    return Figure(lay_out(boxes), lambda _: Label(), {node: [state] for node in tags}, tags)

"""A scene as an SVG document."""

from __future__ import annotations

from passlens.core.errors import UsageError
from passlens.core.graph import Value
from passlens.viewer.export.figure import Area, Figure
from passlens.viewer.export.markup import document
from passlens.viewer.export.painting import paint
from passlens.viewer.export.palette import Theme, read_palette
from passlens.viewer.scene import Scene
from passlens.viewer.scene.diagram import Link, Stroke
from passlens.viewer.scene.sheet import Route, Spot

_MARGIN = 16


def graph_svg(
    scene: Scene, area: Area | None = None, *, title: str = "Graph", theme: Theme = Theme.LIGHT
) -> str:
    """What the scene last showed, with its focus. The scene is left as it is.

    `area` is in the coordinates of the page's canvas, which Cytoscape's `extent()` gives.
    """
    if area is not None and not (area.width > 0 and area.height > 0):
        raise UsageError("the area to draw is empty")
    palette = read_palette(theme)
    picture = paint(_figure(scene), palette, area)
    return document(title, area or picture.area.grown(_MARGIN), [picture.markup], palette)


def _figure(scene: Scene) -> Figure:
    shown = scene.whole()
    overlay = shown["overlay"]
    states = {box: ["match"] for box in shown["matched"]}
    for box, classes in overlay["classes"]:
        states.setdefault(box, []).extend(classes)
    names = ("source", "port", "target", "targetPort", "stroke", "spots", "far")
    records = zip(*(overlay["links"][name] for name in names), strict=True)
    extra = {
        Link._make((*ends, Stroke(stroke))): Route(tuple(map(Spot._make, spots)), bool(far))
        for *ends, stroke, spots, far in records
    }
    return Figure(
        scene.sheet,
        lambda link: scene.labels([Value(link.source, link.port)])[0],
        states,
        dict(overlay["tags"]),
        extra,
        set(overlay["addedLinks"]),
        set(overlay["removedLinks"]),
    )

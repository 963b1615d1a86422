"""Draws a whole figure."""

from passlens.viewer.export.boxes import box_shapes
from passlens.viewer.export.figure import Area, Figure, Shape
from passlens.viewer.export.links import Links
from passlens.viewer.export.palette import Palette


def paint(figure: Figure, palette: Palette, window: Area | None = None) -> Shape:
    """Everything, or only what touches the window."""

    def shows(area: Area) -> bool:
        return window is None or area.touches(window)

    links = Links(figure, palette, window)
    tagged_last = sorted(figure.sheet.placed, key=lambda box: (bool(figure.tags.get(box)), box))
    near = (box for box in tagged_last if shows(figure.area_of(box).grown(16)))
    boxes = (shape for box in near for shape in box_shapes(figure, box, palette))
    shapes = [shape for shape in (*links.lines, *links.labels, *boxes) if shows(shape.area)]
    return Shape("\n".join(each.markup for each in shapes), Area.around(s.area for s in shapes))

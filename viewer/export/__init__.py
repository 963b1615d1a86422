"""Pictures as standalone SVG: no script, no external font, and the same bytes every time."""

from passlens.viewer.export.figure import Area
from passlens.viewer.export.graph import graph_svg
from passlens.viewer.export.palette import Theme
from passlens.viewer.export.rewrite import rewrite_svg

__all__ = ["Area", "Theme", "graph_svg", "rewrite_svg"]

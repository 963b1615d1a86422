"""Turns one of our SVG documents into a PNG."""

from defusedxml.ElementTree import fromstring

from passlens.core.errors import UsageError

_SHARP_SCALE = 3
_LEAST_LEGIBLE_SCALE = 0.7
_LONGEST_SIDE = 16_000
_MOST_PIXELS = 60_000_000


def rasterise(svg: str) -> bytes:
    import resvg_py

    root = fromstring(svg)
    width, height = float(root.attrib["width"]), float(root.attrib["height"])
    scale = min(
        _SHARP_SCALE, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / (width * height)) ** 0.5
    )
    if scale < _LEAST_LEGIBLE_SCALE:
        raise UsageError(
            f"the picture is {width:,.0f} by {height:,.0f} pixels, too large for a legible PNG; "
            "export an SVG, or one step"
        )
    # The fonts that a document names are seldom on Linux, and resvg would then draw no text.
    return resvg_py.svg_to_bytes(
        svg, zoom=scale, sans_serif_family="DejaVu Sans", monospace_family="DejaVu Sans Mono"
    )

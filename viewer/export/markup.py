"""Spells SVG. Looks are attributes, since slide programs ignore much of a stylesheet."""

import re
from html import escape

from passlens.viewer.export.figure import Area
from passlens.viewer.export.palette import Palette
from passlens.viewer.scene.geometry import SANS, Pen

_FORBIDDEN_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def number(value: float) -> str:
    return f"{round(value, 1) + 0.0:.1f}".removesuffix(".0")


def plain(words: str) -> str:
    return escape(_FORBIDDEN_IN_XML.sub("\ufffd", words))


def element(name: str, markup: str = "", **attributes: str | float | None) -> str:
    """An underscore in an attribute's name stands for a hyphen, and None leaves it out."""
    spelled = "".join(
        f' {key.replace("_", "-")}="{plain(value) if isinstance(value, str) else number(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{spelled}>{markup}</{name}>" if markup else f"<{name}{spelled}/>"


def text(words: str, x: float, y: float, fill: str, **look: str | float | None) -> str:
    return element("text", plain(words), x=x, y=y, fill=fill, **look)


def stroke(pen: Pen, palette: Palette) -> dict[str, str | float | None]:
    """The attributes of a line. A double one is drawn solid, and then split by another."""
    dashes = {"dashed": "6 3", "dotted": "2 2"}.get(pen.style or "")
    return {"stroke": palette[pen.colour], "stroke_width": pen.width, "stroke_dasharray": dashes}


def rectangle(area: Area, fill: str, **look: str | float | None) -> str:
    size = {"width": area.width, "height": area.height}
    return element("rect", "", x=area.left, y=area.top, **size, fill=fill, **look)


def document(title: str, area: Area, parts: list[str], palette: Palette) -> str:
    lines = ["", element("title", plain(title)), rectangle(area, palette["background"]), *parts, ""]
    root = element(
        "svg",
        "\n".join(lines),
        xmlns="http://www.w3.org/2000/svg",
        width=area.width,
        height=area.height,
        viewBox=" ".join(map(number, (area.left, area.top, area.width, area.height))),
        role="img",
        font_family=SANS,
        font_size=10,
        text_anchor="middle",
    )
    return f"{root}\n"

"""An exported picture has the page's geometry: the same outlines, and the same curves."""

import re
from xml.etree import ElementTree

import pytest

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.export import graph_svg
from passlens.viewer.scene import Focus
from tests.viewer.bare_page import bare_page

OUTLINES = """cy.$(".box, .stub, .tag").map((node) => [
    node.position().x - node.width() / 2, node.position().y - node.height() / 2,
    node.width(), node.height(), node.numericStyle("border-width"),
    node.hasClass("tag") ? [] : node.numericStyle("border-color")])"""
CURVES = """cy.edges().map((edge) => [
    edge.numericStyle("width"), edge.numericStyle("line-color"),
    edge.controlPoints().flatMap(({ x, y }) => [x, y])])"""


def skips(folder):
    """Twin links, one that passes a row, and one so long that it is drawn as stubs."""
    chain = " ".join(f"t{at + 1} = Tanh(t{at})" for at in range(45))
    ends = "a = Mul(t45, t45) b = Add(a, t44) y = Add(b, t0)"
    header = '<ir_version: 8, opset_import: ["" : 18]> g (float[2] t0) => (float[2] y)'
    (folder / "m.onnxtxt").write_text(f"{header} {{ {chain} {ends} }}")
    debugger = load(folder / "m.onnxtxt")
    nodes = [node.id for node in debugger.graph]
    marks = dict(zip(nodes[1:], ("error", "marked", "fits", "misfit"), strict=False))
    return debugger, Focus(selected=nodes[-2], marks=marks)


def previewed(_):
    debugger = load(TOUR)
    match = next(each for name in ("flatten", "crop-reshape") for each in debugger.matches(name))
    return debugger, Focus([match], current=match, preview=debugger.preview(match))


def rgb(colour):
    return list(bytes.fromhex(colour[1:])) if colour else []


def bends(path):
    return [float(n) for pair in re.findall(r"Q(\S+) (\S+)", path) for n in pair]


@pytest.mark.parametrize("make", [skips, previewed])
def test_the_page_and_the_export_draw_the_same(browser, tmp_path, make):
    with bare_page(browser) as bare:
        bare.open(*make(tmp_path))
        outlines, curves = bare.cy(OUTLINES), bare.cy(CURVES)
        with bare.lock:
            svg = ElementTree.fromstring(graph_svg(bare.scene))

    rectangles = [
        [float(each.get(name, 0)) for name in ("x", "y", "width", "height", "stroke-width")]
        + rgb(each.get("stroke"))
        for each in svg.iterfind(".//{*}rect")
    ]
    assert len(outlines) > 10
    for *numbers, colour in outlines:
        assert pytest.approx([*numbers, *colour], abs=0.06) in rectangles

    paths = [each.attrib for each in svg.iterfind(".//{*}path[@stroke]")]
    assert len(paths) == len(curves)
    assert any(bends(path["d"]) for path in paths)
    for width, colour, points in curves:
        alike = [
            path["d"]
            for path in paths
            if (float(path["stroke-width"]), rgb(path["stroke"])) == (width, colour)
        ]
        if max(points[::2]) - min(points[::2]) > 0.01:
            assert pytest.approx(points, abs=0.06) in map(bends, alike)
        else:  # a straight link is one stroke down
            lines = (re.fullmatch(r"M(\S+) (\S+)V(\S+)", path) for path in alike)
            spans = [tuple(map(float, line.groups())) for line in lines if line]
            assert any(abs(x - points[0]) < 0.06 and y1 < points[1] < y2 for x, y1, y2 in spans)

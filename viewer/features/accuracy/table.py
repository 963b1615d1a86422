"""The sortable table of nodes, or of weights, a page at a time."""

from __future__ import annotations

import re

from dash import html
from dash.development.base_component import Component

from passlens.core.accuracy.report import NodeAccuracy, db_text
from passlens.viewer.features.accuracy.actions import ROWS, TABLE
from passlens.viewer.features.accuracy.measurement import (
    NODE_COLUMNS,
    WEIGHT_COLUMNS,
    Column,
    Measurement,
    Order,
    Row,
)
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, paged, sends, tabs

_HINTS = {
    Column.NODE: "In the order in which they run",
    Column.LOCAL: "Signal to noise in dB, with exact inputs; lower is worse",
    Column.TOTAL: "Signal to noise in dB, with all the noise that came before",
    Column.CLIPPED: "The share of its values beyond the quantiser's range",
    Column.OVERFLOW: "Values that become inf or NaN, and then the share that becomes zero",
    Column.WEIGHT: "In the order in which they are read",
    Column.STORED: "Signal to noise in dB of the stored weight",
    Column.OUTLIER: "How many times its largest value exceeds the rest",
}
_LAYER = re.compile(r"(?<![^/])[^/]{0,12}\d/(?=.)")
_HEADINGS = {Column.CLIPPED: "Clip", Column.OVERFLOW: "Over"}


def table(
    session: Session, shown: Measurement, order: Order, selected: NodeAccuracy | None
) -> list[Component]:
    of_weights, rows = order.column in WEIGHT_COLUMNS, shown.rows(order)
    page, pager = paged(session, TABLE, len(rows), ROWS)
    headings = [_heading(each, order) for each in (WEIGHT_COLUMNS if of_weights else NODE_COLUMNS)]
    body = [_row(shown, rows[at], at - page.start, selected) for at in page]
    grid = html.Table([html.Thead(html.Tr(headings)), html.Tbody(body)], role="grid")
    content = grid if rows else aside("No weight was compared.")
    return [
        tabs("noise-tab", ("Nodes", "Weights"), "Weights" if of_weights else "Nodes"),
        html.Div(content, id="noise-rows"),
        html.Div(pager, id="noise-pages"),
    ]


def name_of(text: str) -> html.Span:
    """It is cut at its start, since scoped names differ at their ends."""
    return html.Span(html.Bdi(text), className="tail", title=text)


def short_name(text: str) -> list[html.Span]:
    """It keeps the first numbered scope, which tells the layers apart, and the end."""
    if (layer := _LAYER.search(text)) is None:
        return [name_of(text)]
    end = html.Span(html.Bdi(text[layer.end() :]), className="tail")
    return [html.Span([html.Span(layer[0]), end], className="short", title=text)]


def share_text(share: float) -> str:
    return "" if not share else "<0.1%" if share < 0.001 else f"{share:.1%}"


def _heading(column: Column, order: Order) -> html.Th:
    way = "none" if column != order.column else "descending" if order.reverse else "ascending"
    events = sends("sort-noise", column, sort=way, label=str(column))
    return html.Th(_HEADINGS.get(column, str(column)), title=_HINTS[column], tabIndex=0, **events)


def _row(shown: Measurement, row: Row, at: int, selected: NodeAccuracy | None) -> html.Tr:
    node, weight = row.node, row.weight
    if weight:
        figures = [_db(weight.db), f"{weight.outlier:.0f}×" if weight.outlier >= 2 else ""]
    else:
        beyond = "inf" if node.overflow else share_text(node.underflow) and "to 0"
        figures = [_db(node.local_db), _db(node.total_db), share_text(node.clipped), beyond]
    swatch = html.Span(className=f"swatch heat-{shown.level(node)}")
    name = html.Div([swatch, *short_name(weight.name if weight else node.name)])
    events = sends("show-noise", node.id, selected=node is selected)
    cells = [html.Td(name), *map(html.Td, figures)]
    return html.Tr(cells, id=f"noise-{at}", tabIndex=0, **events)


def _db(db: float | None) -> str:
    return "" if db is None else db_text(db).replace("all noise", "−∞")

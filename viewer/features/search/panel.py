"""The search box and its hits."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.dialects import definition_of
from passlens.core.wording import counted
from passlens.viewer.features.search.state import Search
from passlens.viewer.scene.captions import shorten_name
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, field, pager, sends, window

_ROWS = 12
_PATH_CHARACTERS = 28


def render(session: Session) -> html.Div:
    box = field("search-box", "Search")
    palette = button("palette", "Ctrl K", "key", label="Commands")
    hits = _hits(session.view.search) if session.view.search else []
    parts = [box, palette, html.Div(hits, id="hits", role="listbox")]
    model: dict[str, Any] = {"data-model": str(id(session.debugger))}
    return html.Div(parts, id="search", role="search", **model)


def _hits(search: Search) -> list[Component]:
    shown = window(len(search.hits), search.at, _ROWS)
    rows = [
        html.Div(
            [html.Span(search.hits[at].label), html.Small(_kind(search, at))],
            className="row",
            role="option",
            **sends("show-node", search.hits[at].id, selected=at == search.at),
        )
        for at in shown
    ]
    if not rows:
        return [html.Div(f'No name, op or module holds "{search.text}".', className="aside")]
    total = counted(len(search.hits), "hit")
    links = pager(len(search.hits), shown, _ROWS, "walk-hits", lambda start: start - search.at)
    return [*rows, *links, html.Div(f"{search.at + 1} of {total} · ↑ ↓ Enter", className="aside")]


def _kind(search: Search, at: int) -> str:
    node = search.hits[at]
    stated = definition_of(node.dialect).structure.modules(node)
    module = stated and shorten_name(stated[-1].path, _PATH_CHARACTERS)
    return " · ".join(filter(None, [node.op, module or "", "gone" * (node.id in search.gone)]))


PANELS = (Panel("search", Slot.TOP, render),)

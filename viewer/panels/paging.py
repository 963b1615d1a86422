"""The links under a long list, of which only one page is drawn."""

from __future__ import annotations

from collections.abc import Callable

from dash import html
from dash.development.base_component import Component

from passlens.viewer.panels.controls import sends, window
from passlens.viewer.state import Session


def pager(
    length: int, shown: range, size: int, action: str, text: Callable[[int], object] = str
) -> list[Component]:
    """Links reach 1, 10, 100… pages each way, so any page is a few clicks off.

    `text` gives the action's text for the index that a page starts on.
    """
    if length <= size:
        return []
    page, last = shown.start // size, (length - 1) // size
    strides = (way * 10**power for power in range(len(str(last))) for way in (-1, 1))
    pages = sorted({0, page, last, *(page + by for by in strides if 0 <= page + by <= last)})
    links = [
        html.A(
            f"{each + 1:,}",
            role="link",
            tabIndex=0,
            **sends(action, text(each * size), label=f"Page {each + 1}", current=each == page),
        )
        for each in pages
    ]
    span = html.Small(f"{shown.start + 1:,}–{shown.stop:,} of {length:,}")
    return [html.Div([span, *links], className="pager")]


def paged(session: Session, name: str, length: int, size: int) -> tuple[range, list[Component]]:
    """The part to show of a list with no current row, and its pager. `name` tells lists apart."""
    shown = window(length, max(min(session.pages.get(name, 0), length - 1), 0), size)
    return shown, pager(length, shown, size, "turn-page", lambda start: f"{start} {name}")

"""Lines of a recorded program, as the trace holds them. No file is ever opened."""

from __future__ import annotations

import json
from collections.abc import Iterable
from textwrap import dedent
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger.provenance import Place
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, sends


def listing(session: Session, place: Place, edits: Iterable[Place] = ()) -> Component:
    """The place's line is marked, and recording/marked-line.js scrolls to it."""
    excerpt = place.excerpt
    if not excerpt.holds(place):
        return aside(f"The trace holds no text for {place}.")
    edited = {each.line for each in edits if excerpt.holds(each)}
    breakpoints = session.debugger.breakpoints
    texts = dedent("\n".join(line.replace("\n", " ") for line in excerpt.lines).expandtabs(4))
    rows = []
    for number, text in enumerate(texts.split("\n"), start=excerpt.first):
        look = "marked" if number == place.line else "edited" if number in edited else ""
        point = excerpt.file, number
        events = sends("break-line", json.dumps(point), checked=point in breakpoints.lines)
        reachable: dict[str, Any] = {"tabIndex": 0} if look else {}
        rows.append(
            html.Div(_line(number, text), className=look, role="switch", **events, **reachable)
        )
    data: dict[str, Any] = {"data-place": f"{excerpt.function} {place}"}
    hint = "Click a line to set a breakpoint on it"
    return html.Div(rows, className="code", title=hint, disable_n_clicks=True, **data)


def _line(number: int, text: str) -> list[Component]:
    """The indent is drawn at half its width, and a line that wraps goes on to the right of it."""
    body = text.lstrip(" ")
    style = {"marginLeft": f"{(len(text) - len(body)) / 2}ch"}
    return [
        html.Small(str(number), disable_n_clicks=True),
        html.Code(body, style=style, disable_n_clicks=True),
    ]

"""The Matches tab while the editor holds a pattern, which is no pass yet."""

from __future__ import annotations

from dash import html
from dash.development.base_component import Component

from passlens.viewer.features.rule_editor.state import editor_of
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, node_link, sends

_MOST_ROWS = 50


def content(session: Session) -> list[Component]:
    editor, graph = editor_of(session), session.graph
    matches, index = editor.matches, editor.index
    body: list[Component] = [aside("It is no pass yet, so Step does not apply it.")]
    if index is not None:
        cells: list[Component] = []
        for role, node in matches[index].roles.items():
            cells += [html.Dt(role), html.Dd(node_link(graph[node]))]
        body.append(html.Div(html.Dl(cells), id="match-roles"))
    start = (index or 0) // _MOST_ROWS * _MOST_ROWS
    rows = [
        html.Div(
            [html.Small(f"{at + 1:,}"), html.Span(graph[match.anchor].label)],
            className="row",
            role="option",
            tabIndex=0,
            title=graph[match.anchor].label,
            **sends("pick-typed", match.anchor, selected=at == index),
        )
        for at, match in enumerate(matches[start : start + _MOST_ROWS], start)
    ]
    if rows:
        body.append(html.Div(rows, id="match-list", role="listbox"))
    if len(rows) < len(matches):
        body.append(aside(f"The editor's arrows go through all {len(matches):,}."))
    return [html.Div(body, className="body")]

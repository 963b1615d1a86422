"""The list of a recording's graphs."""

from __future__ import annotations

from dash import html

from passlens.core.debugger.provenance import RecordedGraph
from passlens.core.wording import counted
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import paged, sends

_PAGE = 50


def render(session: Session) -> html.Section:
    if (program := session.record.program) is None or len(program.graphs) < 2:
        return html.Section([], id="graphs")
    shown, pager = paged(session, "graphs", len(program.graphs), _PAGE)
    rows = [_row(each, program.number) for each in program.graphs[shown.start : shown.stop]]
    heading = html.H2(counted(len(program.graphs), "graph"))
    return html.Section(
        [heading, html.Div(rows, id="graph-list", role="listbox"), *pager], id="graphs"
    )


def _row(graph: RecordedGraph, chosen: int) -> html.Div:
    return html.Div(
        [html.Span(graph.name), html.Small(counted(graph.steps, "step"))],
        id=f"graph-{graph.number}",
        className="row",
        role="option",
        title=graph.name,
        tabIndex=0,
        **sends("choose-graph", graph.number, selected=graph.number == chosen),
    )

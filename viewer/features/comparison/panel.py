"""Two points of the history: the line above the graph, and the list of changes."""

from collections import Counter
from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from passlens.core.graph import Kind, Node
from passlens.core.wording import counted
from passlens.viewer.features.comparison.state import Change, Comparison
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, button, jump_link, sends, step_link, window

_ROWS = 40
_MOST_OPS = 4
_MOST_STEPS = 3


def summary(comparison: Comparison) -> list[Component]:
    earlier = f"step {comparison.earlier:,}" if comparison.earlier else "the start"
    delta = comparison.delta
    gone, new = (sum(n.kind is Kind.OP for n in nodes) for nodes in (delta.removed, delta.added))
    changed = sum(len(change.changed) for change in comparison.changes)
    counts = [
        html.Span(f"− {counted(gone, 'node')} went", className="went"),
        html.Span(f"+ {new:,} came", className="came"),
        html.Span(f"~ {changed:,} changed", className="altered"),
    ]
    headline = html.Strong(f"From {earlier} to step {comparison.later:,}")
    hint = html.Small("Shift-click the timeline for another point")
    return [
        html.Div([headline, html.Small(counts)], id="span", role="status"),
        hint,
        button("end-comparison", "Done"),
    ]


def render(session: Session, comparison: Comparison) -> html.Section:
    total, current = len(comparison.changes), comparison.current
    heading = [
        html.H2("Changes"),
        html.Span(f"{comparison.at + 1:,} of {total:,}" if total else "", id="change-at"),
        *(
            html.Button(face, className="quiet", title=f"{name} ({key})", **sends(act, label=name))
            for face, name, key, act in (
                ("‹", "Previous change", "k", "previous-match"),
                ("›", "Next change", "j", "next-match"),
            )
        ),
    ]
    nothing = "No operation differs." if comparison.delta else "The two graphs are the same."
    body = [
        html.Div(_steps(session, current) if current else aside(nothing), id="change-steps"),
        html.Div(_rows(comparison), id="change-list", className="body", role="listbox"),
    ]
    return html.Section([html.Div(heading, className="heading"), *body], id="match")


def _steps(session: Session, change: Change) -> list[Component]:
    node = change.nodes[0].id
    links: list[Component] = [
        step_link(session.debugger, n, node) for n in change.steps[:_MOST_STEPS]
    ]
    if later := change.steps[_MOST_STEPS:]:
        links.append(
            jump_link(f"and {len(later):,} more, up to step {later[-1]:,}", later[-1], node)
        )
    return [html.Small("made by"), html.Div(links)]


def _rows(comparison: Comparison) -> list[Component]:
    def row(content: str | list[Component], at: int, look: str) -> html.Div:
        events = sends("choose-change", at, selected=at == comparison.at)
        return html.Div(content, className=look, role="option", tabIndex=0, **events)

    changes = comparison.changes
    shown = window(len(changes), comparison.at, _ROWS)
    rows: list[Component] = []
    if shown.start:
        rows.append(row(f"{shown.start:,} earlier…", shown.start - 1, "row aside"))
    rows += [row(_words(changes[at]), at, "change") for at in shown]
    if later := len(changes) - shown.stop:
        rows.append(row(f"{later:,} more…", shown.stop, "row aside"))
    return rows


def _words(change: Change) -> list[Component]:
    sides = [("−", "went", change.removed), ("+", "came", change.added)]
    sides.append(("~", "altered", change.changed))
    said = [html.Span(f"{sign}\xa0{_ops(ns)} ", className=look) for sign, look, ns in sides if ns]
    where = change.nodes[0].label
    return [html.Div(said or f"{_ops(change.rewired)} rewired"), html.Small(where, title=where)]


def _ops(nodes: Sequence[Node]) -> str:
    counts = Counter(node.full_op for node in nodes)
    named = [op if n == 1 else f"{n:,}\xa0{op}" for op, n in counts.most_common(_MOST_OPS)]
    return ", ".join(named) + (", …" if len(counts) > _MOST_OPS else "")

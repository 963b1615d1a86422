"""The note on the step that was reached, the offer of earlier work, and saving a trace.

notes/editor.js fills in the editor.
"""

import time
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.wording import counted
from passlens.viewer.features.traces.actions import HOLDS_SOURCE, trace_name
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, field, sends


def render(session: Session) -> html.Div:
    notes, number = session.notes, session.history.position
    title = "" if number else session.record.title
    if session.running or session.view.comparison:
        return html.Div([], id="note", className="")
    if notes.is_writing:
        data: dict[str, Any] = {"data-step": number, "data-text": notes.text, "data-title": title}
        parts = [
            html.H3(f"Note on step {number:,}" if number else "Note on the start"),
            html.Div(id="note-editor", disable_n_clicks=True, **data),
            html.Div([html.Small("Kept as you type"), button("end-note")], className="end"),
        ]
        return html.Div(parts, id="note", className="writing")
    if not notes.text and not title:
        return html.Div([], id="note", className="")
    heading = html.H2(title) if title else html.H3(f"Step {number:,}" if number else "Start")
    parts = [
        html.Div([heading, button("note", "✎", "quiet")], className="end"),
        html.Div(notes.text, className="text", role="note"),
    ]
    return html.Div(parts, id="note", className="reading")


def render_autosave(session: Session) -> html.Div:
    draft, problem = session.autosave.offer, session.autosave.problem
    if problem:
        text = f"Your work is not being saved automatically: {problem}"
        return html.Div([html.Span(text)], id="autosave", className="failed", role="alert")
    if draft is None:
        return html.Div([], id="autosave", className="", role="alert")
    kinds = ((draft.by_hand, "manual step"), (draft.notes, "note"), (draft.rules, "rule"))
    held = " and ".join(counted(*kind) for kind in kinds if kind[0]) or "changes to the notes"
    when = time.strftime("%d %b, %H:%M", time.localtime(draft.saved_at))
    parts = [
        html.Div(
            [html.Strong("You have unsaved work on this model"), html.Small(f"{held}, {when}")]
        ),
        button("restore", style="primary"),
        button("discard-draft"),
        button("put-off-draft", "×", "quiet"),
    ]
    return html.Div(parts, id="autosave", className="", role="alert")


def trace_form(session: Session) -> list[Component]:
    """The second half of the Save dialog."""
    about = "The model with every step, verdict and note, to open again or to pass on."
    if session.record.program:
        about += f" {HOLDS_SOURCE}"
    row: list[Component] = [button("download-trace")]
    if not session.is_guest:
        name = field("trace-name", "Name of the trace", trace_name(session))
        row = [name, html.Button("Save trace", **sends("save-trace")), *row]
    return [html.Div([html.H3("Trace"), html.Small(about), html.Div(row)], id="trace-form")]


PANELS = (
    Panel("note", Slot.BELOW_GRAPH, render, rank=-1),
    Panel("autosave", Slot.ABOVE_GRAPH, render_autosave, rank=-1),
)

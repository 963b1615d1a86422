"""The model's name, and the buttons that step."""

from dash import html

from passlens.viewer.session.conditions import has_steps_ahead, has_steps_behind
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode
from passlens.viewer.widgets import Panel, Slot, button


def render_model(session: Session) -> html.Div:
    graph, name = session.graph, session.path.name if session.path else "model"
    return html.Div(
        [
            html.Strong(name, id="model-name", title=name),
            html.Span(f"{graph.op_count} nodes", id="status"),
        ],
        id="model",
    )


def render_stepping(session: Session) -> html.Div:
    running = session.running is not None
    back = [
        button("undo", disabled=not has_steps_behind(session)),
        button("redo", disabled=not has_steps_ahead(session)),
    ]
    forward = [
        button("preview", disabled=running, pressed=session.view.mode is Mode.PREVIEWING),
        button("step", style="primary", disabled=running),
        button("run-pass", disabled=running),
        button("run-all", disabled=running),
    ]
    return html.Div([html.Div(row, className="group") for row in (back, forward)], id="stepping")


PANELS = (
    Panel("model", Slot.TOP, render_model, rank=-2),
    Panel("stepping", Slot.TOP, render_stepping),
)

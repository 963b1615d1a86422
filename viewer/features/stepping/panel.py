"""The model's name, and the buttons that step."""

from dash import html

from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode
from passlens.viewer.widgets import Panel, Slot, button


def render_model(session: Session) -> html.Div:
    graph, path = session.graph, session.path
    return html.Div(
        [
            html.Strong(path.name if path else "model", id="model-name"),
            button("layout", graph.info.layout, "chip"),
            html.Span(f"{graph.op_count} nodes", id="status"),
        ],
        id="model",
    )


def render_stepping(session: Session) -> html.Div:
    history, running = session.history, session.running is not None
    at_start, at_end = history.position == 0, history.position == len(history.steps)
    back = [
        button("reset", disabled=running or at_start),
        button("undo", disabled=running or at_start),
        button("redo", disabled=running or at_end),
    ]
    forward = [
        button("preview", disabled=running, pressed=session.view.mode is Mode.PREVIEWING),
        button("step", style="primary", disabled=running),
        button("run-pass", disabled=running),
        button("run-all", disabled=running),
    ]
    return html.Div([html.Div(row, className="group") for row in (back, forward)], id="stepping")


PANELS = (Panel("model", Slot.TOP, render_model), Panel("stepping", Slot.TOP, render_stepping))

"""The rows of buttons."""

from dash import html

from passlens.core.debugger import internals
from passlens.viewer.panels.controls import button
from passlens.viewer.state import Session


def render_model(session: Session) -> html.Div:
    graph, path = session.debugger.graph, internals(session.debugger).path
    return html.Div(
        [
            html.Strong(path.name if path else "model", id="model-name"),
            button("layout", graph.info.layout, "chip"),
            html.Span(f"{graph.op_count} nodes", id="status"),
        ],
        id="model",
    )


def render_stepping(session: Session) -> html.Div:
    history, running = internals(session.debugger).history, session.run is not None
    at_start, at_end = history.position == 0, history.position == len(history.steps)
    back = [
        button("reset", disabled=running or at_start),
        button("undo", disabled=running or at_start),
        button("redo", disabled=running or at_end),
    ]
    forward = [
        button("preview", disabled=running, pressed=session.previewing),
        button("step", style="primary", disabled=running),
        button("run-pass", disabled=running),
        button("run-all", disabled=running),
    ]
    return html.Div([html.Div(row, className="group") for row in (back, forward)], id="stepping")


def render_files(session: Session) -> html.Div:
    running = session.run is not None
    files = [button("open"), button("save"), button("download", disabled=running), button("share")]
    return html.Div(
        [
            html.Div(files, className="group"),
            button("theme", "◐", "quiet"),
            button("keys", "?", "quiet"),
        ],
        id="files",
    )


def render_camera(session: Session) -> html.Div:
    zoom = [button("zoom-out", "−"), button("zoom-in", "+"), button("fit"), button("centre")]
    views = [
        button("tidy"),
        button("focus", pressed=session.scene.is_close_up),
        button("op-counts"),
    ]
    return html.Div([html.Div(zoom, className="group"), *views], id="camera")

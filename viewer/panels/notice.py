"""A message that stays until it is dismissed or the user moves on."""

from dash import html

from passlens.viewer.panels.controls import sends
from passlens.viewer.state import Session


def render(session: Session) -> html.Div:
    notice = session.notice
    if notice is None:
        return html.Div([], id="notice", className="", role="alert")
    text = html.Div([html.P(line) for line in (notice.text, *notice.notes)])
    dismiss = html.Button("×", className="quiet", **sends("dismiss", label="Dismiss"))
    look = "failed" if notice.is_error else ""
    return html.Div([text, dismiss], id="notice", className=look, role="alert")

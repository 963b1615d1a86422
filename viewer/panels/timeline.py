from dash import html

from passlens.viewer.state import Session


def render(session: Session) -> html.Div:
    return html.Div(id="timeline")

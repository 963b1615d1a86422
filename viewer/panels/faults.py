"""What is wrong with a broken model."""

from dash import html

from passlens.viewer.panels.controls import sends
from passlens.viewer.state import Session
from passlens.viewer.state.news import counted

_MOST = 50


def render(session: Session) -> html.Section:
    faults = session.tally.faults
    rows = [
        html.Div(fault.message, role="link", tabIndex=0, **sends("show-node", fault.nodes[0]))
        for fault in faults[:_MOST]
    ]
    if len(faults) > _MOST:
        rows.append(html.Div(f"and {len(faults) - _MOST:,} more", className="aside"))
    heading = html.H2(f"Broken model: {counted(len(faults), 'fault')}")
    return html.Section([heading, *rows] if faults else [], id="faults")

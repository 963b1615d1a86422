"""The recorded command, how it ended, and the recording's remarks."""

from pathlib import PureWindowsPath

from dash import html
from dash.development.base_component import Component

from passlens.viewer.features.recording import graphs
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, link


def render(session: Session) -> html.Section:
    if (program := session.record.program) is None:
        return html.Section([], id="program", className="")
    command = " ".join(PureWindowsPath(word).name or word for word in program.command)
    parts: list[Component] = [
        html.H2("The program failed" if program.failure else "Recording"),
        html.Code(command, title=" ".join(program.command)),
    ]
    if program.failure:
        parts.append(html.P(link(program.failure, "show-failure"), id="failure"))
    parts += [html.P(remark, className="aside") for remark in program.remarks]
    return html.Section(parts, id="program", className="failed" if program.failure else "")


PANELS = (
    Panel("program", Slot.LEFT, render, rank=-3),
    Panel("graphs", Slot.LEFT, graphs.render, rank=-2),
)

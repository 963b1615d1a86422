"""The user's files of rules, and what the last save of them did."""

import os

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import internals
from passlens.viewer.panels.controls import aside
from passlens.viewer.state import Session


def render(session: Session) -> html.Section:
    files, report = internals(session.debugger).finders.extensions.files, session.rules

    def short(text: str) -> html.P:
        shown = text
        for file in files:
            shown = shown.replace(f"{file.parent}{os.sep}{file.name}", file.name)
        return html.P(shown, title=text)

    body: list[Component]
    if report.unwatched:
        state = "✗ not watched"
        body = [short(report.unwatched), aside("Restart passlens to take up further saves.")]
    elif report.error:
        state = "✗ not loaded"
        body = [short(report.error), aside("The rules from before this save still run.")]
    elif report.reloads:
        state = f"✓ reload {report.reloads}"
        body = [short(line) for line in report.lines] or [aside("It matches where it did.")]
    else:
        state, body = "watching", [aside("Save the file to reload it.")]
    names = html.Strong(", ".join(file.name for file in files), title="\n".join(map(str, files)))
    return html.Section(
        [html.Div([names, html.Small(state)]), *body] if files else [],
        id="rules",
        className="failed" if report.error or report.unwatched else "",
        role="status",
    )

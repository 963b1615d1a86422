"""The user's files of rules with what the last save did, and the tab that describes a pass."""

import os
from pathlib import Path

from dash import html
from dash.development.base_component import Component

from passlens.core.diff.replay import Replay
from passlens.core.rule_text import TextRule
from passlens.core.trace.passes import Recorded
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, aside, link


def render(session: Session) -> html.Section:
    files, report = session.finders.extensions.files, session.rules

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
    parts: list[Component] = [html.Div([names, html.Small(state)]), *body] if files else []
    if halted := session.finders.halted:
        text = html.Span(f"Stopped or crashed: {', '.join(halted)}. ")
        parts.append(html.P([text, link("Try again", "try-again")], id="halted"))
    return html.Section(
        parts,
        id="rules",
        className="failed" if report.error or report.unwatched else "",
        role="status",
    )


def description(session: Session, name: str) -> list[Component]:
    pipeline = session.debugger.pipeline
    each = pipeline[name]

    def named(names: tuple[str, ...]) -> list[Component]:
        return [link(n, "choose-pass", n) if n in pipeline else html.Span(n) for n in names]

    condition = ""
    if each.condition is not None:
        count = session.matches.counts.get(name)
        condition = "…" if count is None else count.obstacle or "holds"
    facts: list[tuple[str, str | list[Component]]] = [
        ("phase", each.phase.value),
        ("after", named(each.after)),
        ("before", named(each.before)),
        ("formats", ", ".join(each.formats) or "all"),
        ("condition", condition),
        ("then", "cleans up" if each.clean_up else ""),
    ]
    cells = [cell for term, text in facts if text for cell in (html.Dt(term), html.Dd(text))]
    about = [*(html.P(paragraph) for paragraph in each.doc.split("\n\n")), html.Dl(cells)]
    if isinstance(each, Replay | Recorded):
        return about
    if isinstance(each, TextRule):
        edit = link("Edit this rule", "edit-rule", name)
        return [html.Pre(_lines(each.text)), html.P(edit), html.Dl(cells)]
    source = each.source
    if not each.source_file:  # a program, say, whose source is its command
        return [*about, html.H3("Source"), html.Pre(_lines(source))] if source else about
    where = f"{Path(each.source_file).name}, line {each.source_line}"
    return [
        *about,
        html.H3("Source"),
        html.Small(where, title=each.source_file),
        html.Pre(_lines(source)) if source else aside("Python has kept no source for it."),
    ]


def _lines(source: str) -> list[Component]:
    """A line that wraps goes on to the right of its own indent."""
    hangs = [(line, len(line) - len(line.lstrip(" ")) + 2) for line in source.splitlines(True)]
    return [
        html.Span(line, style={"paddingLeft": f"{hang}ch", "textIndent": f"-{hang}ch"})
        for line, hang in hangs
    ]


PANELS = (Panel("rules", Slot.LEFT, render, rank=1),)

"""The tab that describes a pass: its docstring, its place in the schedule and its source."""

from pathlib import Path

from dash import html
from dash.development.base_component import Component

from passlens.core.diff.replay import Replay
from passlens.viewer.panels.controls import aside, link
from passlens.viewer.state import Session


def description(session: Session, name: str) -> list[Component]:
    pipeline = session.debugger.pipeline
    each = pipeline[name]

    def named(names: tuple[str, ...]) -> list[Component]:
        return [link(n, "choose-pass", n) if n in pipeline else html.Span(n) for n in names]

    condition = ""
    if each.condition is not None:
        count = session.tally.counts.get(name)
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
    if isinstance(each, Replay):
        return about
    where = f"{Path(each.source_file).name}, line {each.function.__code__.co_firstlineno}"
    source = each.source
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

"""The tab that describes a pass: its docstring, its place in the schedule and its source."""

from pathlib import Path

from dash import html
from dash.development.base_component import Component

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
    where = f"{Path(each.source_file).name}, line {each.function.__code__.co_firstlineno}"
    source = each.source
    return [
        *(html.P(paragraph) for paragraph in each.doc.split("\n\n")),
        html.Dl(cells),
        html.H3("Source"),
        html.Small(where, title=each.source_file),
        html.Pre(source, tabIndex=0) if source else aside("Python has kept no source for it."),
    ]

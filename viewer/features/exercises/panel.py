"""The exercise's card: the task, a checklist of its parts, and why the first that fails does."""

from __future__ import annotations

from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.exercises.grade import Part
from passlens.viewer.examples import exercise_after
from passlens.viewer.features.exercises.state import Grading
from passlens.viewer.features.rule_editor.state import editor_of
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, link, sends


def render(session: Session) -> html.Section:
    grading = session.state(Grading)
    if grading.exercise is None:
        return html.Section([], id="exercise")
    parts = grading.grade.parts if grading.grade else ()
    busy: dict[str, Any] = {"aria-busy": str(grading.is_pending).lower()}
    return html.Section(
        [
            html.P([html.Strong("Exercise. "), grading.exercise.task], id="exercise-task"),
            html.Ul(list(map(_item, parts)), id="exercise-parts", **busy),
            html.P(_verdict(session, grading), id="exercise-verdict", role="status"),
        ],
        id="exercise",
    )


def _item(part: Part) -> html.Li:
    text = f"{'✓' if part.passed else '✗'} {part.title}"
    face = text if part.node is None else link(text, "show-node", part.node)
    return html.Li(face, className="passed" if part.passed else "failed", title=part.reason)


def _verdict(session: Session, grading: Grading) -> list[Component | str]:
    editor, start = editor_of(session), grading.exercise and grading.exercise.start
    if (not editor.is_open and not grading.grade) or (start and not editor.text.strip()):
        return [html.Button("Write the rule", className="primary", **sends("answer"))]
    if grading.problem:
        return [f"The rule could not be graded: {grading.problem}"]
    if grading.is_pending and (grading.grade is None or grading.grade.passed):
        return ["Grading…"]
    if grading.grade is None:
        return [
            "It is graded as you type, once it is a whole rule: ",
            html.Code("pattern => result"),
        ]
    if grading.grade.passed:
        return _solved(session)
    part = grading.grade.failures[0]
    reason, hint = f"{part.reason.rstrip('.')}. ", html.Em(part.hint)
    if part.node is None:
        return [f"{part.title.capitalize()}? No: {reason}", hint]
    return ["At ", link(part.name, "show-node", part.node), f", {reason}", hint]


def _solved(session: Session) -> list[Component | str]:
    praise: list[Component | str] = [html.Strong("Solved. "), "Step or Run all applies your rule."]
    if following := exercise_after(session.path):
        praise += [" Next: ", link(following.title, "open-lesson", following.name)]
    else:
        praise += [" Next, ", link("open a model or a lesson", "open"), "."]
    return praise


PANELS = (Panel("exercise", Slot.BELOW_GRAPH, render, rank=2),)

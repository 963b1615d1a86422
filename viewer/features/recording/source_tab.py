"""The tab with the code that made a step, or at which the program failed."""

from __future__ import annotations

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger.provenance import Place
from passlens.viewer.features.checks.check_tab import SIGNS
from passlens.viewer.features.recording.code import listing
from passlens.viewer.features.recording.state import Recording, Shown, frames_of, shown_source
from passlens.viewer.features.timeline.track import outer_passes
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import PassTab
from passlens.viewer.widgets import aside, link, sends


def heading(session: Session) -> tuple[str, str, list[Component]]:
    """The step's pass, which step it is, and its verdict."""
    if (shown := shown_source(session)) is None:
        return "Source", "", []
    if shown.step is None:
        return "The program failed", "", []
    when = "next, " * (shown.number > session.history.position) + f"step {shown.number:,}"
    if (check := session.checks.verdicts.of(shown.number)) is None:
        return shown.step.pass_name, when, []
    verdict = link(f"{SIGNS[check.verdict]} {check.verdict}", "pass-tab", PassTab.CHECK)
    said = html.Span(verdict, id="match-check", className=check.verdict, title=str(check))
    return shown.step.pass_name, when, [said]


def content(session: Session) -> list[Component]:
    if (shown := shown_source(session)) is None:
        last = session.history.last
        text = "The recorded program did not make this step." if last else "No step was recorded."
        return [html.Div(aside(text), id="source")]
    parts = [html.Div(_remarks(session, shown), id="source-remarks")]
    if place := session.state(Recording).place_in(shown):
        frames = [_frame(at, each, shown, place) for at, each in enumerate(frames_of(shown))]
        code = listing(session, place, shown.edits)
        return [html.Div([*parts, code, html.Div(frames, id="stack", role="listbox")], id="source")]
    return [html.Div([*parts, aside("The recording has no line for it.")], id="source")]


def _remarks(session: Session, shown: Shown) -> list[Component]:
    recording, step = session.state(Recording), shown.step
    if step is None or step.source is None:
        back = [link("Show the last step's code", "source")] if session.history.last else []
        return [html.P(recording.program.failure, className="problem"), *back]
    said: list[Component] = [
        html.P(f"It breaks the graph: {fault}", className="problem")
        for fault in recording.faults_of(shown.number)
    ]
    search = session.checks.bisection
    if search and (found := search.result) and found.first_bad is step and not said:
        numbers = link("See the numbers", "pass-tab", PassTab.CHECK)
        how = f"It changes the results: {found.check.reason.rstrip('.')}. "
        said.append(html.P([how, numbers], className="problem"))
    if split := step.source.split:
        said.append(html.P(f"This step is the diff's guess: {split}", className="guess"))
    if outer := outer_passes(step):
        said.append(html.Small("In " + " › ".join(run.name for run in outer)))
    return said


def _frame(index: int, frame: Place, shown: Shown, chosen: Place) -> html.Div:
    also = "" if index < len(shown.stack) else "also edits: "
    return html.Div(
        [html.Span(also + frame.excerpt.function), html.Small(str(frame))],
        className="row",
        role="option",
        tabIndex=0,
        title=frame.excerpt.file,
        **sends("choose-frame", index, selected=frame == chosen),
    )

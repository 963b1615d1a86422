"""The line above the graph: what just happened and what comes next, or a run's progress."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.diff.replay import Replay
from passlens.core.verify.compare import Agreement
from passlens.core.wording import counted
from passlens.viewer.features.accuracy import panel as accuracy
from passlens.viewer.features.comparison import panel as comparison
from passlens.viewer.features.pipeline.state import fruitless_pass
from passlens.viewer.features.status.state import status_of_step
from passlens.viewer.features.stepping.coming import is_out_of_turn, next_in_words
from passlens.viewer.session.jobs import Job
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, link

_NAMED_SECONDS = 1


def render(session: Session) -> html.Div:
    if (task := session.slow_task) and task.seconds >= _NAMED_SECONDS:
        account = [html.Span(str(task), id="progress-text"), html.Progress(id="progress", max="1")]
        return html.Div([*account, button("stop")], id="narration", className="running slow")
    if session.running:
        return html.Div(_progress(session.running), id="narration", className="running")
    if session.view.comparison:
        parts = comparison.summary(session.view.comparison)
        return html.Div(parts, id="narration", className="comparing")
    if state := session.accuracy:
        return html.Div(accuracy.narration(session, state), id="narration", className="")
    failed = session.status is not None and session.status.is_error
    halves = [
        html.Div(_past(session), id="past", className="failed" if failed else "", role="status"),
        html.Div(_future(session), id="future"),
    ]
    return html.Div(halves, id="narration", className="")


def _progress(job: Job[Any]) -> list[Component]:
    done = job.progress()
    share = f"{done:.3f}" if done else None
    return [
        html.Span(job.caption() or job.title, id="progress-text"),
        html.Progress(id="progress", value=share, max="1"),
        button("stop"),
    ]


def _past(session: Session) -> list[Component]:
    status, last = session.status, session.history.last
    if status is None and last:  # the steps were taken from Python
        status = status_of_step(session.graph, last)
    if status is None:
        return [html.Span("The model as it was opened"), html.Small("No step taken yet")]
    headline = (
        html.Span(status.headline)
        if status.node is None
        else link(status.headline, "show-node", status.node)
    )
    return [headline, html.Small(status.detail, title=status.detail)]


def _end(session: Session) -> list[Component]:
    """Why no step is left, which is not always good news."""
    matches = session.matches
    program, last = session.record.program, session.history.last
    if program and (last is None or last.source):
        if program.failure:
            return [link("The program failed", "show-failure"), html.Small(program.failure)]
        advice = "Bisect finds a step that changes the results" if last else "It made no step"
        return [html.Span("The end of the recording"), html.Small(advice, title=advice)]
    if failed := +matches.failed:
        name, _ = next(reversed(failed))
        headline = f"Ended with {counted(failed.total(), 'error')}"
        return [link(headline, "choose-pass", name), html.Small(f"{name} left work undone")]
    if faults := session.faults:
        first = faults[0].message
        return [html.Span("The model is broken"), html.Small(first, title=first)]
    if own := fruitless_pass(session):
        ways = [link("See its misses", "misses", own), html.Span(", or ask a node Why not?")]
        return [html.Span(f"{own} matches nowhere"), html.Small(ways)]
    if all(isinstance(each, Replay) for each in matches.passes):
        if session.history.position:
            whole = link("See them all at once", "compare")
            return [html.Span("No change is left to take"), html.Small(whole)]
        if not matches.lively:
            return [html.Span("The models do not differ")]
    if session.record.exercise and not session.history.position:
        return [html.Span("No rule to apply yet"), html.Small("The exercise is under the graph")]
    if not session.history.position:
        return [
            html.Span("Nothing to rewrite"),
            html.Small("Choose a pass, then Misses or Why not"),
        ]
    return [html.Span("Nothing left to rewrite"), _way_on(session)]


def _way_on(session: Session) -> Component:
    differing = session.checks.verdicts.numbers(Agreement.DIFFERS)
    if differing and (first := differing[0]) <= session.history.position:
        return html.Small(link(f"Step {first:,} changes the results", "jump", first))
    return html.Small("Download or save the result")


def _future(session: Session) -> list[Component]:
    upcoming = session.coming
    if not session.knows_coming:
        if session.matches.waits_to_be_asked:
            why = "This reads the weights, which are large"
            return [link("Find all matches", "count-all"), html.Small(why, title=why)]
        return [html.Span("Looking for matches…")]
    if upcoming is None:
        return _end(session)
    headline, detail = next_in_words(session, upcoming)
    under: list[Component | str] = [detail]
    if is_out_of_turn(session):
        under[:0] = [link("Back to the schedule", "follow"), " · "]
    return [link(headline, "show-coming"), html.Small(under, title=detail)]


PANELS = (Panel("narration", Slot.ABOVE_GRAPH, render),)

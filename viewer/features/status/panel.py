"""The line above the graph: what just happened and what comes next, or a run's progress."""

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import internals
from passlens.core.diff.replay import Replay
from passlens.core.rewrite.outcome import Verdict
from passlens.viewer.examples import TOUR
from passlens.viewer.features.comparison import panel as comparison
from passlens.viewer.features.status.state import counted, status_of_step
from passlens.viewer.session.run import Run
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, link


def render(session: Session) -> html.Div:
    if session.run:
        return html.Div(_progress(session.run), id="narration", className="running")
    if session.comparison:
        parts = comparison.summary(session.comparison)
        return html.Div(parts, id="narration", className="comparing")
    failed = session.status is not None and session.status.is_error
    halves = [
        html.Div(_past(session), id="past", className="failed" if failed else "", role="status"),
        html.Div(_future(session), id="future"),
    ]
    return html.Div(halves, id="narration", className="")


def _progress(run: Run) -> list[Component]:
    doing = "Undoing" if run.backwards else "Redoing" if run.replays else "Running"
    text = run.last and f"{doing} {run.last.pass_name} · {counted(run.taken, 'step')}"
    text = run.caption() if run.caption else text
    done = run.progress(run.taken)
    share = f"{done:.3f}" if done else None
    return [
        html.Span(text or "Looking for matches…", id="progress-text"),
        html.Progress(id="progress", value=share, max="1"),
        button("stop"),
    ]


def _past(session: Session) -> list[Component]:
    news, last = session.status, internals(session.debugger).history.last
    if news is None and last:  # the steps were taken from Python
        news = status_of_step(session.debugger.graph, last)
    if news is None:
        if internals(session.debugger).path == TOUR:
            hint = "Press Preview to see a rewrite, then Step to apply it."
            return [html.Strong("Welcome to the tour"), html.Small(hint, className="hint")]
        return [html.Span("The model as it was opened"), html.Small("No step taken yet")]
    headline = (
        html.Span(news.headline)
        if news.node is None
        else link(news.headline, "show-node", news.node)
    )
    return [headline, html.Small(news.detail, title=news.detail)]


def _end(session: Session) -> list[Component]:
    """Why no step is left, which is not always good news."""
    matches, debugger = session.matches, session.debugger
    if failed := +matches.failed:
        name, _ = next(reversed(failed))
        headline = f"Ended with {counted(failed.total(), 'error')}"
        return [link(headline, "choose-pass", name), html.Small(f"{name} left work undone")]
    if own := session.fruitless_pass:
        advice = [link("See its misses", "misses", own), html.Span(", or ask a node Why not?")]
        return [html.Span(f"{own} matches nowhere"), html.Small(advice)]
    if all(isinstance(each, Replay) for each in matches.passes):
        if internals(debugger).history.position:
            whole = link("See them all at once", "compare")
            return [html.Span("No change is left to take"), html.Small(whole)]
        if not matches.lively:
            return [html.Span("The models do not differ")]
    if not internals(debugger).history.position:
        return [
            html.Span("Nothing to rewrite"),
            html.Small("Choose a pass, then Misses or Why not"),
        ]
    return [html.Span("Nothing left to rewrite"), html.Small("Download or save the result")]


def _future(session: Session) -> list[Component]:
    upcoming = session.matches.upcoming
    if not session.matches.knows_upcoming:
        if session.matches.waits_to_be_asked:
            why = "This reads the weights, which are large"
            return [link("Find all matches", "count-all"), html.Small(why, title=why)]
        return [html.Span("Looking for matches…")]
    if upcoming is None:
        return _end(session)
    if upcoming.verdict is Verdict.ERROR:
        headline = f"Next: an error in {upcoming.pass_name}"
    else:
        headline = f"Next: {upcoming.pass_name}"
    failed = session.status is not None and session.status.is_error
    detail = "Step or Run all goes on past the error" if failed else f"at {upcoming.names[0]}"
    return [link(headline, "follow"), html.Small(detail, title=detail)]


PANELS = (Panel("narration", Slot.ABOVE_GRAPH, render),)

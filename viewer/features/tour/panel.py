"""The tour's card: which rule this is, why it is wanted, and what to press."""

from __future__ import annotations

from dash import html
from dash.development.base_component import Component

from passlens.core.advice import RECORD_A_SCRIPT
from passlens.viewer.examples import EXERCISES, Stop
from passlens.viewer.features.tour.state import Stage, Standing, Tour, standing, visited
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, link, sends


def render(session: Session) -> html.Section:
    tour = session.state(Tour)
    if not tour.is_shown:
        return html.Section([], id="tour")
    if session.running:
        return _card(session, "Tour", None, ["The tour goes on when this run has ended."], [])
    now = standing(session)
    if now.stage is Stage.FINISHED:
        return _card(session, "End of the tour", None, _ways_on(), _recording())
    title = f"Tour, {tour.stops.index(now.stop) + 1} of {len(tour.stops)}: {now.stop.rule}"
    text = now.stop.after if now.stage is Stage.APPLIED else now.stop.about
    return _card(session, title, now.stop, [text], _advice(session, now))


def _card(
    session: Session,
    title: str,
    here: Stop | None,
    text: list[Component | str],
    advice: list[Component | str],
) -> html.Section:
    done = visited(session)
    dots = [
        html.Button(
            "✓" if stop in done else str(number),
            className="done" if stop in done else "",
            title=stop.rule,
            **sends("tour-stop", stop.rule, label=f"Go to stop {number}", current=stop is here),
        )
        for number, stop in enumerate(session.state(Tour).stops, 1)
    ]
    close = html.Button("×", className="quiet", **sends("close-tour", label="Dismiss the tour"))
    return html.Section(
        [
            html.Header([html.H2(title, id="tour-title"), html.Nav(dots, id="tour-stops"), close]),
            html.P(text, id="tour-text"),
            html.P(advice, id="tour-advice", role="status"),
        ],
        id="tour",
    )


def _advice(session: Session, now: Standing) -> list[Component | str]:
    preview, step = html.B("Preview"), html.B("Step")
    match now.stage:
        case Stage.MATCHED if now.due == now.stop.prepares:
            return ["Press ", step, f": first {now.due} must prepare the match."]
        case Stage.MATCHED:
            return ["Press ", preview, " to see what would change."]
        case Stage.PREVIEWED:
            return ["Press ", step, " to apply it. Red nodes go, and green ones come."]
        case Stage.APPLIED:
            return ["Press ", _go_on("Next rule"), " when you have had a look."]
        case Stage.ELSEWHERE:
            return ["Press ", _go_on("Show me"), " to go to its match."]
    why = session.finders.obstacle(now.stop.rule) or "its match was skipped or is gone"
    return ["Press ", html.B("Undo"), f" until it can fire: {why}."]


def _go_on(label: str) -> html.Button:
    return html.Button(label, **sends("tour-on"))


def _ways_on() -> list[Component | str]:
    return [
        "Every rule has fired; click a ✓ to see one again. Next, ",
        link("write a rule of your own", "write-rule"),
        ", ",
        link("try an exercise", "open-lesson", EXERCISES[0].name),
        " or ",
        link("pick a lesson", "open"),
        ".",
    ]


def _recording() -> list[Component | str]:
    return ["Or record your own optimiser: ", html.Code(RECORD_A_SCRIPT)]


PANELS = (Panel("tour", Slot.BELOW_GRAPH, render, rank=1),)

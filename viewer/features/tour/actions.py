"""Going to a stop of the tour, and putting its card away."""

from __future__ import annotations

from passlens.core.errors import unknown_name
from passlens.viewer.examples import TOUR, Stop
from passlens.viewer.features.files.actions import open_example
from passlens.viewer.features.status.state import StatusLine
from passlens.viewer.features.tour.state import Tour, due_at, next_stop, visited
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, PassTab


def take_tour(session: Session, _: str) -> None:
    if (tour := session.state(Tour)).stops:
        tour.is_shown = True
    else:
        open_example(session, TOUR.name)


def close_tour(session: Session, _: str) -> None:
    session.state(Tour).is_shown = False


def go_on(session: Session, _: str) -> None:
    if stop := next_stop(session):
        _show(session, stop)


def go_to_stop(session: Session, rule: str) -> None:
    """To see a rule that has been applied, go back to just before its step."""
    stops = {stop.rule: stop for stop in session.state(Tour).stops}
    if rule not in stops:
        raise unknown_name("rule of the tour", rule, stops)
    if number := visited(session).get(stops[rule]):
        session.debugger.jump(number - 1)
        session.tell(StatusLine(f"Back before step {number}", "The later steps can be redone"))
    _show(session, stops[rule])


def _show(session: Session, stop: Stop) -> None:
    if (due := due_at(session, stop)) and (match := session.finders.first(due)):
        session.leave(*Mode)
        session.look(pass_tab=PassTab.MATCHES)
        session.go_to(match)
    else:
        session.notice = Notice(f"{stop.rule} has no match left.")


ACTIONS = (
    Action(
        "tour",
        take_tour,
        "Take the tour",
        about="A guide to five rules",
        waits=True,
        menu=Menu.HELP,
    ),
    Action("close-tour", close_tour),
    Action("tour-on", go_on, waits=True),
    Action("tour-stop", go_to_stop, waits=True),
)

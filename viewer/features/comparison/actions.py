"""Actions that show two points of the history as one picture."""

from __future__ import annotations

from passlens.core.errors import UsageError
from passlens.viewer.features.comparison.state import Comparison
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_steps
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, PassTab


def switch_comparing(session: Session, _: str) -> None:
    """Compare with the start, or from the start with the end."""
    history = session.history
    if session.view.comparison:
        session.leave(Mode.COMPARING)
    elif history.steps:
        compare_with(session, "0" if history.position else str(len(history.steps)))
    else:
        raise UsageError("there is nothing to compare yet; take a step first")


def compare_with(session: Session, text: str) -> None:
    if not text.isdecimal():
        raise UsageError(f"there is no step {text}")
    if int(text) == session.history.position:
        session.leave(Mode.COMPARING)
        return
    session.look(overlay=Comparison(session.debugger, int(text)), pass_tab=PassTab.MATCHES)
    session.leave(Mode.INFERRING)
    session.stay()
    choose_change(session, "0")


def choose_change(session: Session, index: str) -> None:
    """The index goes round at either end."""
    if (comparison := session.view.comparison) and comparison.changes:
        comparison.at = int(index) % len(comparison.changes)
        session.look(reveal=comparison.changes[comparison.at].nodes[0].id)


def leave(session: Session, _: str) -> None:
    session.leave(Mode.COMPARING)


ACTIONS = (
    Action(
        "compare",
        switch_comparing,
        "Compare",
        ("Shift+D",),
        "Show what changed since the start, or since a Shift-clicked step",
        waits=True,
        menu=Menu.REVIEW,
        enabled=has_steps,
        checked=lambda session: session.view.comparison is not None,
    ),
    Action("compare-with", compare_with, waits=True),
    Action("choose-change", choose_change),
    Action(
        "end-comparison",
        leave,
        "Leave the comparison",
        about="Show one point of the history again",
        enabled=lambda session: session.view.comparison is not None,
    ),
)

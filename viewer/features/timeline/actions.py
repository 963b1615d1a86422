"""Actions that go to any point of the history, and that manage breakpoints."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from passlens.core.errors import UsageError
from passlens.viewer.features.explain.state import is_asking
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_breakpoints, has_steps_ahead, has_steps_behind
from passlens.viewer.session.run import Run, share_of
from passlens.viewer.session.session import Session


def jump(session: Session, text: str, then: Callable[[], None] | None = None) -> None:
    """Go to the point after this many steps, and show the last of them where it happened."""
    length = len(session.history.steps)
    if not text.isdecimal() or int(text) > length:
        raise UsageError(f"there is no step {text}; there are {length}")
    travel(session, int(text), then)


def to_start(session: Session, _: str) -> None:
    travel(session, 0)


def to_end(session: Session, _: str) -> None:
    travel(session, len(session.history.steps))


def pass_back(session: Session, _: str) -> None:
    history = session.history
    steps, at = history.steps, history.position
    while at and steps[at - 1].pass_name == steps[history.position - 1].pass_name:
        at -= 1
    travel(session, at)


def pass_forward(session: Session, _: str) -> None:
    history = session.history
    steps, at = history.steps, history.position
    while at < len(steps) and steps[at].pass_name == steps[history.position].pass_name:
        at += 1
    travel(session, at)


def switch_stop_on_error(session: Session, _: str) -> None:
    breakpoints = session.debugger.breakpoints
    breakpoints.on_error = not breakpoints.on_error


def clear_pass_breakpoint(session: Session, name: str) -> None:
    session.debugger.breakpoints.passes.discard(name)


def clear_node_breakpoint(session: Session, node: str) -> None:
    session.debugger.breakpoints.nodes.discard(int(node))


def clear_breakpoints(session: Session, _: str) -> None:
    session.debugger.breakpoints.passes.clear()
    session.debugger.breakpoints.nodes.clear()
    session.debugger.breakpoints.lines.clear()


def travel(session: Session, position: int, then: Callable[[], None] | None = None) -> None:
    debugger = session.debugger
    distance = position - session.history.position
    move = debugger.undo if distance < 0 else debugger.redo

    def arrive(_: Run) -> None:
        if last := session.history.last:
            session.took(last)
        else:
            session.status = None
        if then is not None:
            then()

    session.notice = None
    session.scheduler.forget_stop()
    if not is_asking(session):  # a why-not keeps its pass, to show how the answer changes
        session.look(chosen=None)
    session.start(
        Run(
            "The jump",
            (step for _ in range(abs(distance)) if (step := move())),
            share_of(abs(distance)),
            backwards=distance < 0,
            replays=True,
            then=arrive,
        )
    )


_waiting = partial(Action, waits=True)

ACTIONS = (
    _waiting("jump", jump),
    _waiting(
        "to-start",
        to_start,
        "Go to the start",
        ("Home",),
        about="Show the model as it was opened",
        menu=Menu.TRAVEL,
        enabled=has_steps_behind,
    ),
    _waiting(
        "pass-back",
        pass_back,
        "Back one pass",
        ("[",),
        about="Go to where this pass began",
        menu=Menu.TRAVEL,
        enabled=has_steps_behind,
    ),
    _waiting(
        "pass-forward",
        pass_forward,
        "Forward one pass",
        ("]",),
        about="Go to where the next pass ends",
        menu=Menu.TRAVEL,
        enabled=has_steps_ahead,
    ),
    _waiting(
        "to-end",
        to_end,
        "Go to the end",
        ("End",),
        about="Go to the last step taken",
        menu=Menu.TRAVEL,
        enabled=has_steps_ahead,
    ),
    Action(
        "stop-on-error",
        switch_stop_on_error,
        label="Stop on error",
        about="End a run after a step that fails",
        menu=Menu.STOPS,
        checked=lambda session: session.debugger.breakpoints.on_error,
    ),
    Action("clear-pass-breakpoint", clear_pass_breakpoint),
    Action("clear-node-breakpoint", clear_node_breakpoint),
    Action(
        "clear-breakpoints",
        clear_breakpoints,
        label="Clear breakpoints",
        about="Remove every breakpoint",
        menu=Menu.STOPS,
        enabled=has_breakpoints,
    ),
)

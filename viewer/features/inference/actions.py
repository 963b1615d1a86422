"""Actions that watch inference, or change what it starts from."""

from __future__ import annotations

import re
from functools import partial

from passlens.core.editing.literals import parse_sizes
from passlens.core.errors import EditError, UsageError
from passlens.core.graph import Shape
from passlens.viewer.features.inference.state import Walk
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_node
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode


def switch_watching(session: Session, _: str) -> None:
    if session.view.is_in(Mode.INFERRING):
        session.stay()
        session.leave(Mode.INFERRING)
    else:
        _walk(session)


def leave(session: Session, _: str) -> None:
    session.leave(Mode.INFERRING)


def move(by: int, session: Session, _: str) -> None:
    was_inferring = session.view.is_in(Mode.INFERRING)
    _walk(session).move(by if was_inferring else 0)


def play(session: Session, _: str) -> None:
    was_inferring, walk = session.view.is_in(Mode.INFERRING), _walk(session)
    if walk.playing:
        walk.move(0)
    elif was_inferring or not (walk.node and session.facts.of_node(walk.node.id).error):
        walk.play(session.jobs)


def play_to_selection(session: Session, _: str) -> None:
    walk = _walk(session)
    if not walk.has_turn(session.selected):
        raise UsageError("select an operation or an input, and inference will go on to it")
    walk.play(session.jobs, session.selected)


def switch_tensors(session: Session, _: str) -> None:
    session.scene.switch_tensors()


def set_input_shape(session: Session, text: str) -> None:
    """The text is the input's id, a space, and the shape as it was typed."""
    node, _, typed = text.partition(" ")
    debugger = session.debugger
    found = debugger.node(int(node))
    name, shape = found.label, session.facts.of_node(found.id).output(0).shape
    if not typed.strip():
        raise UsageError(f'give "{name}" a shape such as 1x3x224x224, or [] for a scalar')
    sizes = typed_sizes(typed, shape)
    if shape is not None:
        if len(sizes) != len(shape):
            raise UsageError(f'input "{name}" is {shape}, so it cannot be {typed.strip()}')
        pairs = zip(sizes, shape, strict=True)
        if all(
            str(new) == str(old) or (new == -1 and not isinstance(old, int)) for new, old in pairs
        ):
            return
    session.took(debugger.edit.set_input_shape(found.id, sizes))
    session.look(reveal=None)  # the shapes to look at are those on screen


def typed_sizes(typed: str, shape: Shape | None) -> list[int | str]:
    """A size's present name may be anything, such as `past + 1`. Left in place, it stays."""
    names = {str(size) for size in shape or () if not isinstance(size, int)}
    for name in sorted(filter(_cannot_be_typed, names), key=len, reverse=True):
        typed = re.sub(rf"(?<![^,\s\[]){re.escape(name)}(?![^,\s\]])", "?", typed)
    return parse_sizes(typed)


def _cannot_be_typed(name: str) -> bool:
    try:
        return parse_sizes(name) != [name]
    except EditError:
        return True


def _walk(session: Session) -> Walk:
    """The walk that is under way, or else a new one."""
    walk = session.view.walk or Walk(session.debugger)
    session.look(walk=walk, seeks_match=False)
    return walk


_waiting = partial(Action, waits=True)

ACTIONS = (
    _waiting(
        "watch",
        switch_watching,
        "Watch inference",
        ("i",),
        "Step into inference, or leave",
        menu=Menu.DRAWING,
        checked=lambda session: session.view.walk is not None,
    ),
    _waiting(
        "watch-next", partial(move, 1), "Next node", (">",), "Watch inference, one node at a time"
    ),
    _waiting(
        "watch-back",
        partial(move, -1),
        "Previous node",
        ("<",),
        "Take inference back by one node",
        enabled=lambda session: session.view.walk is not None,
    ),
    _waiting(
        "watch-play", play, "Play inference", ("Shift+I",), "Infer up to the next error, or the end"
    ),
    _waiting(
        "watch-to",
        play_to_selection,
        "Infer to the selection",
        ("@",),
        "Infer up to the selected node",
        enabled=has_node,
    ),
    Action("watch-leave", leave, "Leave inference"),
    Action(
        "tensors",
        switch_tensors,
        "Data nodes",
        ("v",),
        "Draw tensors between operations",
        menu=Menu.DRAWING,
        checked=lambda session: session.scene.draws_tensors,
    ),
    _waiting("input-shape", set_input_shape, edits=True),
)

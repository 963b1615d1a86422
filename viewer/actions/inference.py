"""Actions that watch inference, or change what it starts from."""

from __future__ import annotations

from passlens.core.debugger.interface import parse_shape, shape_delta
from passlens.core.errors import UsageError
from passlens.viewer.actions.action import Action
from passlens.viewer.state import Session


def set_input_shape(session: Session, text: str) -> None:
    """The text is the input's id, a space, and the shape as it was typed."""
    node, _, typed = text.partition(" ")
    debugger = session.debugger
    name = debugger.node(int(node)).label
    if not typed.strip():
        raise UsageError(f'give "{name}" a shape such as 1x3x224x224, or [] for a scalar')
    sizes = parse_shape(typed)
    if shape_delta(debugger.graph, name, sizes):
        session.took(debugger.set_input_shape(name, sizes))
        session.reveal = None  # the shapes to look at are those on screen


ACTIONS = (Action("input-shape", set_input_shape, waits=True),)

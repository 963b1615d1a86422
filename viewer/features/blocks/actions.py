"""Opening an odd block beside one where the pass fires, and going to its node."""

from __future__ import annotations

from functools import partial

from passlens.core.blocks.alignment import Aspect
from passlens.viewer.features.blocks.state import RepeatedBlocks
from passlens.viewer.features.canvas.actions import look_at, show_node
from passlens.viewer.features.explain.actions import why
from passlens.viewer.features.timeline.actions import travel
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_pass
from passlens.viewer.session.messages import Dialog, Notice
from passlens.viewer.session.session import Session

CONTRAST_DIALOG = Dialog("Why not in this block?")


def open_odd(session: Session, index: str) -> None:
    state = session.state(RepeatedBlocks)
    state.follow(session)
    if state.odd:
        state.at, session.dialog = int(index or 0), CONTRAST_DIALOG
    elif state.blocks.families:
        session.notice = Notice("No block differs from the others for this pass.")
    else:
        session.notice = Notice("This model's scopes show no repeated blocks.")


def walk_odd(by: int, session: Session, _: str) -> None:
    session.state(RepeatedBlocks).at += by


def go_to_odd(session: Session, node: str) -> None:
    """Hold the pass against a node of the open contrast, at a point in the history that has it."""
    state = session.state(RepeatedBlocks)
    found, tally = state.contrast(), state.tally
    session.dialog = None
    if found is None or tally is None:
        return

    # An extra reader is no part of the match, so the pass is asked about the match itself.
    readers = {each.node for each in found.differences if each.aspect is Aspect.READER}
    asked = found.node.id if found.node and int(node) in readers else int(node)

    def arrive() -> None:
        show_node(session, str(asked))
        why(session, tally.pass_name)
        look_at(session, node)

    if asked in session.graph and int(node) in session.graph:
        arrive()
    else:
        travel(session, found.position, arrive)


ACTIONS = (
    Action(
        "odd-block",
        open_odd,
        "Odd block",
        ("Shift+O",),
        "Compare a layer that the pass missed with one where it fires",
        waits=True,
        menu=Menu.QUESTIONS,
        enabled=has_pass,
    ),
    Action("previous-odd", partial(walk_odd, -1), "Previous odd place"),
    Action("next-odd", partial(walk_odd, 1), "Next odd place"),
    Action("go-to-odd", go_to_odd, waits=True),
)

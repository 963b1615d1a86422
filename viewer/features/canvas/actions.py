"""Selecting a node, and moving the camera."""

from __future__ import annotations

from passlens.viewer.features.explain.state import Answers
from passlens.viewer.features.timeline.actions import jump
from passlens.viewer.session.action import Action
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import NodeTab


def select(session: Session, node: str) -> None:
    """Inspect a node, or with no id the model."""
    session.select(int(node) if node and int(node) in session.graph else None)
    if node and (comparison := session.view.comparison):
        at = comparison.index_of(int(node))
        comparison.at = comparison.at if at is None else at
        session.look(inspected=int(node))
    session.look(search=None)
    if session.view.node_tab is NodeTab.TENSOR:
        session.look(node_tab=NodeTab.DETAILS)
    session.stay()


def stay(session: Session, _: str) -> None:
    session.stay()


def show_node(session: Session, node: str) -> None:
    """Go to a node, or if it is gone, to the step that removed it."""
    select(session, node)
    session.look(reveal=session.selected)
    if session.selected is None and session.running is None:
        found = session.state(Answers).lineage(int(node))
        if found and found.removed_by:
            jump(session, str(found.removed_by))
            session.look(inspected=found.node.id)


def look_at(session: Session, node: str) -> None:
    session.look(reveal=int(node))


def tidy(session: Session, _: str) -> None:
    session.scene.tidy()


ACTIONS = (
    Action("tidy", tidy, "Tidy", ("t",), "Lay the graph out afresh"),
    Action("zoom-in", None, "Zoom in", ("+", "=")),
    Action("zoom-out", None, "Zoom out", ("-",)),
    Action("fit", None, "Fit", ("f",), "Show the whole graph"),
    Action("centre", None, "Centre", ("c",), "Go to the selection, or else the current match"),
    Action("select", select),
    Action("stay", stay),
    Action("show-node", show_node),
    Action("look-at", look_at),
)

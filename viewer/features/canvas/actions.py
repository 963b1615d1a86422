"""Selecting a node, and moving the camera."""

from __future__ import annotations

import networkx as nx

from passlens.core.graph import Kind
from passlens.viewer.features.explain.state import Answers
from passlens.viewer.features.timeline.actions import jump
from passlens.viewer.session.action import Action, Menu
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
            jump_at(session, f"{found.removed_by} {node}")
            session.look(inspected=found.node.id)


def jump_at(session: Session, text: str) -> None:
    """Given a position and a node, go to that point of the history and look at the node."""
    position, _, node = text.partition(" ")

    def arrive() -> None:
        if (place := _place_of(session, int(node))) is not None:
            session.look(reveal=place)

    jump(session, position, arrive)


def _place_of(session: Session, node: int) -> int | None:
    """The node, or if the last step removed it, the nearest that is left of those it touched."""
    former: nx.Graph[int] = nx.Graph()
    former.add_node(node)
    if last := session.history.last:
        former.add_edges_from((edge.source, edge.target) for edge in last.delta.removed_edges)
    outwards = (each for layer in nx.bfs_layers(former, node) for each in layer)
    graph = session.graph
    left = (each for each in outwards if each in graph)
    return next((n for n in left if n == node or graph[n].kind is not Kind.CONSTANT), None)


def look_at(session: Session, node: str) -> None:
    session.look(reveal=int(node))


def tidy(session: Session, _: str) -> None:
    session.scene.tidy()


ACTIONS = (
    Action("tidy", tidy, "Tidy", ("t",), "Lay the graph out afresh", menu=Menu.CAMERA),
    Action("zoom-in", None, "Zoom in", ("+", "="), about="Or Ctrl and the wheel", menu=Menu.CAMERA),
    Action("zoom-out", None, "Zoom out", ("-",), about="Or Ctrl and the wheel", menu=Menu.CAMERA),
    Action("fit", None, "Fit", ("f",), "Show the whole graph", menu=Menu.CAMERA),
    Action(
        "centre",
        None,
        "Centre",
        ("c",),
        "Go to the selection, or else the current match",
        menu=Menu.CAMERA,
    ),
    Action("select", select),
    Action("stay", stay),
    Action("show-node", show_node),
    Action("jump-at", jump_at, waits=True),
    Action("look-at", look_at),
)

"""Finding a node by its name, op or module."""

from __future__ import annotations

from passlens.viewer.features.canvas.actions import show_node
from passlens.viewer.features.search.state import Search
from passlens.viewer.session.action import Action
from passlens.viewer.session.session import Session


def search(session: Session, text: str) -> None:
    present, gone = session.debugger.search(text), session.debugger.search(text, gone=True)
    # An exact name comes first even if its node is gone, so that Enter goes to it.
    hits = sorted(present + gone, key=lambda node: node.label != text.strip())
    session.look(search=Search(text, hits, frozenset(n.id for n in gone)) if text.strip() else None)


def walk_hits(session: Session, by: str) -> None:
    session.look(search=session.view.search and session.view.search.moved(int(by)))


def show_hit(session: Session, _: str) -> None:
    if session.view.search and session.view.search.hits:
        show_node(session, str(session.view.search.hits[session.view.search.at].id))


ACTIONS = (
    Action("find", None, "Search", ("/",), "Find a node by name, op or module"),
    Action("search", search),
    Action("walk-hits", walk_hits),
    Action("show-hit", show_hit),
)

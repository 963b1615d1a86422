"""Actions that change what is looked at, and leave the graph alone."""

from __future__ import annotations

from functools import partial

from passlens.viewer.actions.action import Action
from passlens.viewer.actions.comparing import choose_change
from passlens.viewer.actions.timeline import jump
from passlens.viewer.scene.listing import Listing
from passlens.viewer.state import Session
from passlens.viewer.state.search import Search
from passlens.viewer.state.tabs import NodeTab, PassTab


def choose_pass(session: Session, name: str) -> None:
    session.choose(name)
    if session.pass_tab is PassTab.CHECK:  # it is about a step, so it would hide the choice
        session.pass_tab = PassTab.MATCHES


def follow_schedule(session: Session, _: str) -> None:
    session.choose(None)


def walk_passes(by: int, session: Session, _: str) -> None:
    names = [each.name for each in session.listed_passes or session.tally.passes]
    shown = session.pass_name
    at = names.index(shown) + by if shown in names else min(by, 0)
    choose_pass(session, names[at % len(names)])


def count_all(session: Session, _: str) -> None:
    session.tally.count_all()


def switch_idle_passes(session: Session, _: str) -> None:
    session.lists_idle_passes = not session.lists_idle_passes


def choose_match(session: Session, index: str) -> None:
    if listing := _listing(session):
        session.go_to(listing[min(int(index), len(listing) - 1)])


def walk_matches(by: int, session: Session, _: str) -> None:
    if session.comparison:
        choose_change(session, str(session.comparison.at + by))
    elif listing := _listing(session):
        session.go_to(listing[((session.index or 0) + by) % len(listing)])


def select(session: Session, node: str) -> None:
    """Inspect a node, or with no id the model."""
    session.selected = int(node) if node and int(node) in session.debugger.graph else None
    if node and (comparison := session.comparison):
        at = comparison.index_of(int(node))
        comparison.at = comparison.at if at is None else at
        session.inspected = int(node)
    session.search = None
    if session.node_tab is NodeTab.TENSOR:
        session.node_tab = NodeTab.DETAILS
    session.stay()


def stay(session: Session, _: str) -> None:
    session.stay()


def show_node(session: Session, node: str) -> None:
    """Go to a node, or if it is gone, to the step that removed it."""
    select(session, node)
    session.reveal = session.selected
    if session.selected is None and session.run is None:
        found = session.inquiry.lineage(int(node))
        if found and found.removed_by:
            jump(session, str(found.removed_by))
            session.inspected = found.node.id


def look_at(session: Session, node: str) -> None:
    session.reveal = int(node)


def search(session: Session, text: str) -> None:
    present, gone = session.debugger.search(text), session.debugger.search(text, gone=True)
    # An exact name comes first even if its node is gone, so that Enter goes to it.
    hits = sorted(present + gone, key=lambda node: node.label != text.strip())
    session.search = Search(text, hits, frozenset(n.id for n in gone)) if text.strip() else None


def walk_hits(session: Session, by: str) -> None:
    session.search = session.search and session.search.moved(int(by))


def show_hit(session: Session, _: str) -> None:
    if session.search and session.search.hits:
        show_node(session, str(session.search.hits[session.search.at].id))


def tidy(session: Session, _: str) -> None:
    session.scene.tidy()


def _listing(session: Session) -> Listing | None:
    if session.chosen is None:
        session.tally.find_upcoming()
    if session.pass_name:
        session.tally.finish(session.pass_name)
    return session.listing


ACTIONS = (
    Action("next-match", partial(walk_matches, 1), "Next match", ("j",), waits=True),
    Action("previous-match", partial(walk_matches, -1), "Previous match", ("k",), waits=True),
    Action("next-pass", partial(walk_passes, 1), "Next pass", ("Shift+J",)),
    Action("previous-pass", partial(walk_passes, -1), "Previous pass", ("Shift+K",)),
    Action("idle-passes", switch_idle_passes, "Idle passes", ("z",), "List them or fold them away"),
    Action("count-all", count_all),
    Action("follow", follow_schedule, "What is next", ("n",), "Go to what Step will apply"),
    Action("find", None, "Search", ("/",), "Find a node by name or op"),
    Action("tidy", tidy, "Tidy", ("t",), "Lay the graph out afresh"),
    Action("zoom-in", None, "Zoom in", ("+", "=")),
    Action("zoom-out", None, "Zoom out", ("-",)),
    Action("fit", None, "Fit", ("f",), "Show the whole graph"),
    Action("centre", None, "Centre", ("c",), "Go to the selection, or else the current match"),
    Action("choose-pass", choose_pass),
    Action("choose-match", choose_match, waits=True),
    Action("select", select),
    Action("stay", stay),
    Action("show-node", show_node),
    Action("look-at", look_at),
    Action("search", search),
    Action("walk-hits", walk_hits),
    Action("show-hit", show_hit),
)

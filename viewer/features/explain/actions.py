"""Asking why a pass does not fire, and where a node came from."""

from __future__ import annotations

from passlens.core.rewrite.explain import Fit
from passlens.viewer.features.canvas.actions import show_node
from passlens.viewer.features.explain.state import explanation_of, is_asking, marks_of
from passlens.viewer.features.pipeline.state import fruitless_pass
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import inspects_node
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import NodeTab, PassTab


def show_pass_tab(session: Session, label: str) -> None:
    if label != PassTab.SOURCE or session.record.program:
        session.look(pass_tab=PassTab(label))
    if is_asking(session):
        why(session, "")


def show_node_tab(session: Session, label: str) -> None:
    session.look(node_tab=NodeTab(label))


def why(session: Session, pass_name: str) -> None:
    """Ask about the selected node, of this pass or else of the one most likely meant."""
    session.look(pass_tab=PassTab.WHY)
    if pass_name or session.view.chosen is None:
        last = session.history.last
        latest = last.pass_name if last and last.pass_name in session.debugger.pipeline else None
        session.choose(pass_name or session.pass_name or fruitless_pass(session) or latest)
    session.stay()
    if found := explanation_of(session):
        marks = marks_of(session.graph, found)
        session.look(
            reveal=next((n for n, mark in marks.items() if mark != Fit.FITS), session.view.reveal)
        )


def show_misses(session: Session, pass_name: str) -> None:
    """Of this pass, or else of the one on show."""
    if name := pass_name or (None if session.pass_name else fruitless_pass(session)):
        session.choose(name)
    session.look(pass_tab=PassTab.MISSES)


def why_at(session: Session, node: str) -> None:
    show_node(session, node)
    why(session, "")


ACTIONS = (
    Action(
        "why", why, "Why not?", ("y",), "Ask the pass about the selected node", menu=Menu.QUESTIONS
    ),
    Action(
        "misses",
        show_misses,
        "Misses",
        ("Shift+Y",),
        "List refusals and nearest misses",
        menu=Menu.QUESTIONS,
    ),
    Action(
        "lineage",
        lambda session, _: show_node_tab(session, NodeTab.LINEAGE),
        "Lineage",
        ("h",),
        "Show where the selected node came from",
        menu=Menu.QUESTIONS,
        enabled=inspects_node,
    ),
    Action("why-at", why_at),
    Action("pass-tab", show_pass_tab),
    Action("node-tab", show_node_tab),
)

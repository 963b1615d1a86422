"""Folding, focus mode, and moving through long lists. None of them changes the graph."""

from __future__ import annotations

from functools import partial

from passlens.core.errors import UsageError
from passlens.viewer.features.canvas.actions import select
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_match, has_node_or_box
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode

DEPTHS = (1, 2, 3, 4)
_NO_SCOPES = "This model names no modules, in its metadata or in its nodes' names."


def pick_box(session: Session, text: str) -> None:
    """Select a folded box."""
    select(session, "")
    session.look(picked_box=int(text))


def switch_box(session: Session, text: str) -> None:
    """A double click: it leaves alone a node that has nothing to open."""
    if session.scene.folds.switch(int(text)):
        _keep_in_place(session, int(text))


def switch_selected(session: Session, _: str) -> None:
    box = _subject(session)
    if session.scene.folds.switch(box):
        _keep_in_place(session, box)
    else:
        fold_scope(session, "")


def fold_scope(session: Session, _: str) -> None:
    box = _subject(session)
    if (nest := session.scene.folds.fold_around(box)) is None:
        raise UsageError("the selection lies in no scope that can be folded")
    _keep_in_place(session, box)
    session.select(None)
    session.look(picked_box=nest.id)


def fold_to(depth: int | None, session: Session, _: str) -> None:
    folds = session.scene.folds
    folds.fold_to(depth)
    if depth is not None and not folds.folded:
        deepest = max(folds.levels().values(), default=0)
        why = f"Scopes go only {deepest} deep here." if deepest else _NO_SCOPES
        session.notice = Notice(f"Nothing to fold. {why}")
    _keep_in_place(session, session.selected)


def fold_layers(session: Session, _: str) -> None:
    session.scene.folds.fold_layers()
    if not session.scene.folds:
        session.notice = Notice(f"Nothing to fold. {_NO_SCOPES}")
    _keep_in_place(session, session.selected)


def switch_focus(session: Session, _: str) -> None:
    scene, current = session.scene, session.current
    if not scene.is_close_up and current is None and session.selected is None:
        raise UsageError("there is nothing to focus on: choose a pass that matches, or a node")
    scene.switch_close_up()
    session.leave(Mode.COMPARING)
    session.look(reveal=current.anchor if current else session.selected)


def switch_group(session: Session, index: str) -> None:
    """Open or close the row of the match with this index, or else of the current one."""
    listing, current = session.listing, session.current
    grouping = session.matches.grouping(current.pass_name) if current else None
    if not (listing and current and grouping):
        session.notice = Notice("These matches are listed one by one. Only a long list is grouped.")
        return
    own = listing[session.index or 0]
    match = listing[min(int(index), len(listing) - 1)] if index else own
    group = grouping.group_of(match)
    session.look(open_group=None if session.view.open_group == group.likeness else group.likeness)
    if session.view.open_group and group is not grouping.group_of(own):
        session.go_to(match)


def turn_page(session: Session, text: str) -> None:
    start, _, name = text.partition(" ")
    session.look(pages={**session.view.pages, name: int(start)})


def switch_op_counts(session: Session, _: str) -> None:
    session.look(charts_ops=not session.view.charts_ops)


def _subject(session: Session) -> int:
    if nest := session.scene.folds.nest(session.view.picked_box):
        return nest.id
    if session.selected is None:
        raise UsageError("select a node or a folded box first")
    return session.selected


def _keep_in_place(session: Session, box: int | None) -> None:
    """Leave whatever would hide the folds, or open them again at once."""
    if session.scene.is_close_up:
        session.scene.switch_close_up()
    session.leave(Mode.PREVIEWING, Mode.COMPARING)
    session.look(reveal=None)
    session.scene.pin(box)
    session.stay()


ACTIONS = (
    Action(
        "fold",
        switch_selected,
        "Fold or unfold",
        ("g",),
        "Unfold or fold the selected box, If, Loop or call",
        menu=Menu.FOLDING,
        enabled=has_node_or_box,
    ),
    Action(
        "fold-scope",
        fold_scope,
        "Fold scope",
        ("Shift+G",),
        "Fold what holds the selection",
        menu=Menu.FOLDING,
        enabled=has_node_or_box,
    ),
    *(
        Action(
            f"depth-{n}",
            partial(fold_to, n),
            f"Fold to depth {n}",
            (str(n),),
            "Draw each scope at this depth as one box",
            menu=Menu.FOLDING,
        )
        for n in DEPTHS
    ),
    Action(
        "fold-layers",
        fold_layers,
        "Fold layers",
        ("6",),
        "Fold each repeated block to one box",
        menu=Menu.FOLDING,
    ),
    Action(
        "unfold-all",
        partial(fold_to, None),
        "Unfold all",
        ("5",),
        about="Draw every node",
        menu=Menu.FOLDING,
        enabled=lambda session: bool(session.scene.folds),
    ),
    Action(
        "focus",
        switch_focus,
        "Focus",
        ("Shift+M",),
        "Show only the match and its neighbours",
        menu=Menu.DRAWING,
        checked=lambda session: session.scene.is_close_up,
    ),
    Action(
        "switch-group",
        switch_group,
        "Matches alike",
        ("Shift+L",),
        "List the matches like this one",
        enabled=has_match,
    ),
    Action(
        "op-counts",
        switch_op_counts,
        "Op counts",
        ("#",),
        "Chart the op counts before and after",
        menu=Menu.DRAWING,
        checked=lambda session: session.view.charts_ops,
    ),
    Action("turn-page", turn_page),
    Action("pick-box", pick_box),
    Action("switch-box", switch_box),
)

"""Selecting several nodes, editing by hand, and finding where a selection recurs."""

from __future__ import annotations

import io
import json
import secrets
from collections.abc import Callable
from functools import partial

from passlens.core.debugger import Step
from passlens.core.editing.targets import TensorRef
from passlens.core.errors import UsageError
from passlens.core.formats import all_formats
from passlens.core.graph import Value
from passlens.viewer.features.editing.state import Occurrences, selected_nodes, shown_occurrences
from passlens.viewer.features.files.actions import open_upload
from passlens.viewer.features.inference.actions import typed_sizes
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_node
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, NodeTab


def switch_tab(session: Session, _: str) -> None:
    _selected(session)
    session.look(
        node_tab=NodeTab.DETAILS if session.view.node_tab is NodeTab.EDIT else NodeTab.EDIT
    )


def pick(session: Session, text: str, *, toggles: bool) -> None:
    """The text lists the ids of the nodes to add."""
    named = [node for node in map(int, text.split()) if node in session.graph]
    before = set(selected_nodes(session))
    nodes = before ^ set(named) if toggles else before | set(named)
    session.select(next((node for node in (*named, *sorted(nodes)) if node in nodes), None))
    session.selection.pick(nodes)
    if len(nodes) > 1:
        session.look(node_tab=NodeTab.EDIT)
    session.stay()


def delete(session: Session, _: str) -> None:
    _show(session, session.debugger.edit.delete(*_selected(session)))


def bypass(session: Session, _: str) -> None:
    node, *others = _selected(session)
    if others:
        raise UsageError("select one node to bypass")
    _show(session, session.debugger.edit.bypass(node))


def cut(session: Session, _: str) -> None:
    _show(session, session.debugger.edit.cut(*_selected(session)), afresh=True)


def submit(session: Session, text: str) -> None:
    """The text is a JSON list: a form's verb, what the form is about, and what was typed in it."""
    edit = session.debugger.edit
    match json.loads(text):
        case ["rename", int(node), str(name)]:
            step = edit.rename(node, name)
        case ["rename-tensor", int(node), int(port), str(name)]:
            step = edit.rename_tensor(Value(node, port), name)
        case ["shape", int(node), str(shape)]:
            present = session.facts.of_node(session.debugger.node(node).id).output(0)
            step = edit.set_input_shape(node, typed_sizes(shape, present.shape))
        case ["fix", int(node), str(values)]:
            step = edit.fix_input(node, values)
        case ["new-input", str(name), str(stated)]:
            step = edit.add_input(name.strip(), stated)
        case ["as-input", int(node), int(port), str(name), str(stated)]:
            step = edit.add_input(name.strip(), stated, Value(node, port))
        case ["cut", list(ends), *texts]:
            step = edit.cut(*_selected(session), types=_types(ends, texts))
            return _show(session, step, afresh=True)
        case ["attribute", int(node), str(name), str(value)]:
            step = edit.set_attribute(node, name.strip(), value.strip() or None)
        case ["constant", int(node), int() | None as reader, str(values)]:
            step = edit.set_constant(node, values, reader)
        case ["reconnect", int(node), int(port), str(tensor)]:
            step = edit.reconnect(node, port, tensor or None)
        case ["insert", str(op), str(edge)]:
            source, output, reader, port = json.loads(edge)
            step = edit.insert(Value(source, output), op, reader=reader, port=port)
        case ["mark", int(node), int(port)]:
            step = edit.mark_output(Value(node, port))
        case ["unmark", int(node), int(port)]:
            step = edit.unmark_output(Value(node, port))
        case ["keep", int(node), int(port), *texts]:
            step = edit.keep_up_to(Value(node, port), types=_types([[node, port]], texts))
            return _show(session, step, afresh=True)
        case _:
            raise UsageError("that is not an edit")
    return _show(session, step)


def find_occurrences(session: Session, _: str) -> None:
    selection, debugger = session.selection, session.debugger
    places = debugger.occurrences(_selected(session), exact=selection.exact)
    selection.found, selection.at = Occurrences(places, len(session.history.journal)), None
    session.leave(Mode.PREVIEWING)
    session.look(node_tab=NodeTab.EDIT)


def switch_exact(session: Session, _: str) -> None:
    session.selection.exact = not session.selection.exact
    if shown_occurrences(session) is not None:
        find_occurrences(session, "")


def show_occurrence(session: Session, index: str) -> None:
    if places := shown_occurrences(session):
        session.selection.at = at = int(index) % len(places)
        session.look(reveal=places[at].anchor)


def walk_occurrences(by: int, session: Session, _: str) -> None:
    at = session.selection.at
    show_occurrence(session, str(min(by, 0) if at is None else at + by))


def open_text(session: Session, text: str) -> None:
    (typed,) = json.loads(text)
    # A mistake is raised here, which leaves the dialog open.
    name = next(filter(None, (each.name_for_text(typed) for each in all_formats())))
    batch = secrets.token_hex(8)
    session.file_store.receive(batch, name, io.BytesIO(typed.encode()))
    open_upload(session, batch)


def _has_places(session: Session) -> bool:
    return bool(shown_occurrences(session))


def _types(ends: list[list[int]], texts: list[object]) -> dict[TensorRef, str]:
    return {Value(*end): str(text) for end, text in zip(ends, texts, strict=False) if text}


def _selected(session: Session) -> list[int]:
    if not selected_nodes(session):
        raise UsageError("select a node first; Shift adds more")
    return selected_nodes(session)


def _show(session: Session, step: Step, *, afresh: bool = False) -> None:
    session.took(step)
    session.notice = Notice(step.reason, is_error=True) if step.reason else None
    if afresh:
        session.scene.tidy()


_editing: Callable[..., Action] = partial(Action, waits=True, edits=True)

ACTIONS = (
    Action(
        "edit-tab",
        switch_tab,
        "Edit the node",
        ("Shift+E",),
        "Open or close its Edit tab; Shift-click selects more",
        menu=Menu.NODES,
        enabled=has_node,
    ),
    _editing(
        "delete",
        delete,
        "Delete",
        ("Delete",),
        "Remove the selected nodes",
        menu=Menu.NODES,
        enabled=has_node,
    ),
    _editing(
        "bypass",
        bypass,
        "Bypass",
        ("Backspace",),
        "Remove a node and join its neighbours",
        menu=Menu.NODES,
        enabled=has_node,
    ),
    _editing(
        "cut",
        cut,
        "Cut out",
        ("Shift+X",),
        "Keep only the selection, as its own model",
        menu=Menu.NODES,
        enabled=has_node,
    ),
    Action(
        "occurrences",
        find_occurrences,
        "Find others",
        ("Shift+F",),
        "Find the other places where the selection occurs",
        waits=True,
        menu=Menu.NODES,
        enabled=has_node,
    ),
    Action(
        "next-occurrence",
        partial(walk_occurrences, 1),
        "Next place",
        (")",),
        about="Go to the next place that Find others found",
        enabled=_has_places,
    ),
    Action(
        "previous-occurrence",
        partial(walk_occurrences, -1),
        "Previous place",
        ("(",),
        about="Go to the previous place that Find others found",
        enabled=_has_places,
    ),
    Action("pick", partial(pick, toggles=True)),
    Action("pick-all", partial(pick, toggles=False)),
    Action("exact", switch_exact, waits=True),
    Action("show-occurrence", show_occurrence),
    Action("open-text", open_text, waits=True),
    _editing("edit", submit),
)

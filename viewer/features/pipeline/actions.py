"""Switching and reordering passes, and breakpoints on passes and nodes."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial

from passlens.core.errors import UsageError
from passlens.viewer.features.pipeline.state import listed_passes
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_pass, inspects_node, is_idle
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode


def switch_pass(session: Session, name: str) -> None:
    pipeline, name = session.debugger.pipeline, _named_or_current(session, name)
    session.debugger.pipeline = pipeline.switched(name, name not in pipeline.on)
    if name == session.view.chosen:
        session.look(is_dismissed=name in pipeline.on)
        session.leave(Mode.PREVIEWING)


def drop_pass(session: Session, pair: str) -> None:
    """Given two names as JSON, put the first pass where the second is."""
    name, target = json.loads(pair)
    _move(session, name, target)


def nudge_pass(by: int, session: Session, _: str) -> None:
    name = _named_or_current(session, "")
    listed = [each.name for each in listed_passes(session)]
    if name in listed and 0 <= (at := listed.index(name) + by) < len(listed):
        _move(session, name, listed[at])
    else:
        session.notice = Notice(f"No pass is listed {'above' if by < 0 else 'below'} {name}.")


def restore_order(session: Session, _: str) -> None:
    debugger, own = session.debugger, session.finders.extensions.passes
    debugger.pipeline = replace(debugger.pipeline, reordered=False).with_own(own, own)


def break_on_pass(session: Session, name: str) -> None:
    session.debugger.breakpoints.passes ^= {_named_or_current(session, name)}


def break_on_node(session: Session, _: str) -> None:
    if session.view.inspected is None:
        raise UsageError("select a node first")
    session.debugger.breakpoints.nodes ^= {session.view.inspected}


def _move(session: Session, name: str, target: str) -> None:
    pipeline = session.debugger.pipeline
    if name != target:
        session.debugger.pipeline = pipeline.moved(name, pipeline.position(target))


def _named_or_current(session: Session, name: str) -> str:
    """A key keeps to its pass, although the change may give another its turn."""
    if name:
        return session.debugger.pipeline[name].name
    if session.pass_name is None:
        raise UsageError("choose a pass first")
    if session.view.chosen is None:
        session.choose(session.pass_name)
        session.stay()
    return session.pass_name


_waiting = partial(Action, waits=True)

ACTIONS = (
    _waiting(
        "switch-pass",
        switch_pass,
        "Use this pass",
        ("e",),
        "Switch the current pass on or off",
        menu=Menu.PASSES,
        enabled=has_pass,
        checked=lambda session: (
            is_idle(session) and session.pass_name in session.debugger.pipeline.on
        ),
    ),
    _waiting(
        "pass-up",
        partial(nudge_pass, -1),
        "Move the pass up",
        ("{",),
        "Run the pass earlier",
        menu=Menu.PASSES,
        enabled=has_pass,
    ),
    _waiting(
        "pass-down",
        partial(nudge_pass, 1),
        "Move the pass down",
        ("}",),
        "Run the pass later",
        menu=Menu.PASSES,
        enabled=has_pass,
    ),
    Action(
        "break-pass",
        break_on_pass,
        "Break on pass",
        ("Shift+B",),
        "Stop runs before it",
        menu=Menu.STOPS,
        enabled=has_pass,
        checked=lambda session: (
            is_idle(session) and session.pass_name in session.debugger.breakpoints.passes
        ),
    ),
    Action(
        "break-node",
        break_on_node,
        "Break on node",
        ("b",),
        "Stop before a rewrite touches it",
        menu=Menu.STOPS,
        enabled=inspects_node,
        checked=lambda session: session.view.inspected in session.debugger.breakpoints.nodes,
    ),
    _waiting(
        "restore-order",
        restore_order,
        "Restore order",
        (),
        "Go back to the schedule",
        menu=Menu.PASSES,
        enabled=lambda session: session.debugger.pipeline.reordered,
    ),
    _waiting("drop-pass", drop_pass),
)

"""Typing a rule, keeping several, and starting one from the selection."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passlens.core.editing.motif_text import UnsayableError
from passlens.core.errors import UsageError, unknown_name
from passlens.core.rule_text import RuleText, RuleTextError, parse
from passlens.viewer.features.editing.state import selected_nodes
from passlens.viewer.features.matches.actions import choose_pass, walk_matches
from passlens.viewer.features.rule_editor.state import Python, editor_of
from passlens.viewer.features.stepping import actions as stepping
from passlens.viewer.session.action import Action, Download, Menu
from passlens.viewer.session.conditions import has_node
from passlens.viewer.session.jobs import Job, Lane
from passlens.viewer.session.messages import Dialog
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode, NodeTab

PYTHON_DIALOG = Dialog("The rule in Python")
_STEPPING = {action.name: action for action in stepping.ACTIONS}


def open_editor(session: Session, text: str | None = None) -> None:
    """With a text, start a new rule. The one that was being edited is kept."""
    editor = editor_of(session)
    editor.is_open = True
    if text is not None:
        _leave_rule(session)
    type_rule(session, editor.text if text is None else text)


def close_editor(session: Session, _: str) -> None:
    editor_of(session).is_open = False


def type_rule(session: Session, text: str) -> None:
    """The text is taken at once, so that none is lost, but no pass changes under a run."""
    editor_of(session).text = text
    if not session.running:
        _take_up(session)
    elif not any(job.about is _take_up for job in session.jobs):

        def later() -> Iterator[None]:
            _take_up(session)
            yield

        session.jobs.add(Job("Reading the rule", later(), Lane.BACKGROUND, about=_take_up))


def edit_rule(session: Session, name: str) -> None:
    editor, kept = editor_of(session), session.debugger.rewrites
    if name not in kept:
        raise unknown_name("rule", name, kept)
    _leave_rule(session)
    editor.own, editor.is_open = name, True
    type_rule(session, editor.unfinished.pop(name, kept[name]))


def remove_rule(session: Session, _: str) -> None:
    _drop_pass(session)
    open_editor(session, "")


def make_rule(session: Session, _: str) -> None:
    editor, exact = editor_of(session), session.selection.exact
    if not (nodes := selected_nodes(session)):
        raise UsageError("select a node first; Shift adds more")
    source = session.debugger.rule_from(nodes, exact=exact)
    try:
        text = session.debugger.pattern_from(nodes, exact=exact)
    except UnsayableError as error:
        editor.python, session.dialog = Python(source, str(error)), PYTHON_DIALOG
    else:
        editor.from_selection = {text: source}
        open_editor(session, text)
        editor.anchor = next((m.anchor for m in editor.matches if m.anchor in nodes), None)
        session.look(reveal=None)


def show_python(session: Session, _: str) -> None:
    editor = editor_of(session)
    if source := editor.from_selection.get(editor.text.strip()):
        editor.python = Python(source)
    elif editor.pass_name:
        editor.python = Python(session.debugger.rewrite_as_python(editor.text))
    else:
        raise UsageError("write a whole rule first, with => and a replacement")
    session.dialog = PYTHON_DIALOG


def download_python(session: Session, _: str) -> Download:
    def write(path: Path) -> list[str]:
        path.write_text(editor_of(session).python.source, encoding="utf-8")
        return []

    return Download(session.file_store.pack("my_rule.py", write)[0])


def walk(by: int, session: Session, _: str) -> None:
    editor = editor_of(session)
    if name := editor.pass_name:
        if session.view.chosen == name:
            walk_matches(by, session, "")
        else:
            choose_pass(session, name)
    elif matches := editor.matches:
        at = editor.index
        _go_to(session, matches[(min(by, 0) if at is None else at + by) % len(matches)].anchor)


def pick_match(session: Session, anchor: str) -> None:
    """A row may outlive its match, when a step or a keystroke comes first."""
    for match in editor_of(session).matches:
        if str(match.anchor) == anchor:
            _go_to(session, match.anchor)


def _go_to(session: Session, anchor: int) -> None:
    editor = editor_of(session)
    editor.anchor, editor.beside = anchor, session.view.chosen
    session.leave(Mode.PREVIEWING, Mode.COMPARING)
    session.look(reveal=anchor)


def try_rule(session: Session, _: str) -> None:
    """Go to a pattern's next match. Preview a rule's, or apply the one that is in preview."""
    if (name := editor_of(session).pass_name) is None:
        walk(1, session, "")
        return
    if session.view.chosen != name:
        session.leave(Mode.PREVIEWING)
        choose_pass(session, name)
    _STEPPING["apply" if session.previewed else "preview"].request(session, "")


def _take_up(session: Session) -> None:
    editor, debugger = editor_of(session), session.debugger
    if editor.own not in debugger.rewrites:
        editor.own = None
    editor.is_whole, editor.mistake = False, None
    session.leave(Mode.COMPARING)
    session.stay()
    if session.view.node_tab is NodeTab.EDIT and editor.text:  # it would hide the matches
        session.look(node_tab=NodeTab.DETAILS)
    try:
        if not editor.text.strip():
            editor.clear()
        elif (rule := parse(editor.text)).replacement is None:
            editor.seek(editor.text)
        else:
            _keep(session, rule)
            return
    except RuleTextError as error:
        editor.mistake = error
        editor.seek_so_far()
    _rest_pass(session)
    _show_pattern(session)


def _keep(session: Session, rule: RuleText) -> None:
    """Make the text the editor's pass, and choose that."""
    editor, debugger = editor_of(session), session.debugger
    for name, text in debugger.rewrites.items():
        if name != editor.own and (name == rule.name or parse(text) == rule):
            problem = "has that name" if name == rule.name else "says this"
            raise RuleTextError(f"the rule {name} {problem} already", rule.text, 0, len(rule.text))
    former, stops = editor.own, debugger.breakpoints
    editor.own = name = debugger.add_rewrite(editor.text, replacing=former)
    editor.is_whole, editor.pattern = True, ""
    editor.names.add(name)
    if former in stops.passes:
        stops.passes = stops.passes - {former} | {name}
    session.matches.follow_history()
    if former and session.view.chosen == former:
        session.look(chosen=name, is_dismissed=False)
    else:
        choose_pass(session, name)
        if editor.anchor is not None and editor.anchor in session.graph:
            session.look(place=session.graph[editor.anchor].place)
        session.stay()


def _rest_pass(session: Session) -> None:
    """No run may apply a rule that the box no longer holds."""
    editor, debugger = editor_of(session), session.debugger
    if (name := editor.own) is None:
        return
    if session.view.chosen == name:
        editor.anchor = session.current.anchor if session.current else editor.anchor
        session.look(chosen=None)
    if name in debugger.pipeline.on:
        debugger.pipeline = debugger.pipeline.switched(name, on=False)
        session.matches.follow_history()


def _show_pattern(session: Session) -> None:
    """The camera goes to a match only once the pattern is whole, and opens no folded box."""
    editor = editor_of(session)
    editor.beside = session.view.chosen
    if editor.text.strip():
        session.leave(Mode.PREVIEWING)
    if editor.mistake is None and editor.matches and editor.index is None:
        first = editor.matches[0].anchor
        if first in session.scene.sheet.placed:
            editor.anchor = first
            session.look(reveal=first)


def _leave_rule(session: Session) -> None:
    editor = editor_of(session)
    if editor.own and not editor.is_whole and editor.text.strip():
        editor.unfinished[editor.own] = editor.text
    editor.own, editor.anchor, editor.is_whole, editor.names = None, None, False, set()
    editor.clear()


def _drop_pass(session: Session) -> None:
    editor = editor_of(session)
    if (name := editor.own) is None or name not in session.debugger.rewrites:
        return
    if session.view.chosen == name:
        session.leave(Mode.PREVIEWING)
        session.look(chosen=None)
    session.debugger.remove_rewrite(name)
    editor.own = None
    session.matches.follow_history()


_waiting = partial(Action, waits=True)

ACTIONS = (
    Action(
        "write-rule",
        lambda session, _: open_editor(session),
        "Write a rule",
        ("Shift+A",),
        "Type a pattern to see its matches, and a replacement to make it a pass",
        menu=Menu.RULES,
    ),
    _waiting(
        "make-rule",
        make_rule,
        "Make a rule",
        ("$",),
        "Start a rule from the selection",
        menu=Menu.RULES,
        enabled=has_node,
    ),
    Action(
        "new-rule",
        lambda session, _: open_editor(session, ""),
        "New rule",
        about="Keep the rule in the editor, and start another",
        enabled=lambda session: editor_of(session).own is not None,
    ),
    _waiting(
        "remove-rule",
        remove_rule,
        "Remove rule",
        about="Remove the rule in the editor, but not its steps",
        enabled=lambda session: editor_of(session).own is not None,
    ),
    Action(
        "rule-as-python",
        show_python,
        "As Python",
        about="Show the rule in the editor as Python",
        enabled=lambda session: editor_of(session).has_python,
    ),
    Action("close-rule", close_editor, "Close the rule editor"),
    _waiting("next-typed", partial(walk, 1)),
    _waiting("previous-typed", partial(walk, -1)),
    _waiting("pick-typed", pick_match),
    _waiting("try-rule", try_rule),
    Action("type-rule", type_rule),
    Action("edit-rule", edit_rule),
    Action("download-rule", download_python),
)

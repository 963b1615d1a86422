"""The dock, the link that opens it, and the dialog with a rule's Python.

The box itself is the browser's: scripts/rule-editor/box.js reads `data-answer` and `data-ops`.
"""

from __future__ import annotations

import json
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.dialects import definition_of
from passlens.core.editing.unfinished import is_unfinished
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.wording import counted
from passlens.viewer.features.rule_editor.actions import PYTHON_DIALOG
from passlens.viewer.features.rule_editor.examples import examples_for
from passlens.viewer.features.rule_editor.state import RuleEditor, editor_of
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, aside, button, link, sends

_SYNTAX = "Op(inputs, attribute=1) => replacement if rank(x) == 2 · _ is anything · ... is the rest"


def render(session: Session) -> html.Section:
    editor = editor_of(session)
    shown = editor.is_open
    data: dict[str, Any] = {
        "data-answer": _answer(editor),
        "data-ops": json.dumps(_ops(session) if shown else []),
        "aria-label": "Rule editor",
    }
    said = [
        html.Div(id="rule-remarks"),
        html.Div(_help(session, editor) if shown else [], id="rule-help"),
    ]
    foot = [html.Div(said, id="rule-said"), html.Div(_extras(editor), id="rule-extras")]
    return html.Section(
        [
            html.Div(_bar(session, editor) if shown else [], id="rule-bar"),
            html.Div(id="rule-place", disable_n_clicks=True),
            html.Div(foot, id="rule-foot"),
        ],
        id="rule-editor",
        **data,
    )


def _answer(editor: RuleEditor) -> str:
    mistake = None
    if (error := editor.mistake) and error.text == editor.text:
        mistake = {
            "start": error.start,
            "end": error.end,
            "sentence": error.sentence,
            "unfinished": is_unfinished(error),
        }
    return json.dumps({"text": editor.text, "open": editor.is_open, "mistake": mistake})


def _ops(session: Session) -> list[str]:
    """The model's own come first."""
    graph, editor = session.graph, editor_of(session)
    if editor.ops is None:
        known = definition_of(graph.info.format).catalogue.known_ops(graph)
        counts = graph.op_counts()
        editor.ops = sorted(known, key=lambda op: (-counts.get(op, 0), op))
    return editor.ops


def _bar(session: Session, editor: RuleEditor) -> list[Component]:
    count, at = _count(session, editor)
    text = "" if count is None else counted(count, "match", "matches")
    if count and at is not None and count > 1:
        text = f"{at + 1:,} of {text}"
    is_partial = editor.mistake is not None

    def arrow(face: str, action: str, label: str) -> html.Button:
        events = sends(action, label=label, disabled=not count)
        return html.Button(face, id=f"do-{action}", className="quiet", title=label, **events)

    return [
        html.Div(_kept(session, editor), id="kept-rules"),
        html.Span(text, id="rule-count", className="so-far" if is_partial else "", role="status"),
        arrow("‹", "previous-typed", "The match before"),
        arrow("›", "next-typed", "The match after"),
        button("close-rule", "×", "quiet"),
    ]


def _kept(session: Session, editor: RuleEditor) -> list[Component]:
    if not (kept := session.debugger.rewrites):
        return [html.H2("Rule")]
    tabs = [
        html.Button(name, title=text, **sends("edit-rule", name, pressed=name == editor.own))
        for name, text in kept.items()
    ]
    if editor.own not in kept:
        return [*tabs, html.Button("new rule", **sends("write-rule", pressed=True))]
    return [*tabs, button("new-rule", "+", "quiet")]


def _extras(editor: RuleEditor) -> list[Component]:
    return [
        *([button("rule-as-python")] if editor.has_python else []),
        *([button("remove-rule", "Remove")] if editor.own else []),
    ]


def _count(session: Session, editor: RuleEditor) -> tuple[int | None, int | None]:
    """How many matches there are, if that is known, and which is the current one."""
    if session.running or not (editor.pattern or editor.pass_name):
        return None, None
    if (name := editor.pass_name) is None:
        return len(editor.matches), editor.index
    listing = session.matches.listing(name)
    at = session.index if session.view.chosen == name else None
    return None if listing is None else len(listing), at


def _help(session: Session, editor: RuleEditor) -> list[Component]:
    if session.running:
        return []
    if not editor.text.strip():
        return [html.Div(_examples(session, editor), id="rule-examples"), html.P(_SYNTAX)]
    if name := editor.pass_name:
        return _about_pass(session, name)
    if editor.mistake:
        return []
    if not editor.matches:
        if editor.refused:
            return [_refusal(editor.refused)]
        why = editor.nearest_miss or "nothing in the graph has this form"
        return [html.P(f"No match: {why}. Write _ for a part that may differ.")]
    return [
        html.P(["Type ", html.Code("=>"), " and a replacement to make it a pass."]),
        html.P([html.Kbd("Enter"), " goes to the next match."]),
    ]


def _about_pass(session: Session, name: str) -> list[Component]:
    listing, names = session.matches.listing(name), editor_of(session).names
    applied = sum(session.matches.applied[each] for each in names)
    if listing is None:
        return []
    refused = list(session.finders.found(name, Verdict.REFUSED).values())
    parts: list[Component] = []
    if listing and session.view.chosen == name and session.previewed:
        parts.append(html.P([html.Kbd("Enter"), " or Step applies what is in preview."]))
    elif listing:
        parts.append(
            html.P(
                [
                    "It is a pass. ",
                    html.Kbd("Enter"),
                    " previews it, and Step or Run pass applies it.",
                ]
            )
        )
    elif not (refused or applied):
        ask = link("See what comes closest", "misses", name)
        parts.append(html.P(["It is a pass, but it matches nowhere. ", ask]))
    if applied:
        steps = session.debugger.steps
        first = next(at for at, step in enumerate(steps) if step.pass_name in names)
        done = f"It took {counted(applied, 'step')}, which editing does not undo. "
        parts.append(html.P([done, link("Go back to before it", "jump", first)]))
    return [*parts, _refusal(refused)] if refused else parts


def _refusal(refused: list[Outcome]) -> html.P:
    where = link(refused[0].names[0], "show-node", refused[0].anchor)
    places = f"Refused in {counted(len(refused), 'place')}. At "
    return html.P([places, where, f": {refused[0].reason}"], id="rule-refusal")


def _examples(session: Session, editor: RuleEditor) -> list[Component]:
    if editor.examples is None:
        editor.examples = examples_for(session.debugger)

    def example(text: str) -> html.Button:
        data: dict[str, Any] = {"data-example": text}
        return html.Button(text, disable_n_clicks=True, **data)

    return [html.Span("Try"), *map(example, editor.examples)] if editor.examples else []


def render_link(session: Session) -> html.Div:
    return html.Div(link("Write a rule", "write-rule"), id="rule-link")


def python_source(session: Session) -> list[Component]:
    python = editor_of(session).python
    why = [html.P(f"This selection is given as Python: {python.reason}.", id="why-python")]
    copy = html.Button("Copy", id="copy-rule", disable_n_clicks=True)
    download = html.Button("Download rule", className="primary", **sends("download-rule"))
    return [
        *(why if python.reason else []),
        aside("To load it, restart passlens with --rules my_rule.py. The page follows your edits."),
        html.Pre(python.source, id="rule-text", tabIndex=0),
        html.Div([copy, download], className="answers"),
    ]


PANELS = (
    Panel("rule-editor", Slot.BELOW_GRAPH, render, rank=5),
    Panel("rule-link", Slot.LEFT, render_link),
)
DIALOGS = {PYTHON_DIALOG: python_source}

"""The frame of every dialog, the list of keys, and the message that stays until it is dismissed."""

from collections.abc import Callable
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.viewer.features.dialogs.actions import KEYS_DIALOG
from passlens.viewer.features.registry import GROUPS, declared
from passlens.viewer.features.timeline.panel import SIGNS
from passlens.viewer.session.messages import Dialog, Question
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, answers, button, sends


def render(session: Session) -> html.Div:
    if (dialog := session.dialog) is None:
        return html.Div([], id="dialog")
    if isinstance(dialog, Question):
        title, body = "Are you sure?", _question(dialog)
    else:
        title, body = dialog.title, _bodies()[dialog](session)
    heading = html.Div([html.H2(title), button("close", "×", "quiet")], className="heading")
    aria: dict[str, Any] = {"aria-modal": "true", "aria-label": title}
    return html.Div([html.Div([heading, *body], role="dialog", tabIndex=-1, **aria)], id="dialog")


def _question(question: Question) -> list[Component]:
    other = question.other
    others = [html.Button(other.label, **sends("answer-otherwise"))] if other else []
    return [html.P(question.text), answers(question.yes, "confirm", *others)]


def _keys(_: Session) -> list[Component]:
    groups = []
    for title, actions in GROUPS.items():
        cells: list[Component] = []
        for action in (action for action in actions if action.keys):
            cells.append(html.Dt([html.Kbd(key) for key in action.keys]))
            cells.append(html.Dd([html.Span(action.label), html.Small(action.about)]))
        groups.append(html.Div([html.H3(title), html.Dl(cells)]))
    signs = [cell for sign, meaning in SIGNS for cell in (html.Dt(sign), html.Dd(meaning))]
    groups.append(html.Div([html.H3("Signs on the timeline"), html.Dl(signs)]))
    return [html.Div(groups, className="keys")]


def render_notice(session: Session) -> html.Div:
    notice = session.notice
    if notice is None:
        return html.Div([], id="notice", className="", role="alert")
    text = html.Div([html.P(line) for line in (notice.text, *notice.notes)])
    dismiss = html.Button("×", className="quiet", **sends("dismiss", label="Dismiss"))
    look = "failed" if notice.is_error else ""
    return html.Div([text, dismiss], id="notice", className=look, role="alert")


def _bodies() -> dict[Dialog, Callable[[Session], list[Component]]]:
    return {key: body for each in declared("panel", "DIALOGS") for key, body in each.items()}


PANELS = (
    Panel("dialog", Slot.OVER_PAGE, render),
    Panel("notice", Slot.BELOW_GRAPH, render_notice, rank=9),
)
DIALOGS = {KEYS_DIALOG: _keys}

"""The dialogs: open, save, the list of keys, and questions."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.viewer.actions import GROUPS
from passlens.viewer.actions.files import NOT_FOR_GUESTS, new_name, save_folder
from passlens.viewer.examples import EXAMPLES
from passlens.viewer.panels.checks import inputs_form
from passlens.viewer.panels.controls import button, field, sends
from passlens.viewer.panels.editing_forms import new_from_text, rule_source
from passlens.viewer.panels.gallery import cards
from passlens.viewer.panels.notes import trace_form
from passlens.viewer.panels.op_counts import chart
from passlens.viewer.panels.sharing import choices
from passlens.viewer.state import Dialog, Question, Session


def render(session: Session) -> html.Div:
    match session.dialog:
        case None:
            return html.Div([], id="dialog")
        case Dialog.OPEN:
            title, body = "Open a model", [*_open(), *new_from_text()]
        case Dialog.SAVE:
            title, body = "Save on the server", [*_save(session), *trace_form(session)]
        case Dialog.INPUTS:
            title, body = "Inputs for checks", inputs_form(session)
        case Dialog.SHARE:
            title, body = "Share", choices(session)
        case Dialog.RULE:
            title, body = "A rule from the selection", rule_source(session.selection.rule)
        case Dialog.OP_COUNTS:
            title, body = "Op counts", chart(session)
        case Dialog.KEYS:
            title, body = "Keys", _keys()
        case Question() as question:
            title, body = "Are you sure?", _question(question)
    heading = html.Div([html.H2(title), button("close", "×", "quiet")], className="heading")
    aria: dict[str, Any] = {"aria-modal": "true", "aria-label": title}
    return html.Div([html.Div([heading, *body], role="dialog", tabIndex=-1, **aria)], id="dialog")


def _open() -> list[Component]:
    formats = (
        "ONNX, a frozen TensorFlow graph, OpenVINO IR or a trace. "
        "Choose a model and its weights together, such as the .xml and the .bin."
    )
    picker = [button("pick-files", style="primary"), html.Span("or drop them anywhere on the page")]
    examples = [
        html.Div(
            [html.Strong(example.path.name), html.Small(example.about)],
            className="example",
            role="link",
            tabIndex=0,
            **sends("open-example", example.path.name),
        )
        for example in EXAMPLES
    ]
    built_in = [html.H3("Lessons"), cards(), html.H3("Examples"), *examples]
    return [html.P(formats), html.Div(picker, className="picker"), *built_in]


def _save(session: Session) -> list[Component]:
    if session.is_guest:
        return [html.P(NOT_FOR_GUESTS), _answers("Download", "download")]
    return [
        html.Label(["File name in ", html.Code(str(save_folder(session)))], htmlFor="save-name"),
        field("save-name", "File name", new_name(session)),
        _answers("Save file", "save-as"),
    ]


def _question(question: Question) -> list[Component]:
    return [html.P(question.text), _answers(question.yes, "confirm")]


def _answers(yes: str, action: str) -> html.Div:
    cancel = html.Button("Cancel", **sends("close"))
    proceed = html.Button(yes, className="primary", **sends(action))
    return html.Div([cancel, proceed], className="answers")


def _keys() -> list[Component]:
    groups = []
    for title, actions in GROUPS.items():
        cells: list[Component] = []
        for action in (action for action in actions if action.keys):
            cells.append(html.Dt([html.Kbd(key) for key in action.keys]))
            cells.append(html.Dd([html.Span(action.label), html.Small(action.about)]))
        groups.append(html.Div([html.H3(title), html.Dl(cells)]))
    return [html.Div(groups, className="keys")]

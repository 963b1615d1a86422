"""The dialogs that open and save, and the faults of a broken model."""

from __future__ import annotations

from dash import html
from dash.development.base_component import Component

from passlens.core.wording import counted
from passlens.viewer.examples import EXAMPLES, GALLERY, Lesson
from passlens.viewer.features.editing.forms import new_from_text
from passlens.viewer.features.files.actions import (
    NOT_FOR_GUESTS,
    OPEN_DIALOG,
    SAVE_DIALOG,
    new_name,
    save_folder,
)
from passlens.viewer.features.traces.panel import trace_form
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, answers, button, field, sends

_MOST_FAULTS = 50
_MOST_SIGNATURES = 200


def render_faults(session: Session) -> html.Section:
    faults = session.faults
    rows = [
        html.Div(fault.message, role="link", tabIndex=0, **sends("show-node", fault.nodes[0]))
        for fault in faults[:_MOST_FAULTS]
    ]
    if len(faults) > _MOST_FAULTS:
        rows.append(html.Div(f"and {len(faults) - _MOST_FAULTS:,} more", className="aside"))
    heading = html.H2(f"Broken model: {counted(len(faults), 'fault')}")
    return html.Section([heading, *rows] if faults else [], id="faults")


def _open(session: Session) -> list[Component]:
    formats = (
        "ONNX, a TensorFlow graph or SavedModel, OpenVINO IR or a trace. "
        "Choose a model and its weights together, such as the .xml and the .bin, or their zip."
    )
    picker = [
        button("pick-files", style="primary"),
        button("pick-folder"),
        html.Span("or drop them on the page"),
    ]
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
    lessons = [part for name, group in GALLERY.items() for part in (html.H3(name), _lessons(group))]
    built_in = [*lessons, html.H3("Examples"), *examples]
    own = [html.P(formats), html.Div(picker, className="picker"), *_signatures(session)]
    return [*own, *built_in, *new_from_text()]


def _signatures(session: Session) -> list[Component]:
    if len(names := session.files.signatures) < 2:
        return []
    current = session.record.options.signature or names[0]
    rows = [
        html.Div(
            [html.Strong(name), html.Small("open now" if name == current else "")],
            role="link",
            tabIndex=0,
            **sends("open-signature", name),
        )
        for name in names[:_MOST_SIGNATURES]
    ]
    heading = html.H3(f"Signatures of {session.record.source.name}")
    return [heading, html.Div(rows, className="gallery", id="signatures")]


def _save(session: Session) -> list[Component]:
    if session.is_guest:
        return [html.P(NOT_FOR_GUESTS), answers("Download", "download"), *trace_form(session)]
    return [
        html.Label(["File name in ", html.Code(str(save_folder(session)))], htmlFor="save-name"),
        field("save-name", "File name", new_name(session)),
        answers("Save file", "save-as"),
        *trace_form(session),
    ]


def _lessons(group: tuple[Lesson, ...]) -> html.Div:
    return html.Div(
        [
            html.Div(
                [html.Strong(lesson.title), html.Small(lesson.about), html.Code(lesson.name)],
                role="link",
                tabIndex=0,
                **sends("open-lesson", lesson.name),
            )
            for lesson in group
        ],
        className="gallery",
    )


PANELS = (Panel("faults", Slot.LEFT, render_faults, rank=-1),)
DIALOGS = {OPEN_DIALOG: _open, SAVE_DIALOG: _save}

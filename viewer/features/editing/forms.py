"""Forms for editing/forms.js, which sends a form's arguments followed by what its boxes hold."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.viewer.widgets import sends

_EXAMPLE = """example (float[2,3] x) => (float[2,3] y) {
  gate = Sigmoid(x)
  y = Mul(x, gate)
}"""


def form(arguments: Sequence[object], *parts: Component, action: str = "edit") -> html.Div:
    data: dict[str, Any] = {"data-form": action, "data-arguments": json.dumps(arguments)}
    return html.Div(list(parts), **data)


def entry(label: str, text: str = "", hint: str = "", tag: str = "input") -> html.Div:
    """A place for a text box. Dash's own scrambles fast typing."""
    data: dict[str, Any] = {"data-entry": tag, "data-label": label, "data-value": text}
    data["data-placeholder"] = hint
    return html.Div(**data)


def submit(label: str, style: str = "") -> html.Button:
    data: dict[str, Any] = {"data-submit": "", "disable_n_clicks": True}
    return html.Button(label, className=style, **data)


def edit_button(label: str, *arguments: object) -> html.Button:
    return html.Button(label, **sends("edit", json.dumps(arguments)))


def new_from_text() -> list[Component]:
    box = entry("ONNX text", _EXAMPLE, tag="textarea")
    return [html.H3("New from ONNX text"), form([], box, submit("Create"), action="open-text")]

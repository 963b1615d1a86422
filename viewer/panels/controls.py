"""Things to click. page_input.js sends the `data-action` and `data-text` of what was clicked."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dash import html

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Node
from passlens.viewer.actions import ACTIONS


def sends(action: str, text: object = "", **aria: object) -> dict[str, Any]:
    """The properties of a component that sends an action."""
    states = {
        f"aria-{name}": str(value).lower() if isinstance(value, bool) else value
        for name, value in aria.items()
    }
    return {"data-action": action, "data-text": str(text), "disable_n_clicks": True, **states}


def button(name: str, face: str = "", style: str = "", **aria: object) -> html.Button:
    """An action's own button.

    It is only ever marked as disabled, since a click may come before the reply that enables it.
    """
    action = ACTIONS[name]
    hint = (action.about or action.label) + (f" ({action.keys[0]})" if action.keys else "")
    if face and not any(map(str.isalpha, face)):
        aria["label"] = action.label
    return html.Button(
        face or action.label, id=f"do-{name}", className=style, title=hint, **sends(name, **aria)
    )


def field(name: str, placeholder: str, text: str = "") -> html.Div:
    """A place for a text box, which page_input.js fills. Dash's own scrambles fast typing."""
    data: dict[str, Any] = {"data-field": name, "data-placeholder": placeholder, "data-value": text}
    return html.Div(**data)


def link(text: str, action: str, argument: object = "") -> html.A:
    return html.A(text, role="link", tabIndex=0, title=text, **sends(action, argument))


def node_link(node: Node) -> html.A:
    return link(node.label, "show-node", node.id)


def step_link(debugger: Debugger, number: int) -> html.A:
    return link(
        f"step {number}: {internals(debugger).history.steps[number - 1].pass_name}", "jump", number
    )


def switch(action: str, text: str, label: str, look: str, *, on: bool) -> html.Span:
    events = sends(action, text, checked=on, label=label)
    return html.Span(className=look, role="switch", tabIndex=0, title=label, **events)


def toggle(action: str, label: str, hint: str, *, on: bool) -> html.Button:
    events = sends(action, checked=on)
    return html.Button(label, id=action, className="toggle", role="switch", title=hint, **events)


def tabs(action: str, labels: Iterable[str], shown: str | None) -> html.Div:
    return html.Div(
        [
            html.Span(
                str(label),
                id=f"{action}-{at}",
                role="tab",
                tabIndex=0,
                **sends(action, label, selected=label == shown),
            )
            for at, label in enumerate(labels)
        ],
        role="tablist",
    )


def aside(text: str) -> html.P:
    return html.P(text, className="aside")


def window(length: int, at: int, size: int) -> range:
    """The page of a long list that holds an index."""
    start = at - at % size
    return range(start, min(start + size, length))

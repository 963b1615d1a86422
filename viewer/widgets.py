"""What panels are made of. The page sends the `data-action` and `data-text` of what was clicked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Node
from passlens.core.process.tasks import StillRunning
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.session.messages import explain_failure
from passlens.viewer.session.session import Session


class Slot(Enum):
    """Nothing lies over the graph. `BELOW_GRAPH` is a dock, which scrolls when it is full."""

    TOP = auto()
    LEFT = auto()
    ABOVE_GRAPH = auto()
    BESIDE_GRAPH = auto()
    BELOW_GRAPH = auto()
    RIGHT = auto()
    BOTTOM = auto()
    OVER_PAGE = auto()


@dataclass(frozen=True, slots=True)
class Panel:
    """A part of the page. Those in one slot stand in order of `rank`, then of their features.

    `render` draws it from the session, with `id` on its root. It is called after every action, and
    only what differs is sent, to the nearest component with an id. So give ids to the small parts
    that change often.
    """

    id: str
    slot: Slot
    render: Callable[[Session], Component]
    rank: int = 0

    def draw(self, session: Session) -> Component:
        """A panel that fails says so in its own place, so that the work can still be saved."""
        try:
            root = self.render(session)
        except StillRunning as waiting:
            root = html.Div(aside(f"{waiting}…"), id=self.id)
        except Exception as error:
            text = explain_failure(error, f"drawing the {self.id} panel")
            root = html.Div(html.P(text, className="problem"), id=self.id)
        # Otherwise Dash counts every click inside it, and draws it again before ours is sent.
        root.disable_n_clicks = True  # type: ignore[attr-defined]
        return root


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
    """A place for a text box, which page/input.js fills. Dash's own scrambles fast typing."""
    data: dict[str, Any] = {"data-field": name, "data-placeholder": placeholder, "data-value": text}
    return html.Div(id=f"{name}-place", **data)  # with no id, React reuses it, box and all


def setting_field(name: str, placeholder: str, text: str) -> html.Div:
    """A text box for a value that is in force. It is marked while it shows anything but `text`."""
    place = field(name, placeholder, text)
    setattr(place, "data-setting", "")
    return place


def link(text: str, action: str, argument: object = "") -> html.A:
    return html.A(text, role="link", tabIndex=0, title=text, **sends(action, argument))


def node_link(node: Node) -> html.A:
    return link(node.label, "show-node", node.id)


def jump_link(text: str, position: int, node: int | None = None) -> html.A:
    """It goes to a point of the history, and shows the node there, or else the step."""
    if node is None:
        return link(text, "jump", position)
    return link(text, "jump-at", f"{position} {node}")


def step_link(debugger: Debugger, number: int, node: int | None = None) -> html.A:
    name = internals(debugger).history.steps[number - 1].pass_name
    return jump_link(f"step {number}: {name}", number, node)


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


def pager(
    length: int, shown: range, size: int, action: str, text: Callable[[int], object] = str
) -> list[Component]:
    """Links reach 1, 10, 100… pages each way, so any page is a few clicks off.

    `text` gives the action's text for the index that a page starts on.
    """
    if length <= size:
        return []
    page, last = shown.start // size, (length - 1) // size
    strides = (way * 10**power for power in range(len(str(last))) for way in (-1, 1))
    pages = sorted({0, page, last, *(page + by for by in strides if 0 <= page + by <= last)})
    links = [
        html.A(
            f"{each + 1:,}",
            role="link",
            tabIndex=0,
            **sends(action, text(each * size), label=f"Page {each + 1}", current=each == page),
        )
        for each in pages
    ]
    span = html.Small(f"{shown.start + 1:,}–{shown.stop:,} of {length:,}")
    return [html.Div([span, *links], className="pager")]


def paged(session: Session, name: str, length: int, size: int) -> tuple[range, list[Component]]:
    """The part to show of a list with no current row, and its pager. `name` tells lists apart."""
    shown = window(length, max(min(session.view.pages.get(name, 0), length - 1), 0), size)
    return shown, pager(length, shown, size, "turn-page", lambda start: f"{start} {name}")


def histogram(name: str, bars: Sequence[tuple[str, int]], axis: Sequence[str]) -> html.Div:
    """Each bar is a description and a count. The labels of `axis` are spread out below."""
    most = max(max(count for _, count in bars), 1)
    columns = [
        html.Div(
            html.Div(style={"height": f"max({2 * bool(count)}px, {count / most:.1%})"}),
            title=f"{about}: {count:,}",
            disable_n_clicks=True,
        )
        for about, count in bars
    ]
    aria: dict[str, Any] = {"aria-label": name}
    labels = html.Div([html.Small(label) for label in axis], className="axis")
    return html.Div(
        [html.Div(columns, className="bars"), labels], className="histogram", role="img", **aria
    )


def answers(yes: str, action: str, *others: Component) -> html.Div:
    cancel = html.Button("Cancel", **sends("close"))
    proceed = html.Button(yes, className="primary", **sends(action))
    return html.Div([cancel, *others, proceed], className="answers")

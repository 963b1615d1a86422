"""The card that tells what inference did at a node, and the ways into watching it."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Node, Value
from passlens.core.graph.dims import name_of
from passlens.core.rewrite.passes import Phase
from passlens.viewer.features.inference.state import Walk
from passlens.viewer.scene.captions import value_text
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, node_link, setting_field

_MOST_PORTS = 8


def render(session: Session) -> html.Section:
    walk = session.view.walk
    if walk and walk.node and not session.running:
        return html.Section(_card(session, walk, walk.node), id="watch-card", className="walking")
    return html.Section(_offer(session), id="watch-card", className="")


def shape_editor(session: Session, node: Node) -> html.Div:
    """A text box for a model input's shape, which inference/input-shapes.js sends on Enter."""
    shape = session.facts.of_node(node.id).output(0).shape
    is_named = any(name_of(size) for size in shape or () if not isinstance(size, int))
    text = "" if shape is None else ("," if is_named else "x").join(map(str, shape)) or "[]"
    data: dict[str, Any] = {"data-input": node.id, "data-label": f"Shape of {node.label}"}
    return html.Div(
        setting_field(f"shape-{node.id}", "1x3x224x224", text),
        id=f"shape-editor-{node.id}",
        className="shape-editor",
        title="Type a shape and press Enter; ? or a name leaves a size free",
        **data,
    )


def _offer(session: Session) -> list[Component]:
    name = None if session.running else session.pass_name
    if name is None or session.debugger.pipeline[name].phase is not Phase.INFER:
        return []
    return [
        html.P("See each shape and value appear as it is worked out.", className="aside"),
        button("watch-next", "Go node by node"),
    ]


def _card(session: Session, walk: Walk, node: Node) -> list[Component]:
    done, total = walk.progress
    can_reach = walk.has_turn(session.selected) and session.selected != node.id
    moves = [
        button("watch-back", "Back", disabled=done == 1),
        button("watch-next", "Next", disabled=done == total),
        button("watch-play", "Pause" if walk.playing else "Play", disabled=done == total),
        button("watch-to", "To selected", disabled=not can_reach),
    ]
    body = _findings(session, node)
    if done == total:
        body.append(html.P("That was the last node.", className="aside"))
    heading = [
        html.H2(node.op, id="watch-op"),
        html.Small(f"{done:,} of {total:,}", id="watch-at"),
        html.Div(moves, className="group"),
        button("watch-leave", "×", "quiet"),
    ]
    return [
        html.Div(heading, className="heading"),
        html.Div(body, id="watch-body", role="status"),
    ]


def _findings(session: Session, node: Node) -> list[Component]:
    graph, facts = session.graph, session.facts
    inferred = facts.of_node(node.id)
    cells = _ports(session.debugger, "in", graph.inputs(node.id))
    if not inferred.error:
        outputs = [Value(node.id, port) for port in range(len(node.outputs))]
        cells += _ports(session.debugger, "out", outputs)
    for name, text in inferred.notes:
        cells += [html.Dt(name), html.Dd(text)]
    error = [html.P(f"Cannot run: {inferred.error}", className="problem")] if inferred.error else []
    return [html.P(node_link(node)), html.Dl(cells), *error]


def hint(debugger: Debugger, value: Value) -> list[Component]:
    """A mark for a tensor of which more is shown than is proved."""
    if not internals(debugger).facts.is_hint(value):
        return []
    why = (
        f"Built-in rewrites rely only on what is proved: {internals(debugger).facts.proved(value)}"
    )
    return [html.Small(" hint", title=why, className="is-hint")]


def _ports(debugger: Debugger, side: str, values: Sequence[Value | None]) -> list[Component]:
    cells: list[Component] = []
    for port, value in enumerate(values[:_MOST_PORTS]):
        fact = value and internals(debugger).facts(value)
        text = " = ".join(filter(None, [str(fact), value_text(fact)])) if fact else "left out"
        name = f"{side} {port}" if len(values) > 1 else side
        marks = hint(debugger, value) if value else []
        cells += [html.Dt(name), html.Dd([html.Code(text), *marks], className=side)]
    if len(values) > _MOST_PORTS:
        cells += [html.Dt("…"), html.Dd(f"and {len(values) - _MOST_PORTS:,} more")]
    return cells


PANELS = (Panel("watch-card", Slot.BELOW_GRAPH, render, rank=-2),)

"""The inspector's Edit tab."""

from __future__ import annotations

import json
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import internals
from passlens.core.dialects import definition_of
from passlens.core.editing.cutting import untyped_ends
from passlens.core.editing.literals import spell
from passlens.core.editing.renaming import tensors_go_by_node
from passlens.core.editing.targets import ends_reading
from passlens.core.graph import Graph, Kind, Node, Value
from passlens.core.wording import counted
from passlens.viewer.features.editing.forms import edit_button, entry, form, submit
from passlens.viewer.features.editing.state import selected_nodes, shown_occurrences
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, button, link, sends, toggle, window

_TYPE = "float32[1,4]"
_MOST_ROWS = 24
_MOST_ELEMENTS = 256


def forms(session: Session, node: Node) -> list[Component]:
    graph, nodes = session.graph, selected_nodes(session)
    if len(nodes) > 1:
        ops = ", ".join(each.op for each in graph.in_order(nodes)[:_MOST_ROWS])
        parts = [
            aside(ops + ", …" * (len(nodes) > _MOST_ROWS)),
            _buttons(button("cut"), button("delete")),
            *_typed_cut(session, nodes),
            *_pattern(session),
        ]
    elif node.kind is Kind.OP:
        parts = [
            _row("Name", _name(node)),
            _buttons(button("bypass"), button("delete"), button("cut")),
            *_typed_cut(session, nodes),
            *_attributes(node),
            *_inputs(graph, node),
            *_outputs(session, node),
            *_insertion(graph, node),
            *_new_input(session, node),
            *_pattern(session),
        ]
    else:
        parts = [
            _row("Name", _name(node)),
            *_contents(graph, node),
            _buttons(button("delete")),
            *_inputs(graph, node),
            *_insertion(graph, node),
            *_new_input(session, node),
        ]
    data: dict[str, Any] = {"data-node": node.id, "data-moment": len(session.history.journal)}
    return [html.Div(parts, id="editing", **data)]


def _row(label: str, *parts: Component) -> html.Div:
    return html.Div([html.Span(label, title=label), *parts], className="edit-row")


def _buttons(*parts: Component) -> html.Div:
    return html.Div(list(parts), className="edit-buttons")


def _name(node: Node) -> html.Div:
    return form(["rename", node.id], entry("Name", node.name, "none"))


def _contents(graph: Graph, node: Node) -> list[Component]:
    rows: list[Component] = []
    if node.kind is Kind.INPUT and node.scope is None:
        stated = node.outputs[0].stated
        shape = "" if stated is None or stated.shape is None else str(stated.shape)
        rows.append(_row("Shape", form(["shape", node.id], entry("Shape", shape, "batch,3,8,8"))))
        box = entry("Fixed value", hint="true, 0.5 or [1, 2]")
        rows.append(_row("Fix to", form(["fix", node.id], box)))
    if (values := _values(node)) is not None:
        rows.append(_row("Value", form(["constant", node.id, None], entry("Value", values))))
        if (readers := len(graph.successors(node.id))) > 1:
            rows.append(aside(f"This changes it for all {readers:,} readers."))
    return rows


def _values(node: Node) -> str | None:
    data = node.data
    return spell(data.array) if data and data.readable and data.size <= _MOST_ELEMENTS else None


def _attributes(node: Node) -> list[Component]:
    rows: list[Component] = [html.H3("Attributes")]
    for name, value in node.attrs.items():
        text = value if isinstance(value, str) else spell(value)
        if text is not None and not name.startswith("_"):
            box = entry(f"Attribute {name}", text, "empty removes it")
            rows.append(_row(name, form(["attribute", node.id, name], box)))
    boxes = entry("New attribute", hint="name"), entry("Its value", hint="value")
    return [*rows, form(["attribute", node.id], *boxes, submit("Set"))]


def _inputs(graph: Graph, node: Node) -> list[Component]:
    rows: list[Component] = []
    for port, value in enumerate(graph.inputs(node.id)[:_MOST_ROWS]):
        box = entry(f"Input {port}", graph.tensor_name(value) if value else "", "left out")
        rows.append(_row(f"{port} reads", form(["reconnect", node.id, port], box)))
        if value and (values := _values(graph[value.node])) is not None:
            box = entry(f"Value of input {port}", values)
            rows.append(_row("value", form(["constant", value.node, node.id], box)))
            if (readers := len(graph.successors(value.node))) > 1:
                text = f"Change it for all {readers:,} readers"
                rows.append(_row("", link(text, "select", value.node)))
    return [html.H3("Inputs"), *rows] if rows else []


def _ports(node: Node) -> range:
    return range(0 if node.kind is Kind.OUTPUT else min(len(node.outputs), _MOST_ROWS))


def _outputs(session: Session, node: Node) -> list[Component]:
    graph, untyped = session.graph, untyped_ends(internals(session.debugger).finders.space, [node])
    rows: list[Component] = []
    for port in _ports(node):
        if not tensors_go_by_node(graph):
            box = entry(f"Name of output {port}", node.outputs[port].name, "none")
            rows.append(_row(f"{port} name", form(["rename-tensor", node.id, port], box)))
        elif len(node.outputs) > 1:
            rows.append(aside(f"Output {port}"))
        if node.scope is None:
            marked = ends_reading(graph, Value(node.id, port))
            label, verb = ("Unmark output", "unmark") if marked else ("Mark as output", "mark")
            keep = edit_button("Keep up to here", "keep", node.id, port)
            rows.append(_buttons(edit_button(label, verb, node.id, port), keep))
            if Value(node.id, port) in untyped:
                box = entry(f"Type of output {port}", hint=_TYPE)
                rows.append(_row("keep as", form(["keep", node.id, port], box)))
    return [html.H3("Outputs"), *rows] if rows else []


def _typed_cut(session: Session, nodes: list[int]) -> list[Component]:
    """Shown only where a cut would meet tensors of unknown type."""
    graph = session.graph
    chosen = [node for node in graph.in_order(nodes) if node.scope is None]
    if not (ends := untyped_ends(internals(session.debugger).finders.space, chosen)[:_MOST_ROWS]):
        return []
    names = [graph.tensor_name(value) for value in ends]
    boxes = (entry(f"Type of {name}", hint=f"{name}: {_TYPE}") for name in names)
    cut = form(["cut", ends], *boxes, submit("Cut out with these types"))
    return [
        aside("A cut here meets tensors of unknown type."),
        html.Div(cut, className="insertion"),
    ]


def _new_input(session: Session, node: Node) -> list[Component]:
    """Beside an input, another one. Elsewhere, one that stands for the node's first tensor."""
    graph, value = session.graph, Value(node.id)
    if node.scope is not None or not _ports(node):
        return []
    if node.kind is Kind.INPUT:
        boxes = entry("New input", hint="name"), entry("Its type", hint=_TYPE)
        return [html.H3("Add an input"), form(["new-input"], *boxes, submit("Add"))]
    if ends_reading(graph, value):
        return []
    name = node.name if tensors_go_by_node(graph) else graph.tensor_name(value)
    known = session.facts(value)
    hint = _TYPE if known.dtype is None else str(known)
    boxes = entry("New input", name, "name"), entry("Its type", hint=hint)
    return [html.H3("Replace by an input"), form(["as-input", *value], *boxes, submit("Replace"))]


def _insertion(graph: Graph, node: Node) -> list[Component]:
    edges: dict[str, list[int | None]] = {
        f"after output {port}": [node.id, port, None, None] for port in _ports(node)
    }
    for port, value in enumerate(graph.inputs(node.id)[:_MOST_ROWS]):
        if value:
            edges[f"before input {port}"] = [*value, node.id, port]
    options = [html.Option(label, value=json.dumps(edge)) for label, edge in edges.items()]
    aria: dict[str, Any] = {"aria-label": "Where to insert it"}
    box = entry("Op to insert", hint=definition_of(graph.info.format).catalogue.examples)
    where = html.Select(options, disable_n_clicks=True, **aria)
    insertion = form(["insert"], box, where, submit("Insert"))
    return [html.H3("Insert an op"), html.Div(insertion, className="insertion")] if edges else []


def _pattern(session: Session) -> list[Component]:
    selection, places = session.selection, shown_occurrences(session)
    hint = "Attributes and small constants must be equal too"
    parts: list[Component] = [
        html.H3("Pattern"),
        _buttons(button("occurrences"), button("make-rule")),
        toggle("exact", "Same attributes and constants", hint, on=selection.exact),
    ]
    if places is None:
        return [*parts, aside("Shift-click or Shift-drag on the graph selects more nodes.")]
    if not places:
        return [*parts, html.P("It occurs nowhere else.", id="occurrence-count")]
    count = html.Span(counted(len(places), "other place"), id="occurrence-count")
    walk = button("previous-occurrence", "‹", "quiet"), button("next-occurrence", "›", "quiet")
    rows = [
        html.Div(
            places[at].names[0],
            className="row",
            role="option",
            **sends("show-occurrence", at, selected=at == selection.at),
        )
        for at in window(len(places), selection.at or 0, _MOST_ROWS)
    ]
    return [*parts, _buttons(count, *walk), html.Div(rows, id="occurrence-list", role="listbox")]

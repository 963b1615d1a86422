"""The selected node, or else the model."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger import Debugger, internals
from passlens.core.dialects import definition_of
from passlens.core.errors import PasslensError, one_line
from passlens.core.graph import CONTROL, Fact, Kind, Node, Output, Tensor, Value
from passlens.core.graph.dims import spelled
from passlens.core.graph.ends import model_ends, model_inputs
from passlens.core.graph.size_text import is_shortened
from passlens.viewer.features.checks.statistics import array_text
from passlens.viewer.features.checks.tensor_tab import numbers_of
from passlens.viewer.features.editing import panel as editing
from passlens.viewer.features.editing.state import selected_nodes
from passlens.viewer.features.explain.state import Answers
from passlens.viewer.features.inference.panel import hint, shape_editor
from passlens.viewer.features.inspector import lineage_tab as lineage
from passlens.viewer.features.inspector import model_code
from passlens.viewer.features.navigation import panel as folding
from passlens.viewer.scene.labels import readable
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import NodeTab
from passlens.viewer.widgets import Panel, Slot, button, link, node_link, paged, tabs

_MOST_ROWS = 40
_MOST_READERS = 12
_INLINE_ELEMENTS = 64
_LARGEST_SHOWN = 16 << 20

Row = tuple[str, str | Sequence[Component]]


def render(session: Session) -> html.Section:
    debugger, node = session.debugger, session.view.inspected
    if node is None and (nest := session.scene.folds.nest(session.view.picked_box)):
        return folding.inspect(session, nest)
    wants_history = session.selected is None or session.view.node_tab is NodeTab.LINEAGE
    past = None
    if node is not None and wants_history and session.running is None:
        past = session.state(Answers).lineage(node)
    if past is not None:
        return _around(session, past.node, NodeTab.LINEAGE, lineage.history(debugger, past))
    if session.selected is not None:
        selected = session.graph[session.selected]
        if session.view.node_tab is NodeTab.EDIT:
            return _around(session, selected, NodeTab.EDIT, editing.forms(session, selected))
        if session.view.node_tab is NodeTab.TENSOR:
            return _around(session, selected, NodeTab.TENSOR, numbers_of(session))
        return _around(session, selected, NodeTab.DETAILS, _node(session, selected))
    kind = html.Small(definition_of(session.graph.info.format).title)
    layout = button("layout", session.graph.info.layout, "chip")
    heading = html.Div([html.H2("Model"), kind, layout], className="heading")
    body = html.Div(_model(session), className="body")
    return html.Section([heading, body], id="inspector")


def _around(session: Session, node: Node, tab: NodeTab, body: list[Component]) -> html.Section:
    """A node's heading, controls and tabs."""
    debugger = session.debugger
    present = node.id in session.graph
    kind = (node.version or node.kind.value) if present else "gone"
    title, count = node.full_op, len(selected_nodes(session))
    if tab is NodeTab.EDIT and count > 1:
        title, kind = f"{count:,} selected", ""
    topic: dict[str, Any] = {"data-topic": f"{node.id} {tab}"}
    stops = node.id in debugger.breakpoints.nodes
    controls = [
        button("why"),
        _choice_of_pass(session, node),
        button("break-node", "● Break", pressed=stops),
    ]
    return html.Section(
        [
            html.Div([html.H2(title), html.Small(kind, title=kind)], className="heading"),
            html.Div(controls, className="controls"),
            tabs("node-tab", NodeTab if present else [NodeTab.LINEAGE], tab),
            html.Div(body, id="node-pane", className="body", role="tabpanel", **topic),
        ],
        id="inspector",
    )


def _choice_of_pass(session: Session, node: Node) -> html.Select:
    near: list[Component] = []
    far: list[Component] = []
    for each in session.matches.passes:
        names_op = node.full_op in each.pattern_ops
        (near if names_op else far).append(html.Option(each.name, value=each.name))
    groups = ((f"Patterns with {node.op}", near), ("Other passes", far))
    aria: dict[str, Any] = {"aria-label": "Ask a pass about this node"}
    return html.Select(
        [
            html.Option("Ask a pass…", value=""),
            *(html.Optgroup(options, label=label) for label, options in groups if options),
        ],
        id="ask-pass",
        disable_n_clicks=True,
        **aria,
    )


def _model(session: Session) -> list[Component]:
    graph = session.graph

    def end(node: Node) -> list[Component]:
        editor = [shape_editor(session, node)] if node.kind is Kind.INPUT else []
        return [node_link(node), html.Code(str(node.outputs[0].stated or "")), *editor]

    def ends(nodes: Sequence[Node]) -> list[Row]:
        return [(str(at), end(node)) for at, node in enumerate(nodes[:_MOST_ROWS])]

    inputs = model_inputs(graph)
    outputs = model_ends(graph)
    unnamed = definition_of(graph.info.format).conventions.default_domain
    opsets = [(domain or unnamed, str(version)) for domain, version in graph.info.opsets.items()]
    return [
        html.P("Click a node to inspect it.", className="aside"),
        *_table("Inputs", ends(inputs), len(inputs)),
        *_table("Outputs", ends(outputs), len(outputs)),
        *_table("Opsets", opsets),
    ]


def _node(session: Session, node: Node) -> list[Component]:
    debugger = session.debugger
    graph, inferred = session.graph, session.facts.of_node(node.id)
    parts: list[Component] = [html.P(node.label, className="label")]
    if inferred.error:
        parts.append(html.P(f"Cannot run: {inferred.error}", className="problem"))
    if node.kind is Kind.MISSING:
        parts.append(html.P("It is read, but nothing produces it.", className="problem"))
    if node.scope is not None:
        parts.append(html.P([f"In {node.scope.name} of ", node_link(graph[node.scope.owner])]))
    if node.kind is Kind.INPUT and any(each.id == node.id for each in model_inputs(graph)):
        parts += [html.H3("Shape"), shape_editor(session, node)]
    sources = graph.inputs(node.id)
    captions = definition_of(node.dialect).captions
    inputs = [
        (name, _input(debugger, value))
        for name, value in zip(
            captions.input_labels(node, len(sources)), sources[:_MOST_ROWS], strict=False
        )
    ]
    attributes = [(name, _attribute(value)) for name, value in captions.attributes(node).items()]
    ports = range(0 if node.kind is Kind.OUTPUT else len(node.outputs))
    outputs = [
        (str(at), _output(session, node, at, inferred.output(at))) for at in ports[:_MOST_ROWS]
    ]
    followers = session.state(Answers).readers(Value(node.id, CONTROL))
    order = {"after": graph.control_inputs(node.id), "before": followers}
    return [
        *parts,
        *model_code.origin(node),
        *_table("Inference", inferred.notes),
        *_table("Attributes", attributes),
        *_table("Inputs", inputs, len(sources)),
        *_table("Outputs", outputs, len(ports)),
        *_table(
            "Control edges",
            [(k, _links(session, f"{k} {node.id}", v)) for k, v in order.items() if v],
        ),
        *([html.H3("Value"), html.Pre(_values(node.data))] if node.data is not None else []),
    ]


def _input(debugger: Debugger, value: Value | None) -> list[Component]:
    if value is None:
        return [html.Small("left out")]
    source = debugger.graph[value.node]
    fact = internals(debugger).facts(value)
    port = [html.Small(f"output {value.port}")] if len(source.outputs) > 1 else []
    return [
        node_link(source),
        *port,
        html.Code(_fact(readable(debugger.graph, value, fact))),
        *_encoding(source, debugger.graph.output(value)),
        *hint(debugger, value),
        *_formulas(debugger, value, fact),
    ]


def _output(session: Session, node: Node, port: int, fact: Fact) -> list[Component]:
    name, shown = node.tensor_name(port), readable(session.graph, Value(node.id, port), fact)
    readers = _links(
        session, f"readers {node.id} {port}", session.state(Answers).readers(Value(node.id, port))
    )
    return [
        *([html.Span(name)] if name != node.label else []),
        html.Code(_fact(shown) if node.data is None else str(fact)),
        *_encoding(node, node.outputs[port]),
        *hint(session.debugger, Value(node.id, port)),
        *_formulas(session.debugger, Value(node.id, port), fact),
        link("Show its numbers", "show-tensor", f"{node.id} {port}"),
        html.Div(readers or html.Small("not read"), className="readers"),
    ]


def _encoding(node: Node, output: Output) -> list[Component]:
    text = definition_of(node.dialect).captions.encoding_text(output)
    return [html.Div(html.Small(text))] if text else []


def _formulas(debugger: Debugger, value: Value, fact: Fact) -> list[Component]:
    """What the short forms of a tensor's sizes stand for."""
    shown = readable(debugger.graph, value, fact)
    sizes = ((*(each.shape or ()), *(each.symbolic or ())) for each in (fact, shown))
    long = {size: short for size, short in zip(*sizes, strict=True) if is_shortened(size)}
    lines = [html.Div(html.Code(f"{short} is {spelled(size)}")) for size, short in long.items()]
    return [html.Details([html.Summary("Exact sizes"), *lines])] if lines else []


def _links(session: Session, name: str, nodes: Sequence[int]) -> list[Component]:
    shown, pager = paged(session, name, len(nodes), _MOST_READERS)
    return [*(node_link(session.graph[nodes[at]]) for at in shown), *pager]


def _fact(fact: Fact) -> str:
    if fact.data is not None and fact.data.size <= _INLINE_ELEMENTS:
        return f"{fact} = {one_line(_values(fact.data), 120)}"
    if fact.symbolic is not None:
        return f"{fact} = {one_line(list(fact.symbolic), 120)}"
    return str(fact)


def _attribute(value: object) -> str:
    if isinstance(value, tuple) and type(value) is tuple:
        items = [_attribute(item) for item in value[:_INLINE_ELEMENTS]]
        return f"[{', '.join(items)}{', …' if len(value) > len(items) else ''}]"
    if isinstance(value, Tensor):
        return _fact(Fact.constant(value))
    if isinstance(value, bytes):
        value = value[:1000].decode(errors="replace")
    return f"{value:.7g}" if isinstance(value, float) else one_line(value)


def _values(tensor: Tensor) -> str:
    if not tensor.readable:
        return tensor.problem or "numpy cannot hold this type"
    if tensor.nbytes > _LARGEST_SHOWN:
        return f"{tensor.nbytes / 1e6:,.0f} MB, too large to show"
    try:
        return array_text(tensor.array)
    except PasslensError as error:
        return str(error)


def _table(title: str, rows: Sequence[Row], total: int = 0) -> list[Component]:
    cells: list[Component] = []
    for name, content in rows:
        cells += [html.Dt(name), html.Dd(content)]
    if total > len(rows):
        cells += [html.Dt("…"), html.Dd(f"and {total - len(rows):,} more")]
    return [html.H3(title), html.Dl(cells)] if rows else []


PANELS = (Panel("inspector", Slot.RIGHT, render),)

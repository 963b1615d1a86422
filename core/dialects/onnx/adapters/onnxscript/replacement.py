"""Turns the replacement that an onnxscript rule builds into a delta."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import onnx
import onnx_ir as ir
from onnxscript.rewriter import RULE_NAME_TAG, RewriteRule, _rewrite_rule
from onnxscript.rewriter._rewrite_rule import (
    ReplacementSubgraph,
    _copy_for_function,
    _get_new_overload,
)

from passlens.core.dialects.onnx.adapters.onnxscript.mirror import Mirror, MirroredValue
from passlens.core.dialects.onnx.files import from_proto
from passlens.core.dialects.onnx.files.reader import read_function
from passlens.core.errors import EditError
from passlens.core.graph import Delta, Edge, Graph, Kind, Node, Output, Value
from passlens.core.graph.bodies import placed
from passlens.core.graph.graph import names_of
from passlens.core.rewrite.draft import Draft
from passlens.core.rewrite.functions import require_every_call
from passlens.core.rewrite.outcome import no_match, refuse


def delta_of(mirror: Mirror, anchor: Node, rule: RewriteRule, new: ReplacementSubgraph) -> Delta:
    graph = mirror.space.graph
    draft, matched = Draft(graph), [mirror.ids[node] for node in new.match.nodes]
    if rule.as_function and graph.function_around(anchor):
        no_match("it is in a function already, and would be wrapped again without end")
    for node in map(graph.__getitem__, matched):
        for name in node.references:
            refuse(f"each call of the function sets {name} of {node.label}")
    draft.info = replace(graph.info, opsets=dict(mirror.model.opset_imports))
    function = read_function(_function(mirror, matched, new)) if rule.as_function else None
    for made in new.new_nodes if rule.name else ():
        made.metadata_props[RULE_NAME_TAG] = str(rule.name)
    if _rewrite_rule.merge_metadata:
        _rewrite_rule._default_metadata_merger.copy_merged_metadata(new.match.nodes, new.new_nodes)
    values = _add_nodes(draft, anchor, new)
    for before, after in zip(new.match.outputs, new.new_outputs, strict=True):
        if isinstance(before, MirroredValue):
            _take_over(draft, before.source, values[after])
    unread = not graph.successors(anchor.id)
    draft.doomed += matched if rule.remove_nodes else [anchor.id] * unread
    delta = _with_unique_names(graph, draft.finish())
    require_every_call(mirror.space, anchor, delta)
    if function is None:
        return delta
    return Delta.composed([delta, placed(function, max([graph.next_id, *draft.nodes]) + 1)])


def with_initializers(delta: Delta) -> Delta:
    """onnxscript's optimiser ends so, and its rules count on that in opsets before 12."""

    def lifted(node: Node) -> Node:
        if node.op != "Constant" or node.data is None:
            return node
        return replace(node, op="Initializer", name=node.outputs[0].name, attrs={}, native=b"")

    return replace(delta, added=tuple(map(lifted, delta.added)))


def _function(mirror: Mirror, matched: list[int], new: ReplacementSubgraph) -> onnx.FunctionProto:
    """Wrap the matched nodes up, and make the replacement's one node call them."""
    if len(new.new_nodes) != 1:
        raise EditError("with as_function=True, the replacement must be a single node")
    call, graph = new.new_nodes[0], mirror.space.graph
    call.overload = _get_new_overload(mirror.model, call.domain, call.op_type)
    body = [mirror.nodes[node] for node in sorted(matched, key=lambda n: (graph.levels[n], n))]
    inputs, nodes, outputs = _copy_for_function(call.inputs, body, new.match.outputs)
    opsets = {node.domain: graph.info.opsets.get(node.domain, 1) for node in nodes}
    inner = ir.Graph(inputs, outputs, nodes=nodes, opset_imports=opsets)
    return ir.serde.serialize_function(
        ir.Function(call.domain, call.op_type, call.overload, graph=inner, attributes=())
    )


def _add_nodes(draft: Draft, anchor: Node, new: ReplacementSubgraph) -> dict[ir.Value, Value]:
    """Read the new nodes as a model of their own, and graft it on. Says where each result is."""
    own = [*new.new_initializers, *(value for node in new.new_nodes for value in node.outputs)]
    read = [value for node in _with_bodies(new.new_nodes) for value in node.inputs]
    outer = {v.name: v.source for v in (*read, *new.new_outputs) if isinstance(v, MirroredValue)}
    wishes = {}
    for at, value in enumerate(own):
        producer = value.producer()
        wish = f"{anchor.label}/{producer.op_type}_output_{value.index()}" if producer else ""
        wishes[f"<new {at}>"] = wish or value.name or f"{anchor.label}/const"
    model = onnx.ModelProto(ir_version=onnx.IR_VERSION, opset_import=[{"version": 1}])
    model.graph.name = "replacement"
    for value, name in zip(own, wishes, strict=True):
        value.name = name
        if value.producer() is None and value.const_value is not None:
            model.graph.initializer.append(ir.serde.serialize_tensor(value.const_value))
            model.graph.initializer[-1].name = name
    model.graph.node.extend(map(ir.serde.serialize_node, new.new_nodes))
    piece, first = from_proto(model), draft.graph.next_id
    places: dict[str | None, Value] = dict(outer)
    for node in piece:
        if node.kind is Kind.MISSING:
            continue
        for port, output in enumerate(node.outputs):
            if output.name in wishes:
                places[output.name] = Value(first + node.id, port)
        outputs = tuple(replace(o, name=wishes.get(o.name, o.name)) for o in node.outputs)
        name = wishes.get(node.name) or node.name or f"{anchor.label}/{node.op}"
        scope = node.scope._replace(owner=first + node.scope.owner) if node.scope else anchor.scope
        draft.nodes[first + node.id] = replace(
            node, id=first + node.id, name=name, outputs=outputs, scope=scope, order=anchor.order
        )

    def place(name: str | None) -> Value:
        if name not in places:
            raise EditError(f'the replacement uses "{name}", which is not in the graph')
        return places[name]

    for edge in piece.edges():
        source, is_outer = piece[edge.source], piece[edge.source].kind is Kind.MISSING
        start = place(source.name) if is_outer else Value(first + source.id, edge.source_port)
        draft.join(Edge(*start, first + edge.target, edge.target_port))
    return {value: place(value.name) for value in new.new_outputs}


def _with_bodies(nodes: Sequence[ir.Node]) -> Iterator[ir.Node]:
    for node in nodes:
        yield node
        for attribute in node.attributes.values():
            if attribute.type is ir.AttributeType.GRAPH:
                yield from attribute.as_graph().all_nodes()


def _take_over(draft: Draft, old: Value, new: Value) -> None:
    """Reroute the readers. As in onnxscript, a new tensor gets the old one's name and type."""
    graph = draft.graph
    for edge in list(graph.readers(old)):
        draft.cut(edge)
        draft.join(Edge(*new, edge.target, edge.target_port))
    if new.node not in graph:
        node, was = draft[new.node], graph[old.node].outputs[old.port]
        outputs = list(node.outputs)
        outputs[new.port] = Output(was.name, was.stated)
        name = was.name if node.op == "Initializer" else node.name
        draft.nodes[node.id] = replace(node, name=name, outputs=tuple(outputs))


def _with_unique_names(graph: Graph, delta: Delta) -> Delta:
    """Only now is it known which names the removed nodes set free."""
    freed = Counter(name for node in delta.removed for name in names_of(node))
    taken: set[str] = set()

    def unique(wish: str) -> str:
        names = itertools.chain([wish], (f"{wish}_{number}" for number in itertools.count(1)))
        name = next(n for n in names if n not in taken and graph.name_count(n) <= freed[n])
        taken.add(name)
        return name

    def renamed(node: Node) -> Node:
        if node.kind is Kind.OUTPUT:
            return node
        names = {wish: unique(wish) for wish in sorted(names_of(node))}
        outputs = tuple(replace(o, name=names.get(o.name, "")) for o in node.outputs)
        return replace(node, name=names.get(node.name, ""), outputs=outputs)

    return replace(delta, added=tuple(map(renamed, delta.added)))

"""Works out the nodes that one call of a local function stands for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import onnx

from passlens.core.dialects.onnx.files.attributes import BODY_TYPES, bodies_of
from passlens.core.dialects.onnx.files.functions import (
    Functions,
    callee,
    domain_of,
    key_of,
    reachable,
    with_bodies,
)
from passlens.core.dialects.onnx.files.reader import from_nodes
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.dialects.onnx.files.writer import function_protos, node_proto
from passlens.core.errors import ModelError
from passlens.core.graph import Graph, find_faults
from passlens.core.graph.bodies import with_bodies as family_of
from passlens.core.inference import functions as graph_functions
from passlens.core.rewrite import Edit, NodeView, no_match, refuse, require


def expand(node: NodeView) -> Graph:
    """The result's opsets are the model's, and any others that the function needs."""
    record, info, space = node.record, node.graph.info, node._space
    graph = space.graph
    if not (called := graph_functions.callees(graph, record)):
        no_match(f"{node.name} calls no local function")
    if graph.function_around(record):
        no_match(f"{node.name} is in a function, and is inlined once that function has been")
    own = graph.functions[called[0].name]
    needed = dict.fromkeys([own, *graph_functions.reachable(graph, [own])])
    space.tracker.reads.update(family_of(graph, needed))
    functions = {key_of(each): each for each in function_protos(graph, needed)}
    key = record.domain, record.op, onnx.NodeProto.FromString(record.native).overload
    opset, function = info.opsets.get(record.domain, 1), functions[key]
    require(
        not onnx.defs.has(record.op, opset, record.domain),
        f"{node.op} is a standard operator too, and runtimes may prefer that to the function",
    )
    inner = reachable(function.node, functions)
    for each in sorted(inner):
        require(
            each not in reachable(functions[each].node, functions),
            f"the function {each[1]} calls itself, so inlining would never end",
        )
    require(
        len(node.inputs) <= len(function.input) and len(node.outputs) <= len(function.output),
        f"{node.name} has more inputs or outputs than the function {function.name}",
    )
    call, body = node_proto(record, opset, WeightSink()), onnx.FunctionProto()
    body.CopyFrom(function)
    _bind(body.node, {each.name: each for each in (*function.attribute_proto, *call.attribute)})
    try:
        opsets = _merged_opsets(body, info.opsets, functions)
        fragment = from_nodes(body.node, body.input, body.output, opsets)
    except ModelError as error:
        refuse(f"the function {function.name} is broken: {error}")
    for fault in find_faults(fragment):
        refuse(f"the function {function.name} is broken: {fault.message}")
    return fragment


def drop_idle_functions(node: NodeView, edit: Edit) -> None:
    """Remove the call's function if nothing else calls it, and those that nothing ever did."""
    space = node._space
    graph = space.graph
    idle = set() if graph.info.drops_uncalled_functions else set(graph_functions.uncalled(graph))
    function = graph[graph.functions[graph_functions.callees(graph, node.record)[0].name]]
    others = (graph[call] for call in space.facts.calls.of(function) if call != node.id)
    homes = (graph.function_around(call) for call in others)
    if all(home is not None and home.id in idle for home in homes):
        idle.add(function.id)
    for each in graph.in_order(idle):
        edit.remove(NodeView(space, each))


def _bind(nodes: Iterable[onnx.NodeProto], given: Mapping[str, onnx.AttributeProto]) -> None:
    """Give each reference its value. One that has none is dropped, so the op's default holds."""
    for node in with_bodies(nodes):
        for at in reversed(range(len(node.attribute))):
            attribute = node.attribute[at]
            name, reference = attribute.name, attribute.ref_attr_name
            if reference in given:
                require(
                    given[reference].type not in BODY_TYPES,
                    f"the attribute {reference} is a graph, which could read the wrong tensors",
                )
                attribute.CopyFrom(given[reference])
                attribute.name = name
            elif reference:
                del node.attribute[at]
            else:
                for _, body in bodies_of(attribute):
                    _forget_size_names(body)


def _forget_size_names(body: onnx.GraphProto) -> None:
    """A function's "N" is not the model's "N", nor that of another call."""
    body.ClearField("value_info")
    for value in (*body.input, *body.output):
        type_ = value.type
        while (kind := type_.WhichOneof("value")) in ("sequence_type", "optional_type"):
            type_ = getattr(type_, kind).elem_type
        for dim in type_.tensor_type.shape.dim:
            dim.ClearField("dim_param")


def _merged_opsets(
    function: onnx.FunctionProto, model: Mapping[str, int], functions: Functions
) -> dict[str, int]:
    own = {domain_of(entry): entry.version for entry in function.opset_import}
    merged = dict(model)
    for node in with_bodies(function.node):
        domain, op = domain_of(node), node.op_type
        version = own.get(domain, model.get(domain, 1))
        if merged.setdefault(domain, version) == version or callee(node) in functions:
            continue
        revisions = {
            onnx.defs.get_schema(op, at, domain).since_version
            if onnx.defs.has(op, at, domain)
            else -at
            for at in (version, merged[domain])
        }
        require(
            len(revisions) == 1,
            f"{function.name} uses {op} of opset {version}, "
            f"which may mean something else in the model's opset {merged[domain]}",
        )
    return merged

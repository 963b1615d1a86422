"""From a graph to a GraphDef."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import EncodeError
from tensorboard.compat.proto import function_pb2, graph_pb2

from passlens.core.dialects.tensorflow.files.attributes import encode_attribute, encode_shape
from passlens.core.dialects.tensorflow.files.builder import Builder
from passlens.core.dialects.tensorflow.files.fetches import add_alias, broken_fetches
from passlens.core.dialects.tensorflow.files.frames import anchor_constants
from passlens.core.dialects.tensorflow.files.library import CONTROL_RETURN, RETURN, result_names
from passlens.core.dialects.tensorflow.files.lowering import spell_out
from passlens.core.dialects.tensorflow.files.nodes import placeholder_fact
from passlens.core.dialects.tensorflow.files.orphans import drop_orphans
from passlens.core.dialects.tensorflow.files.parsing import is_text
from passlens.core.dialects.tensorflow.files.ports import spelling
from passlens.core.dialects.tensorflow.files.references import Reference
from passlens.core.dialects.tensorflow.files.signatures import KEEPS_TYPE
from passlens.core.dialects.tensorflow.files.tensors import encode_tensor
from passlens.core.errors import ModelError
from passlens.core.formats import FactLookup
from passlens.core.formats.files import atomic_write
from passlens.core.graph import CONTROL, Dialect, Fact, Graph, Kind, Node, Scope, Shape, Value
from passlens.core.graph.bodies import by_scope, scope_of
from passlens.core.wording import counted

_STATED_SHAPES = "_output_shapes"
_COLOCATION = "_class"
# How many inputs of an op with a variable number of them are not counted by its `N`.
_UNCOUNTED_INPUTS = {"AddN": 0, "ConcatV2": 1, "Pack": 0}


def write(graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
    scopes = by_scope(graph)
    spelled: Counter[str] = Counter()
    graph_def = _with_library(graph, scopes, facts, spelled)
    graph = scopes[None]
    aliases = broken_fetches(graph)
    builder = Builder(graph, graph_def, facts, set(aliases))
    reshaped = False
    unwritten = (Kind.OUTPUT, Kind.MISSING)
    for node in graph.in_order(node.id for node in graph if node.kind not in unwritten):
        with _blaming(node.label):
            if node.dialect is not Dialect.TENSORFLOW:
                spell_out(builder, node)
                spelled[node.op] += 1
            elif node.kind is Kind.INPUT:
                reshaped |= _restate_input(builder, node, _add_node(builder, node))
            else:
                _add_node(builder, node)
    notes = [
        f"spelled out {counted(count, f'OpenVINO {op} node')} in TensorFlow ops"
        for op, count in sorted(spelled.items())
    ]
    for name, fetches in aliases.items():
        with _blaming(name):
            op = add_alias(builder, name, fetches)
        notes.append(f'added the {op} node "{name}", so that the output keeps its name')
    if facts is not None:
        drop_orphans(builder)
        anchor_constants(builder)
        _drop_stale_hints(graph_def.node, reshaped)
    _save(graph_def, path)
    return notes


def library_of(graph: Graph) -> bytes:
    """A GraphDef that holds the graph's functions and versions, and no nodes."""
    return bytes(_with_library(graph, by_scope(graph), None, Counter()).SerializeToString())


def _with_library(
    graph: Graph,
    scopes: Mapping[Scope | None, Graph],
    facts: FactLookup | None,
    spelled: Counter[str],
) -> Any:
    graph_def = graph_pb2.GraphDef.FromString(graph.info.native)
    nodes = graph.of_kind(Kind.FUNCTION)
    functions = [function_pb2.FunctionDef.FromString(node.native) for node in nodes]
    results = result_names(functions)
    for node, function in zip(nodes, functions, strict=True):
        if body := scopes.get(scope_of(node)):
            builder = Builder(body, graph_pb2.GraphDef(), facts, set())
            _add_body(builder, spelled)
            with _blaming(node.label):
                _fill_function(builder, function, results)
        graph_def.library.function.append(function)
    return graph_def


def _add_body(builder: Builder, spelled: Counter[str]) -> None:
    graph = builder.graph
    for node in graph.in_order(n.id for n in graph if n.kind in (Kind.OP, Kind.CONSTANT)):
        with _blaming(node.label):
            if node.dialect is Dialect.TENSORFLOW:
                _add_node(builder, node)
            else:
                spell_out(builder, node)
                spelled[node.op] += 1


def _fill_function(builder: Builder, function: Any, results: Mapping[str, Sequence[str]]) -> None:
    """Move the builder's nodes into the function, which spells references in its own way."""
    graph, signature = builder.graph, function.signature
    for argument, node in zip(signature.input_arg, graph.of_kind(Kind.INPUT), strict=True):
        argument.name = builder.name(node)
    ends = graph.of_kind(Kind.OUTPUT)
    returns = zip(signature.output_arg, (end for end in ends if end.op == RETURN), strict=True)
    returned = {argument.name: _returned(builder, end, argument) for argument, end in returns}
    for end in (end for end in ends if end.op == CONTROL_RETURN):
        waits = [builder.reference(Value(node, CONTROL)) for node in graph.predecessors(end.id)]
        only = waits[0][1:] if len(waits) == 1 else None
        function.control_ret[end.name] = only or builder.add(
            builder.unique(end.name), "NoOp", waits
        )
    if builder.edited:
        anchor_constants(builder)
        _drop_stale_hints(builder.graph_def.node, inputs_changed=False)
    protos = {proto.name: proto for proto in builder.graph_def.node}
    nodes = {builder.name(node): node for node in graph if node.kind is not Kind.OUTPUT}

    def respelled(text: str) -> str:
        name, port = Reference.parse(text)
        node = nodes.get(name)
        if port == CONTROL or (text in nodes and nodes[text].kind is Kind.MISSING):
            return text
        native = node.outputs[port].native if node and port < len(node.outputs) else b""
        op, _, suffix = native.decode(errors="replace").partition(" ")
        if name in protos and not (suffix and op == protos[name].op):
            suffix = spelling(protos[name], port, results)
        return f"{name}:{suffix}" if suffix else name

    for proto in protos.values():
        proto.input[:] = map(respelled, list(proto.input))
    function.node_def.extend(builder.graph_def.node)
    function.ret.update({name: respelled(text) for name, text in returned.items()})


def _returned(builder: Builder, end: Node, argument: Any) -> str:
    """A return cannot wait for anything, so an Identity does that for it."""
    (value,) = builder.inputs(end)
    if not (waits := builder.control_inputs(end)):
        return builder.reference(value)
    name = builder.add(builder.unique(end.name), "Identity", [builder.reference(value), *waits])
    kind = builder.graph_def.node[-1].attr["T"]
    if argument.type_attr:
        kind.placeholder = argument.type_attr
    else:
        kind.type = argument.type
    return name


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"cannot save {name} in a GraphDef: {error}") from error


def _add_node(builder: Builder, node: Node) -> Any:
    proto = builder.graph_def.node.add()
    proto.MergeFromString(node.native)
    proto.name, proto.op = builder.name(node), node.op
    inputs = [*map(builder.reference, builder.inputs(node)), *builder.control_inputs(node)]
    if _meaning(proto.input) != _meaning(inputs):
        proto.input[:] = inputs
    attrs = {**node.attrs} if node.native else {**_implied(builder, node), **node.attrs}
    if not _shapes_hold(builder, node):
        del attrs[_STATED_SHAPES]
    for key, value in attrs.items():
        proto.attr[key].CopyFrom(encode_attribute(value))
    if node.kind is Kind.CONSTANT and node.data is not None:
        tensor = encode_tensor(node.data)
        proto.attr["value"].tensor.CopyFrom(tensor)
        if "dtype" in attrs or not node.native:
            proto.attr["dtype"].type = tensor.dtype
    return proto


def _meaning(inputs: list[str]) -> tuple[list[Reference], set[str]]:
    data = [Reference.parse(text) for text in inputs if not text.startswith("^")]
    return data, {text for text in inputs if text.startswith("^")}


def _implied(builder: Builder, node: Node) -> dict[str, Any]:
    """The attributes that TensorFlow requires and that a rule need not spell out."""
    implied: dict[str, Any] = {}
    inputs = builder.inputs(node)
    if node.op in KEEPS_TYPE and inputs and "T" not in node.attrs:
        implied["T"] = builder.dtype(inputs[0], Value(node.id))
    if node.op in _UNCOUNTED_INPUTS:
        implied["N"] = len(inputs) - _UNCOUNTED_INPUTS[node.op]
    return implied


def _shapes_hold(builder: Builder, node: Node) -> bool:
    """Whether the node's `_output_shapes`, if it has any, agree with what is inferred."""
    stated = node.attrs.get(_STATED_SHAPES)
    if not isinstance(stated, tuple) or not builder.edited:
        return True
    return not any(
        isinstance(shape, Shape) and Fact(shape=shape).contradicts(builder.fact(Value(node.id, at)))
        for at, shape in enumerate(stated[: len(node.outputs)])
    )


def _restate_input(builder: Builder, node: Node, proto: Any) -> bool:
    """Write a Placeholder's type and shape if they have changed, and say whether they have."""
    stated = node.outputs[0].stated
    if stated is None or stated == placeholder_fact(proto, builder.graph_def.versions.producer):
        return False
    proto.attr["shape"].shape.CopyFrom(encode_shape(stated.shape))
    if stated.dtype is not None:
        proto.attr["dtype"].CopyFrom(encode_attribute(stated.dtype))
    return True


def _drop_stale_hints(protos: Sequence[Any], inputs_changed: bool) -> None:
    """TensorFlow refuses a colocation with a node that is gone, and shapes that do not fit."""
    places = {f"loc:@{proto.name}".encode() for proto in protos}
    for proto in protos:
        if inputs_changed and _STATED_SHAPES in proto.attr:
            del proto.attr[_STATED_SHAPES]
        if _COLOCATION in proto.attr:
            hints = proto.attr[_COLOCATION].list.s
            kept = [hint for hint in hints if hint in places or not hint.startswith(b"loc:@")]
            if kept:
                hints[:] = kept
            elif hints:
                del proto.attr[_COLOCATION]


def _save(graph_def: Any, path: Path) -> None:
    try:
        if is_text(path):
            content = text_format.MessageToString(graph_def).encode()
        else:
            content = graph_def.SerializeToString(deterministic=True)
    except EncodeError as error:
        raise ModelError(f"cannot write {path}: a GraphDef cannot exceed 2 GB") from error
    with atomic_write(path) as stream:
        stream.write(content)

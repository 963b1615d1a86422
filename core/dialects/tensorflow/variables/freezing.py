"""Turns variables into constants, and their handles into their values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from tensorboard.compat.proto import function_pb2, node_def_pb2

from passlens.core.dialects.tensorflow.files.attributes import (
    decode_attribute,
    encode_attribute,
    encode_shape,
)
from passlens.core.dialects.tensorflow.files.library import RETURN
from passlens.core.dialects.tensorflow.files.tensors import type_code
from passlens.core.dialects.tensorflow.variables.handles import (
    GATES,
    LOOPS,
    READS,
    REF_GATES,
    Handles,
    returns_of,
    stored_value,
)
from passlens.core.graph import DType, Edge, Fact, Kind, Node, Output, Tensor, Value
from passlens.core.graph.bodies import body_ends, scope_of
from passlens.core.inference.functions import callees
from passlens.core.rewrite.draft import Draft
from passlens.core.rewrite.outcome import require

_READ_ONLY = "_read_only_resource_inputs"


def freeze(draft: Draft, handles: Handles) -> None:
    """Put the stored values where the handles were."""
    graph = draft.graph
    constants = [stored_value(graph, variable) for variable in handles.variables]
    facts = []
    for variable, constant in zip(handles.variables, constants, strict=True):
        assert constant is not None
        assert constant.data is not None
        require(not constant.data.problem, constant.data.problem)
        facts.append(Fact.of(constant.data.dtype, constant.data.shape))
        draft.cut(Edge(constant.id, 0, variable.id, 0))
        draft.nodes[variable.id] = replace(
            constant, id=variable.id, name=variable.name, order=variable.order
        )
    require(len({fact.dtype for fact in facts}) == 1, "one function reads variables of two types")
    fact = facts[0] if len(set(facts)) == 1 else facts[0].type_only()
    if handles.variables[0].op != "VarHandleOp":
        for node in {graph[edge.target].id for edge in handles.uses}:
            if graph[node].op in REF_GATES:
                _become(draft, node, graph[node].op.removeprefix("Ref"), graph[node].attrs)
        return
    for value in handles.values:
        if graph[value.node].kind is Kind.INPUT:
            _retype_argument(draft, graph[value.node], fact)
    for edge in handles.uses:
        _retype_reader(draft, edge, fact)


def _retype_reader(draft: Draft, edge: Edge, fact: Fact) -> None:
    graph, node, port = draft.graph, draft[edge.target], edge.target_port
    attrs = dict(node.attrs)
    if node.op in READS:
        _rewrite_read(draft, node, edge.value, fact)
        return
    if node.op == RETURN:
        function = graph.function_around(node)
        assert function is not None
        _retype_signature(draft, function, "gives", returns_of(graph, function).index(node), fact)
    elif node.op in GATES:
        attrs["T"] = fact.dtype
        attrs.pop("_output_shapes", None)
    elif node.op in (*LOOPS, "IdentityN"):
        attrs["T"] = _with_item(attrs.get("T"), "type", port, type_code(_dtype(fact)))
        for key in attrs.keys() & {"output_shapes", "_output_shapes"}:
            attrs[key] = _with_item(attrs[key], "shape", port, encode_shape(fact.shape))
    elif "Tin" in attrs:
        at = port - (callees(graph, node)[0].first_port or 0)
        attrs["Tin"] = _with_item(attrs["Tin"], "type", at, type_code(_dtype(fact)))
    if isinstance(read_only := attrs.get(_READ_ONLY), tuple):
        attrs[_READ_ONLY] = tuple(at for at in read_only if at != port)
    draft.nodes[node.id] = replace(node, attrs=attrs, native=_without_full_type(node))


def _rewrite_read(draft: Draft, node: Node, handle: Value, fact: Fact) -> None:
    kept = {
        key: node.attrs[key] for key in ("Tindices", "batch_dims", "out_type") if key in node.attrs
    }
    op = READS[node.op]
    if op == "Identity" and node.scope is None and not draft.graph.control_inputs(node.id):
        # Nothing need wait for a constant. In a function, the signature may name the read.
        for edge in list(draft.out_edges(node.id)):
            if edge.carries_data or draft[edge.target].kind is not Kind.OUTPUT:
                draft.cut(edge)
            if edge.carries_data:
                draft.join(Edge(*handle, edge.target, edge.target_port))
    if op == "GatherV2":
        axis = Tensor.of(np.int32(kept.get("batch_dims", 0)))
        at = max([draft.graph.next_id - 1, *draft.nodes]) + 1
        draft.nodes[at] = replace(
            node,
            id=at,
            op="Const",
            name=f"{node.name}/axis",
            kind=Kind.CONSTANT,
            attrs={},
            outputs=(Output(),),
            data=axis,
            native=b"",
        )
        draft.join(Edge(at, 0, node.id, 2))
        kept["Taxis"] = axis.dtype
    _become(draft, node.id, op, {**kept, "Tparams" if "Gather" in op else "T": fact.dtype})


def _become(draft: Draft, node: int, op: str, attrs: Mapping[str, Any]) -> None:
    draft.nodes[node] = replace(draft[node], op=op, attrs=attrs)


def _retype_argument(draft: Draft, node: Node, fact: Fact) -> None:
    graph = draft.graph
    function = graph.function_around(node)
    assert function is not None
    at = body_ends(graph, scope_of(function), Kind.INPUT).index(node)
    _retype_signature(draft, function, "takes", at, fact)
    outputs = tuple(replace(output, stated=fact) for output in node.outputs)
    draft.nodes[node.id] = replace(node, outputs=outputs)


def _retype_signature(draft: Draft, function: Node, side: str, at: int, fact: Fact) -> None:
    function = draft[function.id]
    proto = function_pb2.FunctionDef.FromString(function.native)
    signature, shape = proto.signature, encode_shape(fact.shape)
    argument = (signature.input_arg if side == "takes" else signature.output_arg)[at]
    argument.type = type_code(_dtype(fact))
    for field in ("handle_data", "experimental_full_type"):
        argument.ClearField(field)
    if side == "takes":
        proto.resource_arg_unique_id.pop(at, None)
        proto.arg_attr[at].attr["_output_shapes"].CopyFrom(
            encode_attribute((fact.shape,) * (fact.shape is not None))
        )
        if "_input_shapes" in proto.attr and at < len(proto.attr["_input_shapes"].list.shape):
            proto.attr["_input_shapes"].list.shape[at].CopyFrom(shape)
    types = list(function.attrs[side])
    types[at] = str(fact.dtype)
    draft.nodes[function.id] = replace(
        function,
        attrs={**function.attrs, side: tuple(types)},
        native=proto.SerializeToString(deterministic=True),
    )


def _with_item(value: object, field: str, at: int, item: Any) -> Any:
    """A list attribute with one item replaced, if it has that many."""
    proto = encode_attribute(value or ())
    items = getattr(proto.list, field)
    if at < len(items) and field == "shape":
        items[at].CopyFrom(item)
    elif at < len(items):
        items[at] = item
    return decode_attribute(proto, "")


def _without_full_type(node: Node) -> bytes:
    if node.kind is not Kind.OP:
        return node.native
    proto = node_def_pb2.NodeDef.FromString(node.native)
    proto.ClearField("experimental_type")
    return bytes(proto.SerializeToString(deterministic=True))


def _dtype(fact: Fact) -> DType:
    assert fact.dtype is not None
    return fact.dtype

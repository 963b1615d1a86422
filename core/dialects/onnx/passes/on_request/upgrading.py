"""Takes every node of a model to a newer opset."""

from __future__ import annotations

import itertools
from functools import cache

import onnx

from passlens.core.advice import NEW_OPSET
from passlens.core.dialects.onnx.files.reader import from_nodes
from passlens.core.dialects.onnx.files.types import elem_type_of
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.dialects.onnx.files.writer import node_proto
from passlens.core.dialects.onnx.passes.on_request.adapters import ADAPTERS, REVIEWED_OPSET
from passlens.core.dialects.onnx.passes.on_request.revision import Revision
from passlens.core.graph import NOTHING_KNOWN, Kind
from passlens.core.graph.bodies import OPSET
from passlens.core.rewrite import Edit, GraphView, NodeView, fail, require
from passlens.core.rewrite.outcome import Stop

_EXPERIMENTAL = frozenset(
    {"Affine", "Crop", "DynamicSlice", "GRUUnit", "GivenTensorFill", "ImageScaler"}
    | {"ParametricSoftplus", "Scale", "ScaledTanh"}
)
"""Runtimes have these up to opset 9, though onnx no longer lists them."""


def upgrade(graph: GraphView, edit: Edit, target: int) -> None:
    for node in graph.nodes():
        source = node.graph.opset
        if not node.record.domain and source < target and _needs_a_look(node.op, source, target):
            _upgrade_node(node, edit, source, target)
    for function in graph.nodes("Function"):
        if function.kind is Kind.FUNCTION and function.attr(OPSET, target) < target:
            edit.set_attrs(function, **{OPSET: target})
    edit.set_model(opsets={**graph.info.opsets, "": target})


def _upgrade_node(node: NodeView, edit: Edit, source: int, target: int) -> None:
    inputs = {f"input_{port}": value for port, value in enumerate(node.inputs)}
    outputs = {f"output_{port}": value for port, value in enumerate(node.outputs)}
    proto = node_proto(node.record, source, WeightSink())
    proto.name = node.name
    proto.input[:] = [name if value else "" for name, value in inputs.items()]
    proto.output[:] = [n if node.record.outputs[v.port].name else "" for n, v in outputs.items()]
    before, numbers = proto.SerializeToString(), itertools.count()
    revision = Revision(
        proto,
        target,
        fact=lambda name: value.fact if (value := inputs.get(name)) else NOTHING_KNOWN,
        is_read=lambda name: name in outputs and outputs[name].other_reader() is not None,
        fresh=lambda op: f"{op}_{next(numbers)}",
    )
    function = node._space.graph.function_around(node.record)
    name = function and onnx.FunctionProto.FromString(function.native).name
    _revise(revision, source, f"{node.name} in the function {name}" if name else node.name)
    if proto.SerializeToString() != before:
        kept = list(outputs)[: len(proto.output)]
        edit.splice(node, from_nodes(revision.nodes, inputs, kept, {"": target}))


def _revise(revision: Revision, source: int, label: str) -> None:
    op, target = revision.node.op_type, revision.target
    try:
        require(op not in _EXPERIMENTAL, "it was an experiment, which opset 10 withdrew")
        require(onnx.defs.has(op, source), f"opset {source} has no such operator")
        require(
            not _is_unreviewed(op, source, target),
            f"its definition changed after opset {REVIEWED_OPSET}, the last that passlens knows",
        )
        if target >= 6:
            revision.pop("consumed_inputs")
        for version, adapt in ADAPTERS.get(op, {}).items():
            if source < version <= target:
                adapt(revision)
        _check(revision, _lost_types(op, source, target))
    except Stop as stop:
        fail(f"{NEW_OPSET} {target} cannot upgrade {label} ({op}): {stop}")
    except (TypeError, ValueError, AttributeError, IndexError):
        fail(
            f"{NEW_OPSET} {target} cannot upgrade {label} ({op}): it is not valid in opset {source}"
        )


def _check(revision: Revision, lost_types: frozenset[str]) -> None:
    """Catches what no adapter knows about, such as a change in an opset newer than this code."""
    node = revision.node
    schema = onnx.defs.get_schema(node.op_type, revision.target)
    require(not schema.deprecated, "the operator is withdrawn in that opset")
    given = {attribute.name for attribute in node.attribute}
    for name in sorted(given - schema.attributes.keys()):
        require(name.startswith("__"), f"it has no attribute {name} in that opset")
    for name, attribute in schema.attributes.items():
        require(name in given or not attribute.required, f"it lacks the attribute {name}")
    require(len(node.input) >= schema.min_input, "it lacks an input")
    if lost_types:
        kind = onnx.TensorProto.DataType.Name(elem_type_of(revision.fact(node.input[0]).dtype))
        require(f"tensor({kind.lower()})" not in lost_types, f"it no longer takes {kind.lower()}")


@cache
def _needs_a_look(op: str, source: int, target: int) -> bool:
    if op in _EXPERIMENTAL:
        return target >= 10
    if not onnx.defs.has(op, source):
        return onnx.defs.has(op, target)  # it would gain a meaning that it never had
    old, new = onnx.defs.get_schema(op, source), onnx.defs.get_schema(op, target)
    return old.since_version != new.since_version and (
        any(source < version <= target for version in ADAPTERS.get(op, ()))
        or new.deprecated
        or _is_unreviewed(op, source, target)
        or new.min_input > old.min_input
        or bool(old.attributes.keys() - new.attributes.keys() or _lost_types(op, source, target))
    )


def _is_unreviewed(op: str, source: int, target: int) -> bool:
    """Whether an opset newer than the adapters did more to the op than add types."""
    if target <= REVIEWED_OPSET:
        return False
    old, new = (onnx.defs.get_schema(op, at) for at in (max(source, REVIEWED_OPSET), target))
    defaults = [{k: a.default_value for k, a in each.attributes.items()} for each in (old, new)]
    return old.doc != new.doc or defaults[0] != defaults[1]


@cache
def _lost_types(op: str, source: int, target: int) -> frozenset[str]:
    old, new = (
        {name for each in schema.type_constraints for name in each.allowed_type_strs}
        for schema in (onnx.defs.get_schema(op, source), onnx.defs.get_schema(op, target))
    )
    return frozenset(old - new)

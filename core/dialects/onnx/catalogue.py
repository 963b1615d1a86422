"""What ONNX's specification allows a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, SupportsInt, cast

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto

from passlens.core.dialects.catalogue import Catalogue
from passlens.core.dialects.onnx.files.types import dtype_of, elem_type_of
from passlens.core.editing.signature import Signature
from passlens.core.errors import EditError, unknown_name
from passlens.core.graph import DType, Graph, Node, Tensor

_SAMPLES: Mapping[int, object] = {
    AttributeProto.INT: 0,
    AttributeProto.FLOAT: 0.0,
    AttributeProto.STRING: "text",
    AttributeProto.INTS: (0,),
    AttributeProto.FLOATS: (0.0,),
    AttributeProto.STRINGS: ("",),
    AttributeProto.TENSOR: Tensor.of(np.float32(0)),
}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "stash_type")


class OnnxCatalogue(Catalogue):
    spare_inputs = 8
    copies_required_attrs = False

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        schema = _schema(graph, op)
        if schema is None:
            return super().signature(graph, op, like)
        single = onnx.defs.OpSchema.FormalParameterOption.Single
        declared = schema.attributes.items()
        kinds = {name: int(cast(SupportsInt, each.type)) for name, each in declared}
        return Signature(
            range(schema.min_input, schema.max_input + 1),
            {name: _SAMPLES.get(kind) for name, kind in kinds.items()},
            required=tuple(
                name
                for name, each in declared
                if each.required and kinds[name] != AttributeProto.GRAPH
            ),
            optional_inputs=tuple(at for at, p in enumerate(schema.inputs) if p.option != single),
            outputs=max(schema.min_output, 1),
            where=f" at opset {graph.info.opsets.get(schema.domain)}",
        )

    def unknown_op(self, graph: Graph, op: str) -> Exception:
        if onnx.defs.has(op):
            return EditError(f"{op} is not in opset {graph.info.opsets.get('')}, the model's")
        return unknown_name("op", op, {schema.name for schema in onnx.defs.get_all_schemas()})

    def operand_type(
        self, graph: Graph, op: str, port: int, known: Sequence[DType | None], whole: bool
    ) -> DType | None:
        """The type that a constant on a port must have, given those of the other inputs."""
        schema = _schema(graph, op)
        if schema is None or not schema.inputs:
            return None
        formal = [schema.inputs[min(at, len(schema.inputs) - 1)] for at in range(len(known))]
        for other, dtype in zip(formal, known, strict=True):
            if dtype is not None and other.type_str == formal[port].type_str:
                return dtype
        for name in ("int64", "int32", "float", "bool") if whole else ("float", "int64"):
            if f"tensor({name})" in formal[port].types:
                return dtype_of(TensorProto.DataType.Value(name.upper()))
        return None

    def attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        return signature.attribute(op, name, _type_number(name, value))


def _type_number(name: str, value: Any) -> Any:
    """Lets an attribute that holds a type be given by name, as in `to=float16`."""
    if name not in _TYPE_ATTRIBUTES or not isinstance(value, str | type | np.dtype):
        return value
    word = value.strip("\"' ").upper() if isinstance(value, str) else ""
    if word in TensorProto.DataType.keys():  # noqa: SIM118 - an enum wrapper, not a dict
        return TensorProto.DataType.Value(word)
    try:
        return value if word.isdecimal() else elem_type_of(np.dtype(word.lower() or value))
    except (TypeError, ValueError, SyntaxError):
        raise EditError(f'{name} takes a type such as float16, not "{value}"') from None


def _schema(graph: Graph, full_op: str) -> onnx.defs.OpSchema | None:
    domain, _, op = full_op.rpartition(".")
    opset = graph.info.opsets.get(domain, 1)
    schema = onnx.defs.get_schema(op, opset, domain) if onnx.defs.has(op, opset, domain) else None
    return None if schema is None or schema.deprecated else schema

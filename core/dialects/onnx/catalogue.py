"""What ONNX's specification allows a node."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto

from passlens.core.dialects.catalogue import Catalogue
from passlens.core.dialects.onnx.contributed import schemas_beside
from passlens.core.dialects.onnx.files.types import dtype_of, elem_type_of
from passlens.core.editing.signature import Signature
from passlens.core.errors import EditError, unknown_name
from passlens.core.graph import DType, Graph, Kind, Node, Tensor

if TYPE_CHECKING:
    from passlens.core.rewrite import NodeView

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
_SAME_DOMAIN = ("ai.onnx", "onnx", "op")  # `op` is what ONNX Script calls it
_PER_AXIS = {"strides": (1,), "dilations": (1,), "pads": (0, 0), "output_padding": (0,)}


class OnnxCatalogue(Catalogue):
    spare_inputs = 8
    count_attr = "num_outputs"
    copies_required_attrs = False
    symmetric = frozenset(("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Max", "Mean", "Min", "Sum"))

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        schema = _schema(graph, op)
        if schema is None:
            return super().signature(graph, op, like)
        return _signature(schema, f" at opset {graph.info.opsets.get(schema.domain)}")

    def new_signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        """An op that neither ONNX nor onnxruntime describes is taken as it is written."""
        if schema := schemas_beside(op).get(op):
            return _signature(schema)
        if _is_custom(op) and self.knows(graph, op):
            return Signature(range(1 << 20), optional_inputs=(*range(64),), is_open=True)
        if found := self.specified(graph, op):
            if any(a.type == AttributeProto.GRAPH for a in _attributes(graph, op).values()):
                raise EditError(f"{op} needs a body, which a rule cannot write")
            return found
        return super().new_signature(graph, op, like)

    def specified(self, graph: Graph, op: str) -> Signature | None:
        return self.signature(graph, op) if _schema(graph, op) else None

    def known_ops(self, graph: Graph) -> set[str]:
        standard = (op for op in _first_opsets() if _schema(graph, op))
        return {*standard, *(node.full_op for node in graph.of_kind(Kind.OP))}

    def knows(self, graph: Graph, op: str) -> bool:
        if graph.with_op(op) or _schema(graph, op):
            return True
        return op in listed if (listed := schemas_beside(op)) else _is_custom(op)

    def why_absent(self, graph: Graph, op: str) -> str:
        if (listed := schemas_beside(op)) and op not in listed:
            close = difflib.get_close_matches(op, listed, n=1, cutoff=0.9)
            hint = f'; did you mean "{close[0]}"?' if close else ""
            return f'onnxruntime has no op named "{op}"{hint}'
        if op not in _first_opsets():
            return ""
        opset, first = graph.info.opsets.get(op.rpartition(".")[0], 1), _first_opsets()[op]
        later = f"; it needs opset {first}" if first > opset else ""
        twin = f"com.microsoft.{op}"
        other = f", or use onnxruntime's {twin}" if later and twin in schemas_beside(twin) else ""
        return f"{op} is not in opset {opset}, the model's{later}{other}"

    def can_add(self, graph: Graph, op: str) -> bool:
        return self.knows(graph, op)

    def attribute_names(self, graph: Graph, op: str) -> set[str] | None:
        return None

    def canonical(self, graph: Graph, op: str) -> str:
        domain, _, bare = op.rpartition(".")
        return bare if domain in _SAME_DOMAIN and domain not in graph.info.opsets else op

    def default(self, node: NodeView, name: str) -> Any:
        domain, _, op = node.op.rpartition(".")
        opset = node.graph.info.opsets.get(domain, 1) if domain else node.graph.opset
        declared = _defaults(op, opset, domain)
        if name not in declared or declared[name] is not None:
            return declared.get(name)
        # The specification gives these in words.
        first = node.optional_input(0)
        if first is None or first.rank is None:
            return None
        if name == "perm":
            return tuple(reversed(range(first.rank)))
        if name == "pads" and node.attr("auto_pad", "NOTSET") not in ("NOTSET", "VALID"):
            return None
        return _PER_AXIS[name] * (first.rank - 2) if name in _PER_AXIS else None

    def plain(self, name: str, value: Any) -> Any:
        is_number = name in _TYPE_ATTRIBUTES and isinstance(value, int)
        if is_number and value in TensorProto.DataType.values():
            return dtype_of(value) if value else None
        return super().plain(name, value)

    def unknown_op(self, graph: Graph, op: str) -> Exception:
        if reason := self.why_absent(graph, op):
            return EditError(reason)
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

    def takes_type(self, graph: Graph, op: str, port: int, dtype: DType) -> bool:
        formal = schema.inputs[: port + 1] if (schema := _schema(graph, op)) else []
        name = TensorProto.DataType.Name(elem_type_of(dtype)).lower()
        return not formal or f"tensor({name})" in formal[-1].types

    def attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        return signature.attribute(op, name, _type_number(name, value))


def _signature(schema: Any, where: str = "") -> Signature:
    """The schema is ONNX's or onnxruntime's, which are alike but share no class."""
    declared = schema.attributes.items()
    kinds = {name: int(each.type) for name, each in declared}
    return Signature(
        range(schema.min_input, schema.max_input + 1),
        {name: _SAMPLES.get(kind) for name, kind in kinds.items()},
        required=tuple(
            name for name, each in declared if each.required and kinds[name] != AttributeProto.GRAPH
        ),
        optional_inputs=tuple(
            at for at, each in enumerate(schema.inputs) if each.option.name != "Single"
        ),
        outputs=max(schema.min_output, 1),
        where=where,
    )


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


def _is_custom(op: str) -> bool:
    domain, _, bare = op.rpartition(".")
    return bool(domain and bare) and not domain.startswith("ai.onnx")


@cache
def _first_opsets() -> dict[str, int]:
    schemas = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: -s.since_version)
    return {f"{s.domain}.{s.name}".lstrip("."): s.since_version for s in schemas}


@cache
def _defaults(op: str, opset: int, domain: str) -> dict[str, Any]:
    """Each attribute of the op, with None if it has no default."""
    if not onnx.defs.has(op, opset, domain):
        return {}
    declared = onnx.defs.get_schema(op, opset, domain).attributes
    stated = {name: each.default_value for name, each in declared.items()}
    found = {n: onnx.helper.get_attribute_value(a) if a.type else None for n, a in stated.items()}
    return {name: tuple(each) if isinstance(each, list) else each for name, each in found.items()}


def _attributes(graph: Graph, op: str) -> Mapping[str, Any]:
    return schema.attributes if (schema := _schema(graph, op)) else {}


def _schema(graph: Graph, full_op: str) -> onnx.defs.OpSchema | None:
    domain, _, op = full_op.rpartition(".")
    opset = graph.info.opsets.get(domain, 1)
    schema = onnx.defs.get_schema(op, opset, domain) if onnx.defs.has(op, opset, domain) else None
    return None if schema is None or schema.deprecated else schema

"""The torch ops that can be inserted by hand. The builder judges their arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from passlens.core.dialects.catalogue import Argument, Catalogue
from passlens.core.dialects.torch.arguments import slots
from passlens.core.dialects.torch.schemas import SCHEMAS, schemas_of
from passlens.core.editing.literals import OpCall, parse_value
from passlens.core.editing.signature import Signature
from passlens.core.errors import EditError, unknown_name
from passlens.core.graph import DType, Graph, Node, Opaque

_ANY_NUMBER = range(1 << 20)
_SCALING = ("aten.add", "aten.add_", "aten.div", "aten.mul", "aten.mul_", "aten.sub")
_DEFAULTS = {
    **dict.fromkeys(("alpha", "beta", "groups"), 1),
    **dict.fromkeys(("keepdim", "is_causal"), False),
    "aten.cat.dim": 0,
    "aten.flatten.start_dim": 0,
    "aten.flatten.end_dim": -1,
    "aten.gelu.approximate": "none",
    "aten.hardtanh.min_val": -1,
    "aten.hardtanh.max_val": 1,
    "aten.layer_norm.eps": 1e-5,
    "aten.leaky_relu.negative_slope": 0.01,
    "aten.slice.dim": 0,
    "aten.slice.step": 1,
    "dropout_p": 0.0,
}


class TorchCatalogue(Catalogue):
    examples = "aten.relu, aten.mul(0.5)"
    symmetric = frozenset(("aten.add", "aten.maximum", "aten.minimum", "aten.mul"))
    defaults = _DEFAULTS

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        schema = next(schemas_of(graph, op), None)
        if schema is None and "." not in op and like is None:
            raise unknown_name("op", op, [*SCHEMAS, *(n.full_op for n in graph if n.domain)])
        results = (schema and schema.results) or 1
        return Signature(_ANY_NUMBER, outputs=results)

    def new_signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        return replace(self.signature(graph, op), optional_inputs=(*range(16),))

    def known_ops(self, graph: Graph) -> set[str]:
        return {*SCHEMAS, *super().known_ops(graph)}

    def can_add(self, graph: Graph, op: str) -> bool:
        return op in SCHEMAS or bool(graph.with_op(op))

    def attribute_names(self, graph: Graph, op: str) -> set[str] | None:
        schemas = schemas_of(graph, op)
        return {each.name for schema in schemas for each in schema.parameters} or None

    def canonical(self, graph: Graph, op: str) -> str:
        """`torch.ops.aten.add.Tensor` is `aten.add`, whose arguments choose the overload."""
        op = op if graph.with_op(op) else op.removeprefix("torch.ops.")
        return op.rpartition(".")[0] if op.startswith("aten.") and op.count(".") == 2 else op

    def plain(self, name: str, value: Any) -> Any:
        if isinstance(value, Opaque) and not slots(value):
            word = value.text.removeprefix("torch.")
            return np.dtype(word) if word in np.sctypeDict else word
        return super().plain(name, value)

    def given_attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        if slots(value.tolist() if isinstance(value, np.ndarray) else value):
            raise EditError(f"{name} is computed by another node, so it is no attribute to copy")
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if isinstance(value, np.dtype | type):
            return f"torch.{np.dtype(value)}"
        return tuple(value) if isinstance(value, list) else value

    def carried(self, attrs: Mapping[str, Any]) -> Mapping[str, Any]:
        return {n: value for n, value in attrs.items() if value is not None and not slots(value)}

    def arguments(self, graph: Graph, op: str, count: int) -> list[Argument]:
        schemas = [s.parameters for s in schemas_of(graph, op) if len(s.parameters) >= count]
        if not schemas or any(each.is_list and each.type == "T" for each in schemas[0]):
            return []
        found = []
        for at, first in enumerate(schemas[0][:count]):
            types = {each[at].type for each in schemas}
            takes_number = at > 0 and (types != {"T"} or (first.name == "other" and op in _SCALING))
            found.append(Argument(first.name, "T" in types, takes_number))
        return found

    def with_arguments_named(self, graph: Graph, call: OpCall) -> OpCall:
        names = self.arguments(graph, call.op, len(call.operands))
        attrs, kept = dict(call.attrs), []
        for at, operand in enumerate(call.operands):
            name, takes_tensor, takes_number = names[at] if names else Argument("", True, False)
            is_literal = isinstance(operand, int | float | list | tuple | np.ndarray | np.generic)
            is_number = is_literal and takes_number and np.ndim(operand) == 0
            is_word = isinstance(operand, str | np.dtype | type)
            if name and (is_word or is_number or (is_literal and not takes_tensor)):
                attrs[name] = operand
            else:
                kept.append(operand)
        return replace(call, operands=tuple(kept), attrs=attrs)

    def attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        if isinstance(value, str):
            words = value.strip("[]() ").split(",")
            if len(words) > 1 and any(word.strip()[:1] == "%" for word in words):
                return tuple(self.attribute(signature, op, name, word) for word in words)
            is_word = value.strip().startswith(("%", "torch.", "cuda:"))
            return value.strip() if is_word else parse_value(value)
        return tuple(value) if isinstance(value, list) else value

    def with_literals_named(self, graph: Graph, call: OpCall) -> OpCall:
        """A number is an argument in torch, and no constant: `aten.softmax(-1)` gives `dim`."""
        operands = call.operands if ... in call.operands else (..., *call.operands)
        literal = [isinstance(each, int | float | tuple | list) for each in operands]
        schemas = [s for s in schemas_of(graph, call.op) if len(s.parameters) >= len(operands)]
        if not any(literal):
            return call
        named = [each.name for each in schemas[0].parameters] if schemas else []
        attrs, kept = dict(call.attrs), []
        for at, operand in enumerate(operands):
            is_weight = isinstance(operand, tuple | list) and all(
                schema.parameters[at].type == "T" for schema in schemas or ()
            )
            if not literal[at] or (is_weight and schemas):
                kept.append(operand)
            else:
                attrs[named[at] if named else f"arg{at}"] = operand
        return replace(call, operands=tuple(kept), attrs=attrs)

    def operand_type(
        self, graph: Graph, op: str, port: int, known: Sequence[DType | None], whole: bool
    ) -> DType | None:
        indexes = op.rpartition(".")[2] in ("gather", "index_select", "index", "embedding")
        return super().operand_type(graph, op, port, known, whole and indexes)

"""The torch ops that can be inserted by hand. The builder judges their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from passlens.core.dialects.catalogue import Catalogue
from passlens.core.dialects.torch.schemas import SCHEMAS, schemas_of
from passlens.core.editing.literals import OpCall, parse_value
from passlens.core.editing.signature import Signature
from passlens.core.errors import unknown_name
from passlens.core.graph import DType, Graph, Node

_ANY_NUMBER = range(1 << 20)


class TorchCatalogue(Catalogue):
    examples = "aten.relu, aten.mul(0.5)"

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        schema = next(schemas_of(graph, op), None)
        if schema is None and "." not in op and like is None:
            raise unknown_name("op", op, [*SCHEMAS, *(n.full_op for n in graph if n.domain)])
        results = (schema and schema.results) or 1
        return Signature(_ANY_NUMBER, outputs=results)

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

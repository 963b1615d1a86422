"""The NodeDefs being written, and the names and types that they need."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np

from passlens.core.dialects.tensorflow.files.attributes import encode_attribute
from passlens.core.dialects.tensorflow.files.references import Reference
from passlens.core.dialects.tensorflow.files.signatures import KEEPS_TYPE
from passlens.core.errors import ModelError
from passlens.core.formats import FactLookup
from passlens.core.graph import (
    CONTROL,
    NOTHING_KNOWN,
    Array,
    DType,
    Fact,
    Graph,
    Kind,
    Node,
    Tensor,
    Value,
)


class Builder:
    """`displaced` nodes give up their name, because a fetch of it now means another tensor."""

    def __init__(
        self, graph: Graph, graph_def: Any, facts: FactLookup | None, displaced: set[str]
    ) -> None:
        self.graph = graph
        self.graph_def = graph_def
        self.edited = facts is not None
        self._facts = facts
        self._taken = {node.name for node in graph}
        self._tries: Counter[str] = Counter()
        self._names: dict[int, str] = {}
        given = set(displaced)
        for node in graph.in_order(node.id for node in graph if node.kind is not Kind.OUTPUT):
            as_read = node.native or node.kind is Kind.MISSING
            valid = node.name and (as_read or node.name == _valid_name(node.name))
            name = node.name if valid and node.name not in given else self.unique(node.label)
            given.add(name)
            self._names[node.id] = name

    def name(self, node: Node) -> str:
        return self._names[node.id]

    def reference(self, value: Value) -> str:
        return str(Reference(self._names[value.node], value.port))

    def control_inputs(self, node: Node) -> list[str]:
        return [self.reference(Value(at, CONTROL)) for at in self.graph.control_inputs(node.id)]

    def inputs(self, node: Node) -> list[Value]:
        values = self.graph.inputs(node.id)
        if None in values:
            raise ModelError(f"its input {values.index(None)} is left out")
        return [value for value in values if value is not None]

    def unique(self, wish: str) -> str:
        name = wish = _valid_name(wish)
        while name in self._taken:
            self._tries[wish] += 1
            name = f"{wish}_{self._tries[wish]}"
        self._taken.add(name)
        return name

    def add(self, name: str, op: str, inputs: list[str], **attrs: Any) -> str:
        proto = self.graph_def.node.add(name=name, op=op, input=inputs)
        for key, value in attrs.items():
            proto.attr[key].CopyFrom(encode_attribute(value))
        return name

    def helper(self, owner: Node, op: str, *inputs: str, **attrs: Any) -> str:
        return self.add(self.unique(f"{self.name(owner)}/{op}"), op, list(inputs), **attrs)

    def constant(self, owner: Node, values: Array) -> str:
        return self.helper(owner, "Const", dtype=values.dtype, value=Tensor.of(values))

    def fact(self, value: Value) -> Fact:
        if self._facts is not None:
            return self._facts(value)
        node = self.graph[value.node]
        if node.kind is Kind.CONSTANT and node.data is not None:
            return Fact.constant(node.data)
        return node.outputs[value.port].stated or NOTHING_KNOWN

    def dtype(self, *same: Value) -> DType:
        """The type that these tensors share. Past an unknown op, only its readers may tell."""
        for value in same:
            if (dtype := self.fact(value).dtype) is not None:
                return dtype
        for value in same:
            readers = (edge.target for edge in self.graph.readers(value) if edge.target_port == 0)
            for node in self.graph.in_order([value.node, *readers]):
                if node.op in KEEPS_TYPE and isinstance(dtype := node.attrs.get("T"), np.dtype):
                    return dtype
        raise ModelError(f'the type of "{self.reference(same[0])}" is not known')


def _valid_name(wish: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_./>-]", "_", wish)
    return name if re.match(r"[A-Za-z0-9.]", name) else f"node{name}"

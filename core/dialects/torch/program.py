"""A graph and its tensors as the plain data that `worker/interpreter.py` runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import Any

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import as_strided

from passlens.core.dialects.torch.arguments import to_plain
from passlens.core.dialects.torch.files.weights import axis_order
from passlens.core.errors import ModelError
from passlens.core.graph import Graph, Kind, Node, Scope, Value, topological
from passlens.core.graph.ends import model_inputs
from passlens.core.verify.engines.interpreter import source_data
from passlens.core.verify.engines.results import Data
from passlens.core.verify.engines.seeds import seed_for


class Program:
    """A scope is (steps, inputs, results), in which a tensor is a number."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._keys: defaultdict[Value, int] = defaultdict(count().__next__)
        self._scopes: defaultdict[Scope | None, list[Node]] = defaultdict(list)
        for node in map(graph.__getitem__, topological(graph)):
            self._scopes[node.scope].append(node)
        self.main = self._scope(None)
        self.constants = self._sources(graph.of_kind(Kind.CONSTANT), {})

    def feed(self, given: Mapping[int, Data]) -> dict[int, Any]:
        return self._sources(model_inputs(self._graph), given)

    def _sources(self, nodes: list[Node], given: Mapping[int, Data]) -> dict[int, Any]:
        read = (node for node in nodes if self._graph.successors(node.id))
        return {self._keys[Value(node.id)]: packed(_laid_out(node, given)) for node in read}

    def _scope(self, scope: Scope | None) -> tuple[list[Any], list[int], list[int]]:
        graph, nodes = self._graph, self._scopes[scope]
        listed = sorted(nodes, key=lambda node: node.place)
        returned = (v for n in listed if n.kind is Kind.OUTPUT for v in graph.inputs(n.id) if v)
        return (
            [self._step(node) for node in nodes if node.kind is Kind.OP],
            [self._keys[Value(node.id)] for node in listed if node.kind is Kind.INPUT],
            [self._keys[value] for value in returned],
        )

    def _step(self, node: Node) -> tuple[Any, ...]:
        graph = self._graph
        bodies = {scope for member in graph.owned_by(node.id) if (scope := graph[member].scope)}
        return (
            (node.domain, node.op, node.version),
            {name: _plain(name, to_plain(value)) for name, value in node.attrs.items()},
            [value and self._keys[value] for value in graph.inputs(node.id)],
            [self._keys[Value(node.id, port)] for port in range(len(node.outputs))],
            _has_a_port_for_each(node),
            {scope.name: self._scope(scope) for scope in bodies},
            seed_for(node.order),
        )


def _laid_out(node: Node, given: Mapping[int, Data]) -> Data:
    """A weight keeps its file's layout, such as channels last, on which later views rely."""
    data, order = source_data(node, given), axis_order(node.data)
    if order is None or not isinstance(data, np.ndarray) or data.ndim != len(order):
        return data
    return np.ascontiguousarray(data.transpose(order)).transpose(np.argsort(order))


def _has_a_port_for_each(node: Node) -> bool:
    """In FX a tuple of results may be one value, which `getitem` nodes take apart."""
    if len(node.outputs) != 1 or node.isolated:
        return True
    only = node.outputs[0]
    is_tensor = only.stated is not None and only.stated.shape is not None
    return bool(node.version) and (is_tensor or only.name != node.name)


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(name, item) for item in value]
    if value is None or isinstance(value, bool | int | float | str | dict):
        return value
    raise ModelError(f"the argument {name} is of a kind that torch does not take")


def packed(data: Data) -> Any:
    """Strides go along, since `view` accepts a tensor or not by them."""
    if data is None or isinstance(data, list):
        return data and [packed(item) for item in data]
    array, width = np.asarray(data), data.dtype.itemsize
    if array.dtype.kind in "OSU":
        raise ModelError("torch has no tensors of text")
    if any(step < 0 or step % width for step in array.strides):
        array = array.copy()
    strides = [step // width for step in array.strides]
    span = 1 + sum((size - 1) * step for size, step in zip(array.shape, strides, strict=True))
    bits = array.view(np.dtype((np.void, width)))
    raw = as_strided(bits, (span if array.size else 0,), (width,)).view(np.uint8)
    return array.dtype.name, array.shape, strides, raw


def unpacked(data: Any) -> Any:
    if not isinstance(data, tuple):
        return data and [unpacked(item) for item in data]
    name, shape, strides, raw = data
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    if not raw.size:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, raw, strides=[step * dtype.itemsize for step in strides])

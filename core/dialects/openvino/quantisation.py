"""The range of IR's FakeQuantize, and the ops whose place that range can take."""

from __future__ import annotations

import math

import numpy as np

from passlens.core.dialects.quantisation import Constants, Encoding, Quantisation
from passlens.core.graph import Graph, Node, Value

_RELUS = frozenset({"ReLU", "Relu"})


class IrQuantisation(Quantisation):
    absorbed = _RELUS | {"Clamp"}

    def bounds(self, graph: Graph, node: Node, constants: Constants) -> tuple[float, float] | None:
        if node.op != "Clamp":
            return (0, math.inf) if node.op in _RELUS else None
        try:
            return float(node.attrs["min"]), float(node.attrs["max"])
        except (KeyError, ValueError):
            return None

    def result_encoding(self, graph: Graph, value: Value, constants: Constants) -> Encoding | None:
        node = graph[value.node]
        if node.op != "FakeQuantize":
            return None
        limits = [constants(each) for each in graph.inputs(node.id)[1:3] if each]
        known = [each.astype(np.float32) for each in limits if each is not None]
        if len(known) != 2 or (steps := sum(node.attr_ints("levels")) - 1) < 1:
            return None
        low, high = known
        scale = np.asarray(np.maximum((high - low) / steps, np.finfo(np.float32).tiny))
        return Encoding(scale, np.asarray(-low / scale), 0, steps)

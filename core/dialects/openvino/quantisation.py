"""The range of IR's FakeQuantize."""

from __future__ import annotations

import numpy as np

from passlens.core.dialects.quantisation import Constants, Encoding, Quantisation
from passlens.core.graph import Graph, Value


class IrQuantisation(Quantisation):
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

"""The graph and the values that it is made of."""

from passlens.core.graph.delta import Delta
from passlens.core.graph.dims import UNKNOWN, Dim, Shape, Symbolic
from passlens.core.graph.fact import NOTHING_KNOWN, Fact
from passlens.core.graph.faults import Fault, find_faults
from passlens.core.graph.graph import Graph
from passlens.core.graph.levels import topological
from passlens.core.graph.node import (
    BODY,
    CONTROL,
    Dialect,
    Edge,
    Kind,
    Layout,
    ModelInfo,
    Node,
    Opaque,
    Output,
    Scope,
    Value,
)
from passlens.core.graph.tensor import Array, DType, Tensor

__all__ = [
    "BODY",
    "CONTROL",
    "NOTHING_KNOWN",
    "UNKNOWN",
    "Array",
    "DType",
    "Delta",
    "Dialect",
    "Dim",
    "Edge",
    "Fact",
    "Fault",
    "Graph",
    "Kind",
    "Layout",
    "ModelInfo",
    "Node",
    "Opaque",
    "Output",
    "Scope",
    "Shape",
    "Symbolic",
    "Tensor",
    "Value",
    "find_faults",
    "topological",
]

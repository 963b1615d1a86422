"""ONNX's other tools, as the rest of passlens sees them."""

from __future__ import annotations

from collections.abc import Mapping

from passlens.core.dialects.adapters import Adapters
from passlens.core.dialects.onnx.adapters.adoption import adopt
from passlens.core.errors import one_line
from passlens.core.graph import Graph

_LARGEST_CHECKED = 2**30


class OnnxAdapters(Adapters):
    def adopt(self, variables: Mapping[str, object]) -> Mapping[str, object]:
        return adopt(variables)

    def defect(self, graph: Graph) -> str:
        if graph.weight_bytes > _LARGEST_CHECKED:
            return ""
        import onnx

        from passlens.core.dialects.onnx.adapters.runtime_ops import excuse_runtime_ops
        from passlens.core.dialects.onnx.files import to_proto

        model = to_proto(graph)
        excuse_runtime_ops(model)
        try:
            onnx.checker.check_model(model)
        except onnx.checker.ValidationError as error:
            return one_line(error)
        return ""

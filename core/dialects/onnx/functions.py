"""How ONNX calls a model's local functions."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from passlens.core.dialects.functions import Callee, Functions
from passlens.core.dialects.onnx.files.functions import function_name
from passlens.core.dialects.onnx.files.reader import unpack_functions
from passlens.core.graph import Graph, ModelInfo, Node


class OnnxFunctions(Functions):
    def callees(self, node: Node) -> Sequence[Callee]:
        overload = onnx.NodeProto.FromString(node.native).overload if node.native else ""
        return (Callee(function_name((node.domain, node.op, overload))),)

    def unpack_functions(self, info: ModelInfo) -> tuple[ModelInfo, list[Graph]]:
        return unpack_functions(info)

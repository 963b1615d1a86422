"""What new and changed ONNX nodes need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from passlens.core.dialects.builder import Builder
from passlens.core.graph import Dialect, DType, Kind, ModelInfo, Node, Tensor


class OnnxBuilder(Builder):
    def new_op(self, node: Node, info: ModelInfo) -> tuple[Node, ModelInfo]:
        if node.domain and node.domain not in info.opsets:
            info = replace(info, opsets={**info.opsets, node.domain: 1})
        return node, info

    def cast(self, source: DType, target: DType) -> Node | None:
        from onnx.helper import np_dtype_to_tensor_dtype

        return Node(0, "Cast", Dialect.ONNX, attrs={"to": int(np_dtype_to_tensor_dtype(target))})

    def dequantiser(self) -> Node | None:
        return Node(0, "DequantizeLinear", Dialect.ONNX)

    def constant_attrs(self, node: Node, data: Tensor) -> Mapping[str, Any]:
        return {"value": data} if node.op == "Constant" else node.attrs

    def goes_by_tensor(self, node: Node) -> bool:
        return node.kind is Kind.INPUT or (node.kind is Kind.CONSTANT and node.op != "Constant")

"""What new and changed IR layers need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from passlens.core.dialects.builder import Builder
from passlens.core.dialects.openvino.compression import kept_compressed
from passlens.core.dialects.openvino.files.spelling import element_type, spell_names
from passlens.core.dialects.openvino.inference.opsets import first_opset
from passlens.core.dialects.registry import definition_of
from passlens.core.graph import Delta, Dialect, DType, Fact, Graph, ModelInfo, Node, Output


class OpenVinoBuilder(Builder):
    def new_op(self, node: Node, info: ModelInfo) -> tuple[Node, ModelInfo]:
        if info.format is Dialect.OPENVINO:
            op = definition_of(info.format).conventions.spelled(node.op)
            node = replace(node, op=op, version=node.version or first_opset(op))
        return node, info

    def finished(self, delta: Delta, graph: Graph) -> Delta:
        return kept_compressed(delta, graph)

    def cast(self, source: DType, target: DType) -> Node | None:
        attrs = {"destination_type": element_type(target)}
        return Node(0, "Convert", Dialect.OPENVINO, attrs=attrs, version=first_opset("Convert"))

    def input_attrs(self, stated: Fact) -> Mapping[str, Any]:
        return {"shape": ""}

    def end_output(self, name: str, output: Output) -> Output:
        return Output("", output.stated, spell_names([name]).encode())

"""What new and changed TensorFlow nodes need."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from passlens.core.dialects.builder import Builder
from passlens.core.graph import Dialect, DType, Fact, Node, Output


class TensorFlowBuilder(Builder):
    def cast(self, source: DType, target: DType) -> Node | None:
        return Node(0, "Cast", Dialect.TENSORFLOW, attrs={"SrcT": source, "DstT": target})

    def input_attrs(self, stated: Fact) -> Mapping[str, Any]:
        return {"dtype": stated.dtype}

    def end_output(self, name: str, output: Output) -> Output:
        return replace(output, name="")

    def goes_by_tensor(self, node: Node) -> bool:
        return False

    def name_fault(self, name: str) -> str:
        if re.fullmatch(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*", name):
            return ""
        allowed = "letters, digits and _ . / - >, and starts with a letter or a digit"
        return f'"{name}" is no name in TensorFlow, where one holds {allowed}'

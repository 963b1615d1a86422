"""ONNX has no kernels of ours: all of it runs on onnxruntime."""

from __future__ import annotations

from onnx import helper

from passlens.core.dialects.onnx.engine.engine import OnnxEngine
from passlens.core.dialects.onnx.standalone import run_model
from passlens.core.dialects.runtime import BodyInput, Runtime
from passlens.core.graph import Array, Fact, Graph, Node


class OnnxRuntime(Runtime):
    standalone = staticmethod(run_model)

    def __init__(self) -> None:
        super().__init__(engine=OnnxEngine)

    def body_input(self, graph: Graph, node: Node, owner: Node, position: int) -> BodyInput | None:
        if owner.full_op == "Loop" and position < 2:
            return BodyInput(counts=position == 0)
        sources = graph.inputs(owner.id)
        source = sources[position] if position < len(sources) else None
        if owner.full_op not in ("Loop", "Scan") or source is None:
            return None
        scanned = position - len(sources) + owner.attrs.get("num_scan_inputs", 0)
        if owner.op != "Scan" or scanned < 0:
            return BodyInput(source)
        axes = owner.attrs.get("scan_input_axes") or (0,) * len(sources)
        return BodyInput(source, axes[scanned])

    def sequence_of(self, item: Array) -> Fact:
        tensor = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(item.dtype), None)
        return Fact(container=helper.make_sequence_type_proto(tensor).SerializeToString())

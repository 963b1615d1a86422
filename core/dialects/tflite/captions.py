"""What the page says of TFLite's ports, fused activations and quantised tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from passlens.core.dialects.captions import Captions
from passlens.core.dialects.tflite.ops import activation_of
from passlens.core.dialects.tflite.quantisation import encoding_of, parameters
from passlens.core.dialects.tflite.tables import numbers, text_of, thaw
from passlens.core.graph import Kind, Node, Output

_PORTS = {
    "CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED": "X W B",
    "TRANSPOSE_CONV CONV_3D_TRANSPOSE": "shape W X B",
    "ADD SUB MUL DIV POW MAXIMUM MINIMUM BATCH_MATMUL EQUAL LESS GREATER SQUARED_DIFFERENCE": "A B",
    "RESHAPE BROADCAST_TO": "data shape",
    "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REVERSE_V2": "data axes",
    "ARG_MAX ARG_MIN EXPAND_DIMS": "data axis",
    "TRANSPOSE": "data order",
    "GATHER GATHER_ND": "data indices",
    "SLICE": "data begin size",
    "STRIDED_SLICE": "data begin end stride",
    "SPLIT": "axis data",
    "SPLIT_V": "data sizes axis",
    "PAD PADV2 MIRROR_PAD": "data pads value",
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": "X size",
    "SELECT SELECT_V2": "if then else",
    "TILE": "data repeats",
    "FILL": "shape value",
    "PRELU": "X alpha",
}


class TfliteCaptions(Captions):
    def __init__(self) -> None:
        super().__init__({op: names for ops, names in _PORTS.items() for op in ops.split()})

    def attributes(self, node: Node) -> Mapping[str, Any]:
        was = thaw(node.native)
        if node.kind in (Kind.INPUT, Kind.OUTPUT):
            named = {f"in {text_of(e.key)}": text_of(e.name) for e in was.entries or ()}
            return {**named, "tensor": node.outputs[0].name} if named else {}
        return {**node.attrs, **({"op version": was.code.version} if was.code else {})}

    def attribute_rows(self, node: Node) -> list[str]:
        return [f"then {activation}"] if (activation := activation_of(node)) else []

    def encoding_label(self, output: Output) -> str:
        if (table := parameters(output)) is None:
            return ""
        kind, scales = str(thaw(output.native).type).lower(), numbers(table.scale)
        if len(scales) != 1:
            return kind
        return f"{kind} s={scales[0]:.3g} z={(numbers(table.zeroPoint) or [0])[0]}"

    def encoding_text(self, output: Output) -> str:
        words = ["sparse"] if thaw(output.native).sparsity else []
        if encoding := encoding_of(output):
            scales, zeros = (
                _spread(each.tolist()) for each in (encoding.scale, encoding.zero_point)
            )
            if encoding.axis is not None:
                words.append(f"{encoding.scale.size} channels on axis {encoding.axis}")
            least, most = encoding.range
            words += [f"scale {scales}", f"zero point {zeros}", f"holds {least:.4g} to {most:.4g}"]
        elif (table := parameters(output)) and table.details:
            size = table.details.blockSize
            words.append(f"quantised in blocks of {size}" if size else table.details.kind)
        return ", ".join(words)


def _spread(values: list[float]) -> str:
    least, most = min(values), max(values)
    return f"{least:.7g}" if least == most else f"{least:.4g} to {most:.4g}"

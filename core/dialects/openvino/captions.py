"""What the boxes of IR's layers say."""

from __future__ import annotations

from passlens.core.dialects.captions import Captions
from passlens.core.graph import Node

_PORTS = {
    "Slice": "data start stop step axes",
    "Interpolate@opset1": "data sizes",
    "Interpolate@opset4": "data sizes scales axes",
    "Interpolate@opset11": "data target axes",
}


class IrCaptions(Captions):
    unpacking_ops = frozenset({"Convert"})

    def __init__(self) -> None:
        super().__init__(_PORTS)

    def unpacks(self, node: Node, constant: Node) -> bool:
        from passlens.core.dialects.openvino.compression import widens

        return widens(node, constant.data)

"""What a node's box says about its ports and attributes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from passlens.core.graph import Node, Output

_PORTS = {
    "Conv ConvTranspose Conv2D Conv3D DepthwiseConv2dNative Convolution GroupConvolution": "X W B",
    "Gemm": "A B C",
    "MatMul BatchMatMulV2 Add AddV2 BiasAdd Sub Subtract Mul Multiply Div RealDiv Divide": "A B",
    "Pow Power Equal Less Greater Maximum Minimum": "A B",
    "LSTM GRU RNN": "X W R B lengths h c",
    "BatchNormalization FusedBatchNorm FusedBatchNormV3": "X scale B mean var",
    "LayerNormalization InstanceNormalization GroupNormalization": "X scale B",
    "Reshape Expand Broadcast BroadcastTo": "data shape",
    "Squeeze Unsqueeze ExpandDims ReduceMean ReduceSum ReduceMax Mean Sum": "data axes",
    "Transpose": "data order",
    "Gather GatherV2": "data indices axis",
    "StridedSlice": "data begin end stride",
    "Pad PadV2 MirrorPad": "data pads",
    "Clip ClipByValue": "X min max",
    "Resize": "X roi scales sizes",
    "ResizeBilinear ResizeNearestNeighbor": "X size",
    "CropAndResize": "image boxes indices size",
    "QuantizeLinear DequantizeLinear": "X scale zero",
    "Range": "start limit delta",
    "Tile": "data repeats",
    "Fill": "shape value",
    "TopK TopKV2": "X k",
    "SparseReshape": "indices shape target",
    "Where Select SelectV2": "if then else",
}
_SHARED = {op: names for ops, names in _PORTS.items() for op in ops.split()}


class Captions:
    """`ports` names an op's inputs, as in `{"Gemm": "A B C"}`, or "Op@version" for one version.

    Ops that go by the same name throughout the field need no entry.
    `shown` gives, by op, a list attribute to show in the box.
    """

    unpacking_ops: frozenset[str] = frozenset()
    """The ops of which `unpacks` may hold."""

    def __init__(
        self, ports: Mapping[str, str] | None = None, shown: Mapping[str, str] | None = None
    ) -> None:
        self._ports = {**_SHARED, **(ports or {})}
        self._shown = shown or {}

    def port_names(self, node: Node) -> list[str]:
        return self._ports.get(f"{node.op}@{node.version}", self._ports.get(node.op, "")).split()

    def unpacks(self, node: Node, constant: Node) -> bool:
        """Whether the node only decompresses this, its one input, and is drawn as a constant."""
        return False

    def input_labels(self, node: Node, count: int) -> list[str]:
        """What the inspector calls the inputs."""
        return [str(port) for port in range(count)]

    def attributes(self, node: Node) -> Mapping[str, Any]:
        """Those that say more than the node's inputs do."""
        return node.attrs

    def encoding_label(self, output: Output) -> str:
        """For the link of a tensor that states its own quantisation."""
        return ""

    def encoding_text(self, output: Output) -> str:
        """The same in full, for the inspector."""
        return ""

    def attribute_rows(self, node: Node) -> list[str]:
        name = self._shown.get(node.op)
        items = node.attrs.get(name) if name else None
        return [f"{name} [{','.join(map(str, items))}]"] if isinstance(items, tuple | list) else []

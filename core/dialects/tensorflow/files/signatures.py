"""What a GraphDef leaves to TensorFlow's op registry, for the common ops."""

from __future__ import annotations

from typing import Any

MAX_OUTPUTS = 1 << 16


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEEPS_TYPE = _names(
    """Abs Add AddN AddV2 AvgPool AvgPool3D BatchMatMul BatchMatMulV2 BatchToSpaceND BiasAdd
    BroadcastTo Ceil ClipByValue ConcatV2 Conv2D Conv3D Cos Cumsum DepthToSpace
    DepthwiseConv2dNative Div Elu Erf Exp ExpandDims Floor FloorDiv FloorMod Identity LeakyRelu Log
    LogSoftmax MatMul Max MaxPool MaxPool3D Maximum Mean Min Minimum MirrorPad Mul Neg OnesLike Pack
    Pad PadV2 Pow Prod RealDiv Reciprocal Relu Relu6 Reshape ResizeNearestNeighbor ReverseV2 Round
    Rsqrt Selu Sigmoid Sign Sin Slice Softmax Softplus SpaceToBatchND SpaceToDepth Sqrt Square
    SquaredDifference Squeeze StopGradient StridedSlice Sub Sum Tanh Tile Transpose ZerosLike"""
)
"""Ops with one output, whose attribute `T` is the type of both it and their first input."""

_BY_COUNT = {
    0: _names(
        """Abort Assert AssignAddVariableOp AssignSubVariableOp AssignVariableOp ControlTrigger
        DestroyResourceOp InitializeTableFromTextFileV2 InitializeTableV2 LookupTableImportV2
        LookupTableInsertV2 MergeV2Checkpoints NoOp PrintV2 Save SaveSlices SaveV2 StackCloseV2
        TensorArrayCloseV3 WriteFile"""
    ),
    1: KEEPS_TYPE
    | _names(
        """ArgMax ArgMin Cast Const CropAndResize Enter Equal Exit Fill GatherNd GatherV2 Greater
        GreaterEqual Less LessEqual LogicalAnd LogicalNot LogicalOr LoopCond NextIteration NotEqual
        OneHot Placeholder PlaceholderWithDefault Range Rank ResizeBilinear Select SelectV2 Shape
        Size SparseToDense Where _FusedConv2D _FusedConv3D _FusedDepthwiseConv2dNative
        _FusedMatMul"""
    ),
    2: _names(
        """BroadcastGradientArgs DecodeWav ListDiff LogMatrixDeterminant MaxPoolWithArgmax Merge
        NonMaxSuppressionV4 Qr RefMerge RefSwitch SelfAdjointEigV2 SoftmaxCrossEntropyWithLogits
        SparseReorder SparseReshape SparseSoftmaxCrossEntropyWithLogits Switch TensorArrayConcatV3
        TensorArrayGradV3 TensorArrayV3 TensorListConcatV2 TensorListPopBack TopK TopKV2 Unique
        UniqueV2"""
    ),
    3: _names(
        """DenseToDenseSetOperation NonMaxSuppressionV5 QuantizeV2 QuantizedConv2D QuantizedMatMul
        Requantize SparseAdd SparseConcat SparseSlice StringSplit StringSplitV2 Svd
        UniqueWithCounts"""
    ),
    4: _names("CombinedNonMaxSuppression CTCGreedyDecoder GRUBlockCell SparseFillEmptyRows"),
    5: _names("FusedBatchNorm FusedBatchNormV2"),
    6: _names("FusedBatchNormV3 _FusedBatchNormEx"),
    7: _names("BlockLSTM BlockLSTMV2 LSTMBlockCell"),
}
_FIXED = {op: count for count, ops in _BY_COUNT.items() for op in ops}
_COUNT_ATTRIBUTE = {
    "ConcatOffset": "N",
    "DynamicPartition": "num_partitions",
    "ShapeN": "N",
    "Split": "num_split",
    "SplitV": "num_split",
    "Unpack": "num",
}
_TYPES_ATTRIBUTE = {
    "IdentityN": "T",
    "IteratorGetNext": "output_types",
    "RestoreV2": "dtypes",
    "StatelessWhile": "T",
    "While": "T",
    **dict.fromkeys(
        _names("Case If PartitionedCall PyFunc StatefulPartitionedCall StatelessCase StatelessIf"),
        "Tout",
    ),
}


def output_count(node: Any) -> int | None:
    """How many outputs a NodeDef has, or None if its op does not tell us."""
    if node.op in _FIXED:
        return _FIXED[node.op]
    if (key := _COUNT_ATTRIBUTE.get(node.op)) and key in node.attr:
        return int(min(max(node.attr[key].i, 0), MAX_OUTPUTS))
    if (key := _TYPES_ATTRIBUTE.get(node.op)) and key in node.attr:
        return len(node.attr[key].list.type)
    return None

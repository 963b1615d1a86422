"""Which of OpenVINO's opsets have which operations, known without OpenVINO."""

from __future__ import annotations

import re

_ADDED = {
    1: """Abs Acos Add Asin Atan AvgPool BatchNormInference BinaryConvolution Broadcast
        CTCGreedyDecoder Ceiling Clamp Concat Const Constant Convert ConvertLike Convolution
        ConvolutionBackpropData Cos Cosh DeformableConvolution DeformablePSROIPooling DepthToSpace
        DetectionOutput Divide Elu Equal Erf Exp FakeQuantize Floor FloorMod GRN Gather GatherTree
        Greater GreaterEqual GroupConvolution GroupConvolutionBackpropData HardSigmoid Interpolate
        LRN LSTMCell Less LessEqual Log LogicalAnd LogicalNot LogicalOr LogicalXor MatMul MaxPool
        Maximum Minimum Mod Multiply Negative NonMaxSuppression NormalizeL2 NotEqual OneHot PRelu
        PSROIPooling Pad Parameter Power PriorBox PriorBoxClustered Proposal RNNCell Range
        ReduceLogicalAnd ReduceLogicalOr ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
        RegionYolo Relu Reshape Result Reverse ReverseSequence Select Selu ShapeOf ShuffleChannels
        Sigmoid Sign Sin Sinh Softmax SpaceToDepth Split Sqrt SquaredDifference Squeeze
        StridedSlice Subtract Tan Tanh TensorIterator Tile TopK Transpose Unsqueeze VariadicSplit
        Xor""",
    2: "BatchToSpace Gelu MVN ROIPooling ReorgYolo SpaceToBatch",
    3: """Assign Bucketize CumSum EmbeddingBagOffsetsSum EmbeddingBagPackedSum EmbeddingSegmentsSum
        ExtractImagePatches GRUCell NonZero ROIAlign ReadValue ScatterElementsUpdate
        ScatterUpdate""",
    4: "Acosh Asinh Atanh CTCLoss HSwish Mish ReduceL1 ReduceL2 ScatterNDUpdate SoftPlus Swish",
    5: "GRUSequence GatherND HSigmoid LSTMSequence LogSoftmax Loop RNNSequence Round",
    6: """CTCGreedyDecoderSeqLen ExperimentalDetectronDetectionOutput
        ExperimentalDetectronGenerateProposalsSingleImage ExperimentalDetectronPriorGridGenerator
        ExperimentalDetectronROIFeatureExtractor ExperimentalDetectronTopKROIs GatherElements""",
    7: "DFT Einsum IDFT Roll",
    8: """AdaptiveAvgPool AdaptiveMaxPool I420toBGR I420toRGB If MatrixNms MulticlassNms NV12toBGR
        NV12toRGB RandomUniform Slice""",
    9: "Eye GenerateProposals GridSample IRDFT RDFT SoftSign",
    10: "IsFinite IsInf IsNaN Unique",
    12: "GroupNormalization",
    13: """BitwiseAnd BitwiseNot BitwiseOr BitwiseXor FakeConvert Multinomial NMSRotated
        ScaledDotProductAttention""",
    14: "ConvertPromoteTypes Inverse",
    15: """BitwiseLeftShift BitwiseRightShift Col2Im EmbeddingBagOffsets EmbeddingBagPacked
        ROIAlignRotated STFT SearchSorted SliceScatter StringTensorPack StringTensorUnpack""",
    16: "ISTFT Identity SegmentMax SparseFillEmptyRows",
    17: """BGRtoNV12 ErfInv GroupedMatMul Histc QSAPrepare RGBtoNV12 SparseAttention
        SparseAttentionIndexer""",
}
# OpenVINO ignores the case of a layer's type.
_FIRST = {op.lower(): number for number, ops in _ADDED.items() for op in ops.split()}
_LAST = {"reverse": 1, "xor": 1}
_GAPS = {("rnncell", 2), ("shufflechannels", 2)}
_READ_IN_OPSET1 = {"mvn", "roipooling", "reorgyolo"}  # old files say so, and still load
_NEWEST_FINISHED = 16


def first_opset(op: str) -> str:
    """The opset for a new layer that names none."""
    return f"opset{_FIRST.get(op.lower(), 1)}"


def why_undefined(op: str, opset: str) -> str:
    """Why OpenVINO would reject the layer. Empty if it would not, or if that cannot be told."""
    opset, key = opset or first_opset(op), op.lower()
    if not (numbered := re.fullmatch(r"opset(\d{1,9})", opset)):
        return ""  # an extension's own
    number = int(numbered[1])
    if key not in _FIRST:
        return f"{opset} has no {op}" if number <= _NEWEST_FINISHED else ""
    if number < _FIRST[key] and not (number == 1 and key in _READ_IN_OPSET1):
        return f"{opset} has no {op}, which came with {first_opset(op)}"
    if number > _LAST.get(key, number):
        return f"{opset} has no {op}, which ended with opset{_LAST[key]}"
    return f"{opset} has no {op}" if (key, number) in _GAPS else ""

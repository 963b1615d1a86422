"""The kinds of op that the picture tells apart by colour, in every dialect."""

from enum import StrEnum

from passlens.core.graph import Kind, Node


class Category(StrEnum):
    LAYER = "layer"
    ACTIVATION = "activation"
    POOL = "pool"
    NORMALIZATION = "normalization"
    SHAPE = "shape"
    DATA = "data"
    QUANTIZATION = "quantization"
    CONTROL = "control"
    OTHER = "other"
    INPUT = "input"
    OUTPUT = "output"
    CONSTANT = "constant"
    MISSING = "missing"
    TENSOR = "tensor"
    SCOPE = "scope"


_OPS = {
    Category.LAYER: """Conv ConvTranspose DeformConv FusedConv Gemm FusedGemm MatMul FusedMatMul
        Einsum LSTM GRU RNN Attention MultiHeadAttention GroupQueryAttention Conv2D Conv3D
        DepthwiseConv2dNative Conv2DBackpropInput BatchMatMul BatchMatMulV2 BatchMatMulV3 BiasAdd
        Convolution GroupConvolution ConvolutionBackpropData GroupConvolutionBackpropData LSTMCell
        LSTMSequence GRUCell GRUSequence ScaledDotProductAttention ConvInteger MatMulInteger
        MatMulNBits QLinearConv QLinearMatMul""",
    Category.ACTIVATION: """Relu Relu6 LeakyRelu PRelu Elu Selu Celu Gelu FastGelu BiasGelu Sigmoid
        HardSigmoid HSigmoid HardSwish HSwish Swish Mish Tanh Softmax LogSoftmax Softplus Softsign
        Clip Clamp ClipByValue Erf ThresholdedRelu""",
    Category.POOL: """MaxPool AveragePool AvgPool LpPool GlobalAveragePool GlobalMaxPool MaxPool3D
        AvgPool3D AdaptiveAvgPool ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL2 Mean
        Sum Prod Resize Upsample Interpolate ResizeBilinear ResizeNearestNeighbor ResizeBicubic
        CropAndResize RoiAlign ROIPooling""",
    Category.NORMALIZATION: """BatchNormalization LayerNormalization InstanceNormalization
        GroupNormalization RMSNormalization LpNormalization SkipLayerNormalization LRN MVN
        FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 BatchNormInference NormalizeL2""",
    Category.SHAPE: """Reshape SparseReshape Flatten Squeeze Unsqueeze ExpandDims Transpose Shape
        ShapeN ShapeOf Size Rank Expand Broadcast BroadcastTo DepthToSpace SpaceToDepth
        BatchToSpaceND SpaceToBatchND""",
    Category.DATA: """Concat ConcatV2 Pack Unpack Split SplitV VariadicSplit Slice StridedSlice
        Gather GatherV2 GatherND GatherElements ScatterND ScatterElements Pad PadV2 MirrorPad Tile
        Range Fill ConstantOfShape OneHot""",
    Category.QUANTIZATION: """Cast CastLike Convert QuantizeLinear DequantizeLinear
        DynamicQuantizeLinear FakeQuantize FakeQuantWithMinMaxVars QuantizeV2 Dequantize""",
    Category.CONTROL: """If Loop Scan While StatelessIf StatelessWhile TensorIterator Switch Merge
        Enter Exit NextIteration LoopCond NoOp Assert PartitionedCall StatefulPartitionedCall""",
}
# Dialects spell one op in different cases: Relu and ReLU, Softmax and SoftMax.
_BY_OP = {op.casefold(): category for category, ops in _OPS.items() for op in ops.split()}


def category_of(node: Node) -> Category:
    if node.kind is Kind.OP:
        return _BY_OP.get(node.op.casefold(), Category.OTHER)
    return Category.CONTROL if node.kind is Kind.FUNCTION else Category(node.kind.value)

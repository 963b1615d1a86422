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
_TORCH_OPS = {
    Category.LAYER: """linear mm bmm addmm baddbmm conv1d conv_transpose1d conv_transpose2d
        embedding MultiheadAttention""",
    Category.ACTIVATION: "silu hardtanh glu clamp_min clamp_max safe_softmax",
    Category.POOL: """max_pool1d max_pool2d max_pool2d_with_indices avg_pool1d avg_pool2d amax amin
        adaptive_avg_pool1d adaptive_avg_pool2d upsample_nearest2d upsample_bilinear2d var_mean""",
    Category.NORMALIZATION: """batch_norm BatchNorm1d BatchNorm2d BatchNorm3d layer_norm group_norm
        instance_norm rms_norm native_layer_norm native_group_norm native_batch_norm
        native_batch_norm_legit_no_training""",
    Category.SHAPE: "view unsafe_view unflatten permute t contiguous sym_size sym_numel",
    Category.DATA: """cat stack chunk split_with_sizes unbind narrow index index_select index_put
        getitem scatter repeat constant_pad_nd arange full zeros ones""",
    Category.QUANTIZATION: """to to_copy type_as convert_element_type quantize_per_tensor
        dequantize_per_tensor quantize_per_channel dequantize_per_channel""",
    Category.CONTROL: """cond while_loop map_impl wrap_with_set_grad_enabled wrap_with_autocast
        invoke_subgraph assert_scalar assert_async assert_tensor_metadata""",
}
_TFLITE_OPS = {
    Category.LAYER: """DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV CONV_3D_TRANSPOSE SVDF
        EMBEDDING_LOOKUP UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM
        UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN""",
    Category.ACTIVATION: "LOGISTIC RELU_0_TO_1 RELU_N1_TO_1",
    Category.POOL: "AVERAGE_POOL_2D L2_POOL_2D",
    Category.NORMALIZATION: "L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION",
    Category.DATA: "CONCATENATION DENSIFY DYNAMIC_UPDATE_SLICE REVERSE_V2",
    Category.QUANTIZATION: "QUANTIZE FAKE_QUANT",
    Category.CONTROL: "CALL_ONCE STABLEHLO_COMPOSITE STABLEHLO_WHILE STABLEHLO_CASE",
}


def _folded(op: str) -> str:
    """Dialects spell one op in different ways: LeakyRelu, LeakyReLU and leaky_relu_."""
    return op.casefold().replace("_", "")


_BY_OP = {
    _folded(op): category
    for table in (_OPS, _TORCH_OPS, _TFLITE_OPS)
    for category, ops in table.items()
    for op in ops.split()
}


def category_of(node: Node) -> Category:
    if node.kind is Kind.OP:
        return _BY_OP.get(_folded(node.op), Category.OTHER)
    return Category.CONTROL if node.kind is Kind.FUNCTION else Category(node.kind.value)

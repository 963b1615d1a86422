"""The traits of TFLite's ops, and its vetoes on the shared passes."""

from __future__ import annotations

from passlens.core.dialects.tflite.quantisation import meaning
from passlens.core.dialects.tflite.state import is_state
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait, has
from passlens.core.graph import Node, Output
from passlens.core.rewrite import NodeView, ValueView, require

_TABLE: dict[str, OpDefinition | Trait] = {
    "Const": Trait.CONSTANT,
    "FILL": OpDefinition(Trait.FILL, fill=1),
    "CAST": Trait.CAST,
    "RESHAPE SQUEEZE": Trait.RESHAPE,
    "TRANSPOSE": OpDefinition(Trait.TRANSPOSE, order=Operand(1)),
    "SLICE": Trait.SLICE,
    "STRIDED_SLICE": OpDefinition(Trait.SLICE, steps=Operand(3)),
    "BROADCAST_TO": Trait.BROADCAST,
    "TILE": OpDefinition(Trait.TILE, repeats=Operand(1)),
    "PAD PADV2 MIRROR_PAD": OpDefinition(Trait.PAD, pads=(Operand(1),)),
    "CONCATENATION": OpDefinition(Trait.CONCAT, axis=Operand(attr="axis", default=(0,))),
    "SPLIT SPLIT_V": OpDefinition(Trait.SPLIT, parts=Operand(attr="num_splits")),
    "SPLIT": OpDefinition(data=1),
    "ADD": Trait.ADD,
    "SUB": Trait.SUBTRACT,
    "MUL": Trait.MULTIPLY,
    "DIV": Trait.DIVIDE,
    "POW": Trait.POWER,
    "ATAN2 RSQRT": Trait.SEES_SIGN,
    "DIV MUL NEG SQRT TANH": Trait.KEEPS_SIGN,
    "ADD MUL EQUAL NOT_EQUAL LOGICAL_AND LOGICAL_OR": Trait.COMMUTATIVE,
    """ABS ADD ATAN2 COS DIV ELU EXP GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC MAXIMUM MINIMUM MUL NEG
    POW PRELU RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RSQRT SIN SQRT SQUARE SQUARED_DIFFERENCE SUB
    TANH""": Trait.PURE | Trait.ELEMENTWISE,
    """ARG_MAX ARG_MIN CEIL EQUAL FLOOR FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL
    NOT_EQUAL RANGE ROUND SIGN TOPK_V2""": Trait.PURE | Trait.STEPPED,
    """BROADCAST_TO CAST CONCATENATION DEPTH_TO_SPACE EXPAND_DIMS FILL GATHER GATHER_ND MIRROR_PAD
    PACK PAD PADV2 RESHAPE REVERSE_V2 SELECT SELECT_V2 SLICE SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE
    STRIDED_SLICE TILE TRANSPOSE UNPACK""": Trait.PURE | Trait.MOVES,
    "DEQUANTIZE FAKE_QUANT QUANTIZE": Trait.PURE | Trait.QUANTISES,
    """ADD_N AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND BROADCAST_ARGS CONV_2D CONV_3D CUMSUM
    DEPTHWISE_CONV_2D EMBEDDING_LOOKUP FULLY_CONNECTED L2_NORMALIZATION L2_POOL_2D LOGICAL_AND
    LOGICAL_NOT LOGICAL_OR LOG_SOFTMAX MAX_POOL_2D MEAN ONE_HOT RANK REDUCE_ALL REDUCE_ANY
    REDUCE_MAX REDUCE_MIN REDUCE_PROD RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SCATTER_ND SHAPE
    SOFTMAX SPACE_TO_BATCH_ND SUM TRANSPOSE_CONV WHERE ZEROS_LIKE""": Trait.PURE,
}


def activation_of(node: Node) -> str:
    """The activation that is fused into an op, if one is."""
    found = node.attrs.get("fused_activation_function")
    return "" if found in (None, 0, "NONE") else str(found)


def _output(value: ValueView) -> Output:
    return value.producer.record.outputs[value.port]


def _is_quantised(node: NodeView) -> bool:
    return any(meaning(_output(value)) for value in (*node.inputs, *node.outputs) if value)


class TfliteOps(OpSet):
    shares_outputs = False

    def is_pure(self, node: NodeView) -> bool:
        reads_state = any(is_state(_output(value)) for value in node.inputs if value)
        return super().is_pure(node) and not reads_state

    def is_commutative(self, node: NodeView) -> bool:
        """A quantised op may round its two operands differently."""
        return super().is_commutative(node) and not _is_quantised(node)

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        activation = activation_of(node.record)
        require(not activation, f"it has a fused {activation}")
        require(not is_state(_output(source)), f'"{source.name}" is a variable, which changes')
        require(not source.fact.type_only().contradicts(node.output.fact), "it changes the type")
        require(
            meaning(_output(source)) == meaning(_output(node.output)),
            "its input and its result have different scales or zero points",
        )
        require(
            has(node, Trait.MOVES) or not _is_quantised(node),
            "it computes on quantised tensors, whose stored integers are not their values",
        )

    def check_sharing(self, node: NodeView, first: NodeView) -> None:
        pairs = zip((*node.inputs, *node.outputs), (*first.inputs, *first.outputs), strict=False)
        for ours, theirs in pairs:
            if ours and theirs:
                require(
                    meaning(_output(ours)) == meaning(_output(theirs)),
                    f'"{ours.name}" and "{theirs.name}" have different scales or zero points',
                )
        types = [[value.dtype for value in each.outputs] for each in (node, first)]
        require(str(types[0]) == str(types[1]), f"{first.name} gives another type")

    def check_fold(self, node: NodeView) -> None:
        require(not _is_quantised(node), "it computes on quantised tensors")
        is_output = any(value.is_output for value in node.outputs)
        require(not is_output, "its result is an output, and would lie in read-only memory")


OPS = TfliteOps(_TABLE)

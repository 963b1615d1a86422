"""What checks assume of TFLite's ops, in order to draw telling samples."""

from passlens.core.dialects.hints import Index, OpHints


def _ops(names: str) -> frozenset[str]:
    return frozenset(names.split())


HINTS = OpHints(
    transposes=_ops("TRANSPOSE"),
    reshapes=_ops("RESHAPE"),
    conversions=_ops("CAST"),
    bounds=_ops("MAXIMUM MINIMUM RELU6 RELU_0_TO_1 RELU_N1_TO_1"),
    read_sizes=_ops("RANK SHAPE"),
    keep_values=_ops("CAST EXPAND_DIMS RESHAPE SLICE SQUEEZE STRIDED_SLICE TILE TRANSPOSE"),
    gathers=_ops("GATHER"),
    arithmetic=_ops(
        """ABS ADD AVERAGE_POOL_2D BATCH_MATMUL CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEQUANTIZE
        FULLY_CONNECTED MAXIMUM MAX_POOL_2D MINIMUM MUL NEG QUANTIZE RELU SELECT SELECT_V2 SUB"""
    ),
    first_is_a_number=_ops("CUMSUM DIV FLOOR_DIV FLOOR_MOD GATHER MEAN PAD POW SUM"),
    comparisons=_ops("ARG_MAX ARG_MIN EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL"),
    steps=_ops("CEIL FAKE_QUANT FLOOR FLOOR_DIV FLOOR_MOD QUANTIZE ROUND SIGN"),
    index_at=lambda node, port: Index(1, 0) if (node.op, port) == ("EMBEDDING_LOOKUP", 0) else None,
)

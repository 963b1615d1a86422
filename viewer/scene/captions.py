"""The short texts that stand for constants and shapes."""

from passlens.core.errors import ModelError
from passlens.core.graph import Fact, Node, Tensor

_MAX_SPELLED_ELEMENTS = 6
_MAX_VALUE_CHARACTERS = 20
_MAX_SHAPE_CHARACTERS = 22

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
    "Where Select SelectV2": "if then else",
}
_PORT_NAMES = {op: names.split() for ops, names in _PORTS.items() for op in ops.split()}


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def shorten_name(name: str, length: int) -> str:
    """Like `shorten`, but it keeps the end, which is where scoped names differ."""
    return shorten(name[::-1], length)[::-1]


def constant_row(reader: Node, port: int, constant: Node) -> str:
    """How a constant reads inside its reader's box: its port, then its value or shape."""
    if port < 0:
        return f"after {shorten_name(constant.label, 16)}"
    names = _PORT_NAMES.get(reader.op, ())
    return f"{names[port] if port < len(names) else f'{port}:'} {constant_text(constant)}"


def constant_text(constant: Node) -> str:
    """A small constant's value, or else its shape."""
    data = constant.data
    if data is None:
        return "?"
    value = _spell(data)
    if value and len(value) <= _MAX_VALUE_CHARACTERS:
        return value
    # Bare, the size of a vector would read as a scalar's value.
    sizes = "×".join(map(str, data.shape))
    return sizes if len(data.shape) > 1 else f"⟨{sizes or 'scalar'}⟩"


def shape_text(fact: Fact) -> str:
    """An edge's label. Long symbols give way first, so that the numbers stay."""
    if fact.shape is None:
        return ""
    for length in (_MAX_SHAPE_CHARACTERS, 8, 6, 4):
        text = "×".join(
            str(size) if isinstance(size, int) else shorten(str(size), length)
            for size in fact.shape
        )
        if len(text) <= _MAX_SHAPE_CHARACTERS:
            break
    return text or "scalar"


def _spell(data: Tensor) -> str:
    if not data.readable or data.size > _MAX_SPELLED_ELEMENTS or len(data.shape) > 1:
        return ""
    try:
        items = data.array.reshape(-1).tolist()
    except ModelError:  # damaged data must not stop users looking at the model
        return ""
    text = ",".join(f"{item:.4g}" if isinstance(item, float) else str(item) for item in items)
    return f"[{text}]" if data.shape else text

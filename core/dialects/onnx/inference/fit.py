"""Whether a node's input, weights and attributes fit together, which onnx does not ask."""

from __future__ import annotations

from passlens.core.graph import Dim, Shape
from passlens.core.inference.call import Call, InferenceError
from passlens.core.wording import counted, noun_for

_WEIGHTS_AND_BIAS = {
    "Conv": (1, 2),
    "ConvInteger": (1, None),
    "ConvTranspose": (1, 2),
    "DeformConv": (1, 3),
    "QLinearConv": (3, 8),
    "com.microsoft.FusedConv": (1, 2),
}


def check_fit(call: Call) -> None:
    """Raises InferenceError."""
    op = call.node.full_op
    if op in _WEIGHTS_AND_BIAS:
        _convolution(call, *_WEIGHTS_AND_BIAS[op])
    elif op in ("BatchNormalization", "InstanceNormalization"):
        _normalization(call)
    elif op in ("LayerNormalization", "RMSNormalization"):
        _layer_normalization(call)
    elif op == "Gemm":
        _gemm(call)
    elif op in ("DepthToSpace", "SpaceToDepth"):
        _blocks(call)
    elif op == "Transpose":
        _transpose(call)


def _differ(a: Dim, b: Dim) -> bool:
    return isinstance(a, int) and isinstance(b, int) and a != b


def _convolution(call: Call, weights_port: int, bias_port: int | None) -> None:
    image, weights, attrs = call.input(0).shape, call.input(weights_port).shape, call.node.attrs
    group, transposed = attrs.get("group", 1), call.node.op == "ConvTranspose"
    if group < 1:
        raise InferenceError(f"group is {group}, but must be 1 or more")
    if weights is None:
        return
    if len(weights) < 3:
        raise InferenceError(f"the weights {weights} have no axis for the kernel")
    if image is not None and len(image) != len(weights):
        raise InferenceError(f"the input {image} and the weights {weights} differ in rank")
    kernel = attrs.get("kernel_shape") or weights[2:]
    if len(kernel) != len(weights) - 2 or any(map(_differ, kernel, weights[2:])):
        raise InferenceError(f"kernel_shape is {Shape(kernel)}, but the weights are {weights}")
    if isinstance(weights[0], int) and weights[0] % group:
        raise InferenceError(f"the weights {weights} cannot be split into {group} groups")
    taken, given = weights[1] * group, weights[0]
    if transposed:
        taken, given = given, taken
    described = f"the weights {weights}" + (f" in {group} groups" if group > 1 else "")
    if image is not None and _differ(image[1], taken):
        raise InferenceError(
            f"the input {image} has {_channels(image[1])}, but {described} are for {taken}"
        )
    bias = None if bias_port is None else call.input(bias_port).shape
    if bias is not None and (len(bias) != 1 or _differ(bias[0], given)):
        raise InferenceError(f"the bias is {bias}, but {described} give {_channels(given)}")


def _normalization(call: Call) -> None:
    image = call.input(0).shape
    if image is None or len(image) < 2:
        return
    for port in range(1, len(call.inputs)):
        if (shape := call.input(port).shape) and _differ(shape[0], image[1]):
            raise InferenceError(
                f"the input {image} has {_channels(image[1])}, but input {port} is {shape}"
            )


def _gemm(call: Call) -> None:
    a, b, bias = (call.input(port).shape for port in range(3))
    if a is None or b is None or (len(a), len(b)) != (2, 2):
        return
    rows, inner = a[::-1] if call.node.attrs.get("transA") else a
    other, columns = b[::-1] if call.node.attrs.get("transB") else b
    if _differ(inner, other):
        raise InferenceError(f"{a} and {b} cannot be multiplied: {inner} columns meet {other} rows")
    _require_broadcast("the bias", bias, Shape((rows, columns)))


def _layer_normalization(call: Call) -> None:
    if (shape := call.input(0).shape) is not None:
        _require_broadcast("the scale", call.input(1).shape, shape)
        _require_broadcast("the bias", call.input(2).shape, shape)


def _require_broadcast(what: str, shape: Shape | None, target: Shape) -> None:
    if shape is None:
        return
    pairs = zip(reversed(shape), reversed(target), strict=False)
    if len(shape) > len(target) or any(size != 1 and _differ(size, to) for size, to in pairs):
        raise InferenceError(f"{what} {shape} does not broadcast to {target}")


def _blocks(call: Call) -> None:
    image, block = call.input(0).shape, call.node.attrs.get("blocksize", 0)
    if image is None or block < 1:
        return
    split, parts = (image[1:2], block**2) if call.node.op == "DepthToSpace" else (image[2:], block)
    if any(isinstance(size, int) and size % parts for size in split):
        raise InferenceError(f"the input {image} cannot be split into blocks of {block} by {block}")


def _transpose(call: Call) -> None:
    shape, order = call.input(0).shape, call.node.attrs.get("perm")
    if shape is not None and order and len(order) != len(shape):
        raise InferenceError(
            f"perm lists {counted(len(order), 'axis', 'axes')}, but the input is {shape}"
        )


def _channels(size: object) -> str:
    return f"{size} {noun_for(size, 'channel')}"

"""Products, convolutions, pools and norms, as functions and as `nn` layers."""

from __future__ import annotations

from typing import Any

from passlens.core.dialects.torch.behaviour import FUNCTIONAL
from passlens.core.dialects.torch.inference.arguments import Arguments, NotKnownError, Rule
from passlens.core.dialects.torch.inference.arithmetic import broadcast_of, same
from passlens.core.dialects.torch.targets import LAYER
from passlens.core.graph import UNKNOWN, Dim, Fact, Shape
from passlens.core.graph.dims import floor_div
from passlens.core.inference.call import InferenceError


def _require_equal(a: Dim, b: Dim, left: Shape, right: Shape) -> None:
    if isinstance(a, int) and isinstance(b, int) and a != b:
        raise InferenceError(f"{left} cannot be multiplied by {right}")


def _linear(call: Arguments) -> Fact:
    x, weight = call.shape(), call.shape(1, "weight")
    if not x or len(weight) != 2:
        raise NotKnownError
    _require_equal(x[-1], weight[1], x, weight)
    return Fact.of(call.tensor().dtype, [*x[:-1], weight[0]])


def _product(call: Arguments) -> Fact:
    first = (1, "mat1") if call.node.op == "addmm" else (0, "self", "input")
    a, b = call.shape(*first), call.shape(first[0] + 1, "other", "mat2")
    if not a or not b:
        raise NotKnownError
    _require_equal(a[-1], b[-2:][0], a, b)
    batch = broadcast_of([Fact.of(None, a[:-2]), Fact.of(None, b[:-2])]) or ()
    dtype = None if "dtype" in call.node.version else call.tensor(*first).dtype
    return Fact.of(dtype, [*batch, *a[-2:-1], *(b[-1:] if len(b) > 1 else ())])


def _embedding(call: Arguments) -> Fact:
    table = 1 if call.node.domain in (FUNCTIONAL, LAYER) else 0
    indices = call.shape(1 - table, "indices", "input")
    weight = call.tensor(table, "weight")
    return Fact.of(weight.dtype, [*indices, *call.shape(table, "weight")[1:]])


def _attention(call: Arguments) -> Fact:
    query, key, value = (call.shape(at, n) for at, n in enumerate(("query", "key", "value")))
    if not query[:-2] == key[:-2] == value[:-2]:
        raise NotKnownError
    return Fact.of(call.tensor(0, "query").dtype, [*query[:-1], *value[-1:]])


def _each_axis(given: Any, count: int) -> list[int]:
    items = given if isinstance(given, list) else [given]
    if len(items) not in (1, count) or not all(type(item) is int for item in items):
        raise NotKnownError
    return items * (count // len(items))


def _slid(sizes: tuple[Dim, ...], *settings: Any) -> list[Dim]:
    """The settings are the kernel, stride, padding and dilation."""
    columns = zip(sizes, *(_each_axis(each, len(sizes)) for each in settings), strict=True)
    return [
        floor_div(size + 2 * pad - gap * (kernel - 1) - 1, stride) + 1
        for size, kernel, stride, pad, gap in columns
    ]


def _convolution(call: Arguments) -> Fact:
    x, weight = call.shape(), call.shape(1, "weight")
    count, general = len(weight) - 2, call.node.op == "convolution"
    if count < 1 or len(x) <= count or (general and call.get(6, "transposed")):
        raise NotKnownError
    stride, padding = call.get(3, "stride", default=1), call.get(4, "padding", default=0)
    settings = stride, 0 if padding == "valid" else padding, call.get(5, "dilation", default=1)
    sizes = x[-count:] if padding == "same" else _slid(x[-count:], list(weight[2:]), *settings)
    return Fact.of(call.tensor().dtype, [*x[: -count - 1], weight[0], *sizes])


def _pool(call: Arguments) -> Fact:
    x, op = call.shape(), call.node.op.lower()
    count, is_max = int(op[-2]), op.startswith("max")
    if len(x) <= count or call.get(6 if is_max else -1, "return_indices"):
        raise NotKnownError
    sizes: list[Dim] = [UNKNOWN] * count
    if op.startswith("adaptive"):
        sizes = [*_each_axis(call.get(1, "output_size"), count)]
    elif not call.get(4 + is_max, "ceil_mode"):
        kernel, gap = (
            call.get(1, "kernel_size"),
            call.get(4, "dilation", default=1) if is_max else 1,
        )
        padding = call.get(3, "padding", default=0)
        sizes = _slid(x[-count:], kernel, call.get(2, "stride") or kernel, padding, gap)
    return Fact.of(call.tensor().dtype, [*x[:-count], *sizes])


def _rms_norm(call: Arguments) -> Fact:
    weight, x = call.get(2, "weight"), same(call)
    is_mixed = isinstance(weight, Fact) and str(weight.dtype) != str(x.dtype)
    return Fact(shape=x.shape) if is_mixed else x


RULES: dict[str, Rule] = {
    "linear Linear": _linear,
    "matmul mm bmm addmm": _product,
    "embedding Embedding": _embedding,
    "scaled_dot_product_attention": _attention,
    "conv1d conv2d conv3d convolution Conv1d Conv2d Conv3d": _convolution,
    """max_pool1d max_pool2d avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d MaxPool2d
    AvgPool2d AdaptiveAvgPool2d""": _pool,
    "rms_norm RMSNorm": _rms_norm,
    """batch_norm layer_norm group_norm instance_norm BatchNorm1d BatchNorm2d BatchNorm3d LayerNorm
    GroupNorm Identity Dropout ReLU ReLU6 LeakyReLU GELU SiLU Hardswish Softmax""": same,
}

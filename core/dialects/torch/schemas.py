"""The arguments of the common ATen ops, so that nodes can be made without torch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from passlens.core.dialects.torch.arguments import slots
from passlens.core.graph import Graph, Kind, Node

# T is a tensor, i an integer, f a float, n any number, b a bool and s text. * makes a list of them,
# ? allows None, and = marks an argument that has a default. > gives the number of results.
_ATEN = {
    """abs neg relu relu_ relu6 silu mish hardswish hardsigmoid floor ceil
    round sign sqrt rsqrt exp log log1p sin cos tanh sigmoid erf
    reciprocal logical_not bitwise_not alias detach squeeze t""": "self:T",
    "gelu": "self:T approximate:s=",
    "elu": "self:T alpha:n= scale:n= input_scale:n=",
    "leaky_relu": "self:T negative_slope:n=",
    "hardtanh": "self:T min_val:n= max_val:n=",
    "softplus": "self:T beta:n= threshold:n=",
    "add.Tensor add_.Tensor sub.Tensor": "self:T other:T alpha:n=",
    """mul.Tensor mul_.Tensor div.Tensor maximum minimum eq.Tensor ne.Tensor
    lt.Tensor le.Tensor gt.Tensor ge.Tensor logical_and logical_or
    matmul type_as""": "self:T other:T",
    "div.Tensor_mode": "self:T other:T rounding_mode:s?",
    "rsub.Scalar": "self:T other:n alpha:n=",
    "pow.Tensor_Tensor": "self:T exponent:T",
    "pow.Tensor_Scalar": "self:T exponent:n",
    "pow.Scalar": "self:n exponent:T",
    "eq.Scalar ne.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar": "self:T other:n",
    "where.self": "condition:T self:T other:T",
    "masked_fill.Scalar": "self:T mask:T value:n",
    "clamp": "self:T min:n?= max:n?=",
    "clamp_min": "self:T min:n",
    "clamp_max": "self:T max:n",
    "sum mean": "self:T dtype:dtype?=",
    "sum.dim_IntList mean.dim": "self:T dim:i*? keepdim:b= dtype:dtype?=",
    "amax amin": "self:T dim:i*= keepdim:b=",
    "argmax": "self:T dim:i?= keepdim:b=",
    "cumsum softmax.int log_softmax.int": "self:T dim:i dtype:dtype?=",
    "topk": "self:T k:i dim:i= largest:b= sorted:b= >2",
    "_softmax": "self:T dim:i half_to_float:b",
    "linear": "input:T weight:T bias:T?=",
    "mm bmm": "self:T mat2:T",
    "addmm": "self:T mat1:T mat2:T beta:n= alpha:n=",
    "conv1d conv2d conv3d": """input:T weight:T bias:T?= stride:i*= padding:i*= dilation:i*=
    groups:i=""",
    "convolution": """input:T weight:T bias:T? stride:i* padding:i* dilation:i*
    transposed:b output_padding:i* groups:i""",
    "embedding": """weight:T indices:T padding_idx:i= scale_grad_by_freq:b= sparse:b=""",
    "scaled_dot_product_attention": """query:T key:T value:T attn_mask:T?= dropout_p:f= is_causal:b=
    scale:f?= enable_gqa:b=""",
    "batch_norm": """input:T weight:T? bias:T? running_mean:T? running_var:T? training:b
    momentum:f eps:f cudnn_enabled:b""",
    "layer_norm": """input:T normalized_shape:i* weight:T?= bias:T?= eps:f=
    cudnn_enable:b=""",
    "native_layer_norm": "input:T normalized_shape:i* weight:T? bias:T? eps:f >3",
    "group_norm": """input:T num_groups:i weight:T?= bias:T?= eps:f= cudnn_enabled:b=""",
    "rms_norm": "input:T normalized_shape:i* weight:T?= eps:f?=",
    "dropout": "input:T p:f train:b",
    "max_pool2d": """self:T kernel_size:i* stride:i*= padding:i*= dilation:i*=
    ceil_mode:b=""",
    "avg_pool2d": """self:T kernel_size:i* stride:i*= padding:i*= ceil_mode:b=
    count_include_pad:b= divisor_override:i?=""",
    "adaptive_avg_pool2d": "self:T output_size:i*",
    "cat stack": "tensors:T* dim:i=",
    "clone": "self:T memory_format:format?=",
    "contiguous": "self:T memory_format:format=",
    "copy_": "self:T src:T non_blocking:b=",
    "to.dtype": """self:T dtype:dtype non_blocking:b= copy:b= memory_format:format?=""",
    "_to_copy": """self:T dtype:dtype?= layout:layout?= device:device?= pin_memory:b?=
    non_blocking:b= memory_format:format?=""",
    "view": "self:T size:i*",
    "reshape": "self:T shape:i*",
    "flatten.using_ints": "self:T start_dim:i= end_dim:i=",
    "unflatten.int": "self:T dim:i sizes:i*",
    "squeeze.dim unsqueeze sym_size.int": "self:T dim:i",
    "squeeze.dims": "self:T dim:i*",
    "permute flip": "self:T dims:i*",
    "transpose.int": "self:T dim0:i dim1:i",
    "expand": "self:T size:i* implicit:b=",
    "repeat": "self:T repeats:i*",
    "slice.Tensor": "self:T dim:i= start:i?= end:i?= step:i=",
    "select.int": "self:T dim:i index:i",
    "split.Tensor": "self:T split_size:i dim:i= >*",
    "split_with_sizes": "self:T split_sizes:i* dim:i= >*",
    "chunk": "self:T chunks:i dim:i= >*",
    "pad": "self:T pad:i* mode:s= value:f?=",
    "constant_pad_nd": "self:T pad:i* value:n=",
    "tril triu": "self:T diagonal:i=",
    "gather": "self:T dim:i index:T sparse_grad:b=",
    "index_select": "self:T dim:i index:T",
    "index.Tensor": "self:T indices:T*",
    "zeros_like ones_like": """self:T dtype:dtype?= layout:layout?= device:device?= pin_memory:b?=
    memory_format:format?=""",
    "full_like": """self:T fill_value:n dtype:dtype?= layout:layout?= device:device?=
    pin_memory:b?= memory_format:format?=""",
}
_TYPE_OF = {bool: "b", int: "i", float: "f", str: "s"}


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str  # as in the table; empty if it may be anything
    is_list: bool = False
    nullable: bool = False
    has_default: bool = False


@dataclass(frozen=True, slots=True)
class Schema:
    overload: str
    parameters: tuple[Parameter, ...]
    results: int | None = 1  # None for a list of any length


def _parsed() -> dict[str, list[Schema]]:
    found = defaultdict(list)
    for ops, text in _ATEN.items():
        words, _, results = text.partition(">")
        parameters = tuple(
            Parameter(name, kind.rstrip("*?="), "*" in kind, "?" in kind, "=" in kind)
            for name, kind in (word.split(":") for word in words.split())
        )
        for op, _, overload in (each.partition(".") for each in ops.split()):
            count = None if results == "*" else int(results or 1)
            found[f"aten.{op}"].append(Schema(overload or "default", parameters, count))
    return dict(found)


SCHEMAS = _parsed()


def schemas_of(graph: Graph, op: str) -> Iterator[Schema]:
    """Those in the table, and then those that the model's own nodes of other overloads show."""
    listed = SCHEMAS.get(op, [])
    yield from listed
    overloads = {schema.overload for schema in listed}
    for node in graph.in_order(graph.with_op(op)):
        if node.kind is Kind.OP and node.version not in overloads:
            yield schema_shown_by(node)


def schema_shown_by(node: Node) -> Schema:
    """A node does not show which of its arguments have defaults, so all count as needed."""
    parameters = tuple(_parameter_shown_by(name, value) for name, value in node.attrs.items())
    return Schema(node.version, parameters, len(node.outputs))


def _parameter_shown_by(name: str, value: Any) -> Parameter:
    if any(slot.type == "tensor" for slot in slots(value)):
        return Parameter(name, "T", isinstance(value, tuple))
    kind = _TYPE_OF.get(type(value), "")
    return Parameter(name, "n" if kind == "i" else kind, nullable=value is None)

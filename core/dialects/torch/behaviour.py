"""What a call does besides giving its result: what it writes, and whose memory it may return.

An op is known by its bare name, which ATen, `torch`, `Tensor` and `operator` mostly share.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from passlens.core.dialects.torch.arguments import slots
from passlens.core.dialects.torch.targets import HIGHER_ORDER, LAYER, METHOD
from passlens.core.graph import Kind, Node


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTIONAL = "torch.nn.functional"
SPELLINGS = ("aten", "torch", METHOD, "operator", FUNCTIONAL)
"""The domains in which a name means the same."""

UNARY = names(
    """abs neg relu relu6 gelu silu mish elu selu celu leaky_relu hardtanh hardswish hardsigmoid
    softplus floor ceil round trunc sign bitwise_not invert"""
)
"""The result has the type and the shape of the input."""
REAL = names(
    "sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan tanh sigmoid erf reciprocal"
)
"""The same, but integers become floats."""
ARITHMETIC = names(
    """add sub rsub mul div truediv true_divide pow maximum minimum remainder fmod mod floordiv
    floor_divide bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__ and_ or_ xor"""
)
COMPARISONS = names("eq ne lt le gt ge logical_and logical_or logical_xor")
REDUCTIONS = names("sum mean amax amin")
SIZES = names("sym_size sym_numel size numel dim sym_int sym_float sym_max sym_min sym_not sym_ite")
FRESH = (UNARY | REAL | ARITHMETIC | COMPARISONS | REDUCTIONS | SIZES) | names(
    """linear matmul mm bmm addmm baddbmm conv1d conv2d conv3d convolution conv_transpose1d
    conv_transpose2d conv_transpose3d embedding scaled_dot_product_attention batch_norm layer_norm
    group_norm instance_norm rms_norm native_layer_norm native_group_norm softmax log_softmax
    _native_batch_norm_legit_no_training _softmax _log_softmax max_pool1d max_pool2d max_pool3d
    max_pool2d_with_indices avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d prelu glu
    adaptive_avg_pool2d _adaptive_avg_pool2d upsample_nearest2d upsample_bilinear2d interpolate
    cat concat stack clone _to_copy repeat tile pad constant_pad_nd flip roll tril triu where
    masked_fill clamp clamp_min clamp_max gather index_select scatter scatter_add index_put
    slice_scatter select_scatter cumsum prod var std var_mean max min argmax argmin any all topk
    sort logical_not isnan isinf nonzero one_hot arange full zeros ones full_like zeros_like
    ones_like new_zeros new_ones new_full scalar_tensor lift_fresh_copy item normalize"""
)
"""They give new memory, and the same values for the same arguments."""
DROPOUTS = names(
    "dropout dropout1d dropout2d dropout3d feature_dropout alpha_dropout feature_alpha_dropout"
)
VIEWS = DROPOUTS | names(
    """view view_as reshape reshape_as _unsafe_view flatten unflatten squeeze unsqueeze permute
    transpose t expand expand_as broadcast_to slice select narrow split split_with_sizes chunk
    unbind alias detach contiguous to type_as float half double bfloat16 long int bool cpu
    as_strided diagonal unfold movedim getitem getattr lift_fresh"""
)
"""They may return the memory of their first argument, and of no other."""
SEES_STRIDES = names(
    """view view_as _unsafe_view view_as_complex as_strided as_strided_ as_strided_copy
    as_strided_scatter stride sym_stride storage_offset sym_storage_offset is_contiguous"""
)
"""They fail, or give something else, if the same values lie otherwise in memory."""
RANDOM = names(
    """rand randn randint randperm rand_like randn_like randint_like bernoulli multinomial normal
    poisson binomial uniform exponential geometric cauchy log_normal random gumbel_softmax rrelu
    native_dropout rrelu_with_noise rrelu_with_noise_functional normal_functional lstm gru rnn_tanh
    rnn_relu fractional_max_pool2d fractional_max_pool3d multi_head_attention_forward"""
)
ASSERTS = names(
    """_assert _assert_async _assert_scalar _assert_tensor_metadata _check _print
    sym_constrain_range sym_constrain_range_for_size"""
)
_ASSIGNMENTS = names(
    """iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift imatmul setitem
    delitem setattr"""
)
_KEEP_STATISTICS = names(
    """batch_norm instance_norm native_batch_norm _native_batch_norm_legit cudnn_batch_norm
    miopen_batch_norm _batch_norm_impl_index"""
)
_WRITE_UNSAID = names(
    """rrelu_with_noise fused_moving_avg_obs_fake_quant batch_norm_update_stats backward
    batch_norm_gather_stats batch_norm_gather_stats_with_counts record_stream retain_grad
    rrelu_with_noise_ set_data set_grad_enabled manual_seed seed save print register_hook"""
)
_TORCHS_OWN = names(
    """aten prims quantized_decomposed torch Tensor operator math builtins nn torch.nn.functional
    torch.linalg torch.fft torch.special"""
)
_FRESH_LAYERS = (
    *("Linear", "Conv", "BatchNorm", "LayerNorm", "GroupNorm", "InstanceNorm", "RMSNorm"),
    *("Embedding", "MaxPool", "AvgPool", "Adaptive", "Softmax", "LogSoftmax", "PReLU"),
    *("ReLU", "LeakyReLU", "GELU", "SiLU", "ELU", "Mish", "Hard", "Sigmoid", "Tanh"),
)


@dataclass(frozen=True, slots=True)
class Behaviour:
    """`writes` and `aliases` are ports. An `ordered` call asserts, prints or draws random numbers.

    Of a call that is not `known`, the worst is assumed.
    """

    writes: frozenset[int] = frozenset()
    aliases: frozenset[int] = frozenset()
    ordered: bool = False
    known: bool = True
    pure: bool = False


_INERT, _PURE = Behaviour(), Behaviour(pure=True)


def argument(node: Node, position: int, *called: str, default: Any = None) -> Any:
    """An argument, whether it was given by one of these names or by position."""
    for name in (*called, f"arg{position}"):
        if name in node.attrs:
            return node.attrs[name]
    return default


def ports(attributes: Iterable[Any]) -> frozenset[int]:
    """The ports by which these arguments get tensors."""
    return frozenset(s.port for each in attributes for s in slots(each) if s.type == "tensor")


def behaviour(node: Node) -> Behaviour:
    """It leaves out what the node's bodies do."""
    if node.kind is not Kind.OP:
        return _INERT
    op, attrs = node.op, node.attrs
    if node.domain == HIGHER_ORDER and node.isolated:
        return Behaviour(aliases=ports(attrs.values()))
    if op in ASSERTS and node.domain in _TORCHS_OWN:
        return Behaviour(ordered=True)
    if node.domain not in _TORCHS_OWN or _is_obscure(node):
        every = ports(attrs.values())
        return Behaviour(every, every, ordered=True, known=False)
    random = is_random(node)
    if written := _written(node):
        return Behaviour(written, written, random)
    if statistics := _updated(node):
        return Behaviour(statistics, ordered=random)
    if op in VIEWS or node.full_op in ("nn.Identity", "nn.Flatten") or "Dropout" in op:
        return Behaviour(aliases=_first(node), ordered=random)
    if _is_fresh(node) or op in RANDOM:
        return Behaviour(ordered=True) if random else _PURE
    return Behaviour(aliases=ports(attrs.values()), ordered=random)


def is_random(node: Node) -> bool:
    if node.domain == LAYER:
        draws = "Dropout" in node.op or node.op == "RReLU" or node.attrs.get("dropout")
        return bool(draws) and node.attrs.get("training") is not False
    if node.op.removesuffix("_") in DROPOUTS:
        return argument(node, 2, "train", "training") is not False
    if node.op == "scaled_dot_product_attention":
        return bool(argument(node, 4, "dropout_p"))
    return node.op.removesuffix("_") in RANDOM


def _is_fresh(node: Node) -> bool:
    if node.domain == LAYER:
        return node.op.startswith(_FRESH_LAYERS)
    if node.domain == "operator" and node.op in ("add", "mul"):
        # They also join and repeat tuples, whose items they hand on.
        return not any(isinstance(v, tuple) or str(v)[:1] == "(" for v in node.attrs.values())
    return node.op in FRESH or node.domain == "math" or node.full_op == "aten.index"


def _is_obscure(node: Node) -> bool:
    """torch's private ops do not keep to its rule for names."""
    private = node.op.startswith("_") and not node.op.startswith("__")
    listed = node.op in FRESH or node.op in VIEWS or node.op in _KEEP_STATISTICS
    return node.op in _WRITE_UNSAID or (private and not listed)


def _first(node: Node) -> frozenset[int]:
    first = argument(node, 0, "self", "input")
    return ports(node.attrs.values() if first is None else [first])


def _written(node: Node) -> frozenset[int]:
    op, attrs = node.op, node.attrs
    if (
        "out" in node.version.split("_")
        or node.version.endswith(_RESULTS_GIVEN)
        or node.version in ("a", "L")
    ):
        return ports(attrs.values())
    if attrs.get("out") is not None:
        return ports([attrs["out"]])
    if op.startswith("__"):
        in_place = op.strip("_") in _ASSIGNMENTS
    else:
        in_place = op in _ASSIGNMENTS or (op.endswith("_") and op not in ARITHMETIC)
    if node.domain == FUNCTIONAL and (op in UNARY or op in ("threshold", "rrelu", *DROPOUTS)):
        flags = range(3 if op in DROPOUTS else 1, 5)  # where `inplace` may be, if it has no name
        in_place = any(attrs.get(f"arg{at}") is True for at in flags)
    return _first(node) if in_place or attrs.get("inplace") else frozenset()


_RESULTS_GIVEN = (
    *("dim_max", "dim_min", "values", "values_stable", "grad_input", "output", "output_process"),
    *("U", "Q", "eigvals", "X", "inverse"),
)
"""Overloads that write their results into arguments, under other names than `out`."""


def _updated(node: Node) -> frozenset[int]:
    """The weights that a layer changes as it runs."""
    attrs = node.attrs
    if node.op.lower().startswith("embedding"):
        at = 3 if node.domain == FUNCTIONAL else -1
        if argument(node, at, "max_norm") is not None:
            return ports([argument(node, 1, "weight")])
    elif node.op in _KEEP_STATISTICS or (node.domain == LAYER and "running_mean" in attrs):
        trains = argument(node, 5, "training", "use_input_stats") is not False
        kept = ("running_mean", "running_var", "num_batches_tracked")
        return ports(attrs.get(name) for name in (*kept, "arg1", "arg2", "arg3", "arg4") if trains)
    return frozenset()

"""Finds what a node calls, if it does nothing but compute. Its name may be hostile."""

from __future__ import annotations

import inspect
import math
import operator
import re
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import torch


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NUMBERS = "Tensor|int|SymInt|float|SymFloat|bool|SymBool|complex|number"
_VALUE = re.compile(rf"((List|Optional)\[)*({_NUMBERS})\]*")
_SETTING = re.compile(r"(Optional\[)?(Device|Generator)\]?")
_TEXT = re.compile(r"(Optional\[)?str\]?")
_MODES = _names(
    """approximate rounding_mode mode reduce equation padding pad_mode padding_side p ord UPLO norm
    indexing side interpolation driver assert_msg"""
)
"""The arguments that may be text. Any other text may be a path or a name to look up."""
_UNGUARDED = re.compile(
    "file|unsafe|sparse|nested|mkldnn|cudnn|miopen|fbgemm|quantized_|backward|^set_|^resize|_pin|pin_"
)
"""Some of these trust their arguments enough to read or write outside a tensor."""
_PRIVATE = _names(
    """_to_copy _softmax _safe_softmax _log_softmax _unsafe_view _adaptive_avg_pool2d
    _adaptive_avg_pool3d _native_batch_norm_legit _native_batch_norm_legit_no_training
    _native_batch_norm_legit_functional _local_scalar_dense _scaled_dot_product_attention_math
    _scaled_dot_product_flash_attention_for_cpu _fft_r2c _fft_c2r _fft_c2c _cdist_forward _conj
    _upsample_bilinear2d_aa _upsample_bicubic2d_aa _upsample_nearest_exact2d _weight_norm _int_mm
    _prelu_kernel _convolution _fused_rms_norm _assert_async _assert_scalar _assert_tensor_metadata
    sym_constrain_range sym_constrain_range_for_size convolution_backward threshold_backward
    gelu_backward silu_backward _softmax_backward_data"""
)
_SPACES = {
    "torch": torch,
    "Tensor": torch.Tensor,
    "torch.nn.functional": torch.nn.functional,
    "torch.linalg": torch.linalg,
    "torch.fft": torch.fft,
    "torch.special": torch.special,
    "operator": operator,
    "math": math,
}
_WITHOUT_SCHEMA = {
    "torch": "sym_int sym_float sym_max sym_min sym_not sym_ite sym_sum sym_sqrt _assert",
    "Tensor": "float double half bfloat16 long int short bool byte char size dim numel",
    "torch.nn.functional": """interpolate normalize softmin softsign tanhshrink logsigmoid dropout1d
        dropout2d dropout3d fold grid_sample affine_grid local_response_norm gumbel_softmax
        lp_pool1d lp_pool2d cross_entropy multi_head_attention_forward""",
    "operator": """add sub mul truediv floordiv mod pow neg pos abs matmul and_ or_ xor invert not_
        lshift rshift eq ne lt le gt ge getitem setitem iadd isub imul itruediv ifloordiv imod ipow
        iand ior ixor""",
    "math": "ceil floor trunc sqrt exp log log2 log10 pow sin cos tan tanh asin acos atan erf prod",
}
_PROPERTIES = ("shape", "ndim", "dtype", "device", "T", "mT", "real", "imag", "data")
_LAYER_FAMILIES = _names(
    """activation batchnorm conv dropout flatten fold instancenorm linear normalization padding
    pixelshuffle pooling rnn sparse upsampling channelshuffle distance"""
)


def resolve(domain: str, op: str, overload: str) -> Callable[..., Any]:
    """Raises NotImplementedError for all that is not allowed."""
    found = _resolve(domain, op, overload) if re.fullmatch(r"\w+", op + overload) else None
    if not callable(found) and ("inductor" in domain or op.startswith("inductor_")):
        raise NotImplementedError(f"only Inductor can run {domain}.{op}")
    if not callable(found):
        raise NotImplementedError(f"{domain}.{op} is not among the torch ops that checks may run")
    return found


@cache
def _resolve(domain: str, op: str, overload: str) -> Callable[..., Any] | None:
    if domain == "quantized_decomposed":
        import_module("torch.ao.quantization.fx._decomposed")  # it defines them
    if domain in ("aten", "prims", "quantized_decomposed"):
        safe = _safe_overloads(domain, op)
        return safe.get(overload) if overload or not safe else partial(_first_that_fits, safe)
    if domain == "nn":
        layer = getattr(torch.nn, op, None)
        family = getattr(layer, "__module__", "").removeprefix("torch.nn.modules.")
        standard = isinstance(layer, type) and family in _LAYER_FAMILIES and "Lazy" not in op
        return partial(_call_layer, layer) if standard else None
    if (domain, op) == ("builtins", "getattr"):
        return _property
    if (domain, op) in (("Tensor", "cuda"), ("Tensor", "cpu")):
        return lambda tensor, *_, **__: tensor
    if domain not in _SPACES:
        return None
    listed = op in _WITHOUT_SCHEMA.get(domain, "").split()
    prefix = {"torch.linalg": "linalg_", "torch.fft": "fft_", "torch.special": "special_"}
    twin = domain not in ("operator", "math") and _safe_overloads(
        "aten", prefix.get(domain, "") + op
    )
    return getattr(_SPACES[domain], op, None) if listed or twin else None


def _safe_overloads(domain: str, op: str) -> dict[str, Any]:
    private = op.startswith("_") and not re.fullmatch(r"__i?(and|or|xor|[lr]shift)__", op)
    if op not in _PRIVATE and (private or _UNGUARDED.search(op)):
        return {}
    packet = getattr(getattr(torch.ops, domain), op, None)
    overloads = {name: getattr(packet, name) for name in getattr(packet, "overloads", list)()}
    return {name: each for name, each in overloads.items() if _only_computes(op, each._schema)}


def _only_computes(op: str, schema: Any) -> bool:
    def is_plain(argument: Any) -> bool:
        kind = str(argument.type)
        text = _TEXT.fullmatch(kind) and argument.name in _MODES
        return bool(text or _VALUE.fullmatch(kind) or _SETTING.fullmatch(kind))

    results = [str(each.type) for each in schema.returns]
    if not all(map(is_plain, schema.arguments)) or not all(map(_VALUE.fullmatch, results)):
        return False
    kinds = (*results, *(str(each.type) for each in schema.arguments))
    return op in _PRIVATE or (bool(results) and any("Tensor" in kind for kind in kinds))


def _first_that_fits(overloads: dict[str, Any], /, *args: Any, **kwargs: Any) -> Any:
    """torch's own choice among a name's overloads could fall on one that is not allowed."""
    errors = []
    for overload in overloads.values():
        try:
            return overload(*args, **kwargs)
        except RuntimeError as error:
            if "Declaration: " not in str(error) and "Schema: " not in str(error):
                raise
            errors.append(error)
    raise errors[0]


def _property(tensor: Any, name: str, *_: Any) -> Any:
    if name not in _PROPERTIES:
        raise NotImplementedError(f"checks do not read the attribute {name}")
    return getattr(tensor, name)


def _call_layer(kind: Any, /, *args: Any, **given: Any) -> Any:
    training = given.pop("training", False)
    maker = torch.nn.RNNBase if issubclass(kind, torch.nn.RNNBase) else kind
    taken = inspect.signature(maker.__init__).parameters.keys() - {"self", "mode", "device"}
    taken |= {"mode"} if maker is kind else set()
    tensors = {name: v for name, v in given.items() if isinstance(v, torch.Tensor)}
    settings = {name: v for name, v in given.items() if name in taken and name not in tensors}
    if "bias" in taken:
        settings["bias"] = any("bias" in name for name in tensors)
    with torch.device("meta"):
        layer = kind(**settings).train(training)
    own = layer.state_dict().keys()
    if missing := sorted(own - tensors.keys()):
        raise NotImplementedError(f"the {missing[0]} of this {kind.__name__} is not known")
    calling = inspect.signature(layer.forward).parameters
    kwargs = {name: v for name, v in given.items() if name in calling and name not in own}
    return torch.func.functional_call(layer, {name: tensors[name] for name in own}, args, kwargs)

"""What each opset changed about an operator, beyond adding types and optional features."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import onnx

from passlens.core.dialects.onnx.passes.on_request.revision import Revision
from passlens.core.rewrite import known, refuse, require

Adapter: TypeAlias = Callable[[Revision], None]

REVIEWED_OPSET = 29
"""What a later opset changes is not known here."""

_FNUZ = (onnx.TensorProto.FLOAT8E4M3FNUZ, onnx.TensorProto.FLOAT8E5M2FNUZ)
_FLOAT_MAX = float(np.finfo(np.float32).max)


def _to_inputs(*names: str) -> Adapter:
    """Integer attributes that became inputs 1, 2 and so on. An empty list meant "not given"."""

    def adapt(r: Revision) -> None:
        for port, name in enumerate(names, 1):
            if (value := r.pop(name, [])) != []:
                r.set_input(port, r.constant(np.atleast_1d(value)))

    return adapt


def _drop(name: str, r: Revision) -> None:
    r.pop(name)


def _rename(op: str, r: Revision) -> None:
    r.node.op_type = op


def _no_equal(why: str, r: Revision) -> None:
    refuse(why)


def _align(r: Revision, axis: int) -> None:
    """Give input 1 the trailing ones that make it broadcast from this axis on."""
    wide, narrow = (known(r.fact(r.input(p)).rank, "an input's rank is unknown") for p in (0, 1))
    if narrow and (ones := wide - narrow - axis % max(wide, 1)) > 0:
        r.set_input(1, r.add("Reshape", r.input(1), r.constant([0] * narrow + [1] * ones)))


def _broadcast(r: Revision) -> None:
    broadcasts, axis = r.pop("broadcast"), r.pop("axis")
    if broadcasts and axis is not None:
        _align(r, axis)


def _prelu(r: Revision) -> None:
    if known(r.fact(r.input(1)).rank, "its slope's rank is unknown") == 1:
        _align(r, 1)


def _test_mode(r: Revision) -> None:
    require(r.pop("is_test"), "it is in training mode, which opset 7 cannot ask for")


def _spatial(r: Revision) -> None:
    per_channel = r.pop("spatial", 1) or r.fact(r.input(1)).rank == 1
    require(per_channel, "it has statistics for each position, which opset 9 dropped")


def _batch_norm(r: Revision) -> None:
    require(not any(r.node.output[1:]), "it gives training statistics, which opset 14 redefined")
    del r.node.output[1:]


def _dropout_mask(r: Revision) -> None:
    require(not any(map(r.is_read, r.node.output[1:])), "its mask is read, and was redefined")
    del r.node.output[1:]


def _dropout(r: Revision) -> None:
    _dropout_mask(r)
    if (ratio := r.pop("ratio")) is not None:
        r.set_input(1, r.constant(ratio, np.float32))


def _cast(r: Revision) -> None:
    r.set(to=onnx.TensorProto.DataType.Value(r.get("to").decode().upper()))


def _defaults(r: Revision, **old: float) -> None:
    """State what used to go without saying."""
    given = {attribute.name for attribute in r.node.attribute}
    r.set(**{name: value for name, value in old.items() if name not in given})


def _saturation(r: Revision) -> None:
    """Infinity used to become NaN in the float8 types that end in fnuz, and now saturates."""
    if r.node.op_type == "CastLike":
        target = r.fact(r.input(1)).dtype
        to = 0 if target is None else onnx.helper.np_dtype_to_tensor_dtype(target)
    else:
        to = {attribute.name: attribute.i for attribute in r.node.attribute}.get("to", 0)
    if to not in _FNUZ or not r.get("saturate", 1):
        return
    x = r.input(0)
    dtype = known(r.fact(x).dtype, "its input's type is not known, and may hold infinity")
    if dtype.kind not in "biu":
        wide = x if dtype.kind == "f" and dtype.itemsize > 1 else r.add("Cast", x, to=1)
        r.set_input(0, r.add("Add", wide, r.add("Sub", wide, wide)))


def _clip(r: Revision) -> None:
    dtype = r.fact(r.input(0)).dtype
    narrow = dtype is not None and dtype.itemsize <= 4  # a double's default bounds became wider
    for port, name, default in ((1, "min", -_FLOAT_MAX), (2, "max", _FLOAT_MAX)):
        if (bound := r.pop(name, None if narrow else default)) is not None:
            r.set_input(port, r.like_input(bound))


def _pad(r: Revision) -> None:
    r.set_input(1, r.constant(r.pop("pads")))
    value = r.pop("value", 0.0)
    if (value or np.signbit(value)) and r.get("mode", b"constant") == b"constant":
        r.set_input(2, r.like_input(value))


def _softmax(r: Revision) -> None:
    """It used to work on all the axes from `axis` on, as one."""
    x, axis = r.input(0), r.get("axis", 1)
    shape = r.fact(x).shape
    if axis == -1 or (shape is not None and axis == len(shape) - 1):
        return
    if shape and all(size == 1 for size in shape[axis:][1:]):
        r.set(axis=axis)
        return
    r.set_input(0, r.add("Flatten", x, axis=axis))
    r.set(axis=-1)
    r.append("Reshape", r.add("Shape", x), allowzero=1 if r.target >= 14 else None)


def _split(r: Revision) -> None:
    if not r.input(1):
        r.set(num_outputs=len(r.node.output))


def _upsample_scales(r: Revision) -> None:
    r.set_input(1, r.constant(r.pop("scales"), np.float32))


def _asymmetric(r: Revision, *, only_grows: bool) -> None:
    """The nearest pixel used to be rounded down on axes that grow, and up on those that shrink."""
    scales, roi = r.input(1), "" if r.target >= 13 else r.constant([], np.float32)
    r.set(coordinate_transformation_mode="asymmetric")
    if r.get("mode", b"nearest") == b"nearest":
        values = None if only_grows else r.fact(scales).const
        if only_grows or (values is not None and (values >= 1).all()):
            r.set(nearest_mode="floor")
        elif values is not None and (values <= 1).all():
            r.set(nearest_mode="ceil")
        else:
            one = r.constant(1, np.float32)
            shrunk = r.add(
                "Resize",
                *(r.input(0), roi, r.add("Min", scales, one)),
                coordinate_transformation_mode="asymmetric",
                nearest_mode="ceil",
            )
            r.set_input(0, shrunk)
            r.set(nearest_mode="floor")
            scales = r.add("Max", scales, one)
    r.set_input(1, roi)
    r.set_input(2, scales)


def _resize(r: Revision) -> None:
    require(
        r.get("coordinate_transformation_mode") != b"tf_half_pixel_for_nn",
        "opset 13 dropped the mode tf_half_pixel_for_nn",
    )
    if r.input(3):
        r.set_input(2, "")


def _grid_sample(r: Revision) -> None:
    if (mode := r.get("mode")) in (b"bilinear", b"bicubic"):
        r.set(mode=mode.removeprefix(b"bi"))


def _dft(r: Revision) -> None:
    r.set_input(2, r.constant(r.pop("axis", 1)))


def _group_norm(r: Revision) -> None:
    """Scale and bias had a number for each group, and now have one for each channel."""
    channels = r.add("Shape", r.input(0), start=1, end=2)
    repeats = r.add("Div", channels, r.constant([r.get("num_groups")]))
    for port in (1, 2):
        table = r.add("Expand", r.add("Reshape", r.input(port), r.constant([-1, 1])), repeats)
        r.set_input(port, r.add("Reshape", table, r.constant([-1])))
    if r.fact(r.input(0)).dtype == np.float64:
        r.set(stash_type=onnx.TensorProto.DOUBLE)


_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less")
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare")
_TOO_OLD = partial(_no_equal, "its first version is too loosely specified")

ADAPTERS: dict[str, dict[int, Adapter]] = {
    **{op: {7: _broadcast} for op in _BROADCASTING},
    **{f"Reduce{kind}": {18: _to_inputs("axes")} for kind in _REDUCTIONS},
    **{op: {13: _to_inputs("axes")} for op in ("ReduceSum", "Squeeze", "Unsqueeze")},
    **{op: {13: _softmax} for op in ("Softmax", "LogSoftmax", "Hardmax")},
    **{op: {7: partial(_drop, "output_sequence")} for op in ("GRU", "LSTM", "RNN")},
    **{op: {2: _TOO_OLD} for op in ("LpPool", "GlobalLpPool")},
    "BatchNormalization": {7: _test_mode, 9: _spatial, 14: _batch_norm},
    "Cast": {6: _cast, 24: _saturation},
    "CastLike": {24: _saturation},
    "Clip": {11: _clip},
    "Concat": {4: lambda r: r.set(axis=r.get("axis", 1))},
    "DFT": {20: _dft},
    "Dropout": {7: _test_mode, 10: _dropout_mask, 12: _dropout},
    "Gemm": {7: partial(_drop, "broadcast")},
    "GridSample": {20: _grid_sample},
    "GroupNormalization": {21: _group_norm},
    "HammingWindow": {29: partial(_defaults, alpha=25 / 46, beta=21 / 46)},
    "PRelu": {7: _prelu},
    "Pad": {2: _TOO_OLD, 11: _pad},
    "Reshape": {5: _to_inputs("shape")},
    "Resize": {11: partial(_asymmetric, only_grows=False), 13: _resize},
    "RoiAlign": {16: lambda r: r.set(coordinate_transformation_mode="output_half_pixel")},
    "Scan": {9: partial(_no_equal, "it has a batch axis, which opset 9 dropped")},
    "Scatter": {11: partial(_rename, "ScatterElements")},
    "Selu": {6: partial(_defaults, alpha=1.6732, gamma=1.0507)},
    "Slice": {10: _to_inputs("starts", "ends", "axes")},
    "Split": {2: _TOO_OLD, 13: _to_inputs("split"), 18: _split},
    "Tile": {6: _TOO_OLD},
    "TopK": {10: _to_inputs("k")},
    "Upsample": {
        7: _TOO_OLD,
        9: _upsample_scales,
        10: partial(_rename, "Resize"),
        11: partial(_asymmetric, only_grows=True),
    },
}
"""By the operator's name in the old opset, then by the opset that made the change, in order."""

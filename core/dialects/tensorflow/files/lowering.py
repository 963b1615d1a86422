"""The two OpenVINO ops that rules put in a TensorFlow graph, spelled in TensorFlow ops."""

from __future__ import annotations

from typing import Any

import numpy as np

from passlens.core.dialects.tensorflow.files.builder import Builder
from passlens.core.errors import ModelError
from passlens.core.graph import Dialect, DType, Node, Value

_INT32 = np.dtype("int32")
_FLOAT32 = np.dtype("float32")
_RESIZE_FLAGS: dict[tuple[str, str, str], dict[str, bool]] = {
    ("nearest", "asymmetric", "floor"): {},
    ("nearest", "align_corners", "round_prefer_ceil"): {"align_corners": True},
    ("nearest", "tf_half_pixel_for_nn", "floor"): {"half_pixel_centers": True},
    ("linear_onnx", "asymmetric", ""): {},
    ("linear_onnx", "align_corners", ""): {"align_corners": True},
    ("linear_onnx", "half_pixel", ""): {"half_pixel_centers": True},
}


def spell_out(builder: Builder, node: Node) -> None:
    """Add NodeDefs that compute the node, the last of them under its name."""
    known = (node.op, node.version, len(builder.inputs(node)))
    if node.dialect is Dialect.OPENVINO and known == ("Reshape", "opset1", 2):
        _reshape(builder, node)
    elif node.dialect is Dialect.OPENVINO and known == ("Interpolate", "opset11", 3):
        _interpolate(builder, node)
    else:
        raise ModelError(f"TensorFlow has no form of this {node.dialect} {node.op}")
    builder.graph_def.node[-1].input.extend(builder.control_inputs(node))


def _reshape(builder: Builder, node: Node) -> None:
    data, target = builder.inputs(node)
    dtype = builder.dtype(data, Value(node.id))
    sizes = builder.fact(target).ints
    copies = _is_true(node.attrs.get("special_zero"))
    if copies and sizes is None:
        raise ModelError("its target shape is not a constant")
    shape = builder.fact(data).shape
    rest = shape[1:] if shape else ()
    fixed = [size for size in rest if isinstance(size, int) and size > 0]
    if not copies or sizes is None or 0 not in sizes:
        spelled, index_type = builder.reference(target), builder.dtype(target)
    elif sizes == (0, -1) and shape and len(fixed) == len(rest):
        index_type = np.dtype("int64")
        spelled = builder.constant(node, np.array([-1, np.prod(fixed)], index_type))
    else:
        index_type = np.dtype("int64")
        whole = builder.helper(node, "Shape", builder.reference(data), T=dtype, out_type=index_type)
        items = [
            builder.constant(node, np.array(size, index_type))
            if size
            else _slice(builder, node, whole, index_type, axis, axis + 1, shrink_axis_mask=1)
            for axis, size in enumerate(sizes)
        ]
        spelled = builder.helper(node, "Pack", *items, N=len(items), T=index_type, axis=0)
    inputs = [builder.reference(data), spelled]
    builder.add(builder.name(node), "Reshape", inputs, T=dtype, Tshape=index_type)


def _interpolate(builder: Builder, node: Node) -> None:
    data, amounts, axes_input = builder.inputs(node)
    axes = builder.fact(axes_input).ints
    if axes not in ((1, 2), (2, 3)) or builder.fact(data).rank not in (4, None):
        raise ModelError("TensorFlow resizes only axes [1, 2] or [2, 3] of a rank 4 tensor")
    op, flags = _resize_op(node)
    dtype = builder.dtype(data, Value(node.id))
    if op == "ResizeBilinear" and dtype != _FLOAT32:
        raise ModelError(f"TensorFlow's linear resize gives float32, not {dtype}")
    image = builder.reference(data)
    if axes == (2, 3):
        order = builder.constant(node, np.array([0, 2, 3, 1], _INT32))
        image = builder.helper(node, "Transpose", image, order, T=dtype, Tperm=_INT32)
    if node.attrs.get("shape_calculation_mode") == "scales":
        scales = builder.fact(amounts).const
        whole = scales is not None and scales.shape == (2,) and not np.any(scales % 1)
        if scales is None or not whole or op == "ResizeBilinear":
            raise ModelError("only a nearest resize by two constant whole scales can be spelled")
        size = _scaled_size(builder, node, image, dtype, scales.astype(_INT32))
        if not flags and any(float(np.float32(1 / scale)) < 1 / scale for scale in scales.tolist()):
            # TensorFlow multiplies by 1/scale in float32. Where that rounds down, a pixel's edge
            # can land in the pixel before, but its centre cannot.
            flags = {"half_pixel_centers": True}
    else:
        size = builder.reference(amounts)
        if (given := builder.fact(amounts).dtype) is not None and given != _INT32:
            size = builder.helper(node, "Cast", size, SrcT=given, DstT=_INT32)
    if axes == (1, 2):
        builder.add(builder.name(node), op, [image, size], T=dtype, **flags)
    else:
        image = builder.helper(node, op, image, size, T=dtype, **flags)
        order = builder.constant(node, np.array([0, 3, 1, 2], _INT32))
        builder.add(builder.name(node), "Transpose", [image, order], T=dtype, Tperm=_INT32)


def _resize_op(node: Node) -> tuple[str, dict[str, bool]]:
    attrs = node.attrs
    pads = f"{attrs.get('pads_begin', '')}{attrs.get('pads_end', '')}"
    if _is_true(attrs.get("antialias")) or any(digit in pads for digit in "123456789"):
        raise ModelError("TensorFlow's resize can neither pad nor antialias")
    mode = attrs.get("mode", "")
    coordinates = attrs.get("coordinate_transformation_mode", "half_pixel")
    rounding = attrs.get("nearest_mode", "round_prefer_floor") if mode == "nearest" else ""
    if (mode, coordinates, rounding) not in _RESIZE_FLAGS:
        spelled = ", ".join(filter(None, (mode, coordinates, rounding)))
        raise ModelError(f"TensorFlow has no resize with the modes {spelled}")
    op = "ResizeNearestNeighbor" if mode == "nearest" else "ResizeBilinear"
    return op, _RESIZE_FLAGS[mode, coordinates, rounding]


def _scaled_size(builder: Builder, node: Node, image: str, dtype: DType, scales: Any) -> str:
    whole = builder.helper(node, "Shape", image, T=dtype, out_type=_INT32)
    size = _slice(builder, node, whole, _INT32, 1, 3)
    return builder.helper(node, "Mul", size, builder.constant(node, scales), T=_INT32)


def _slice(
    builder: Builder, node: Node, vector: str, dtype: DType, begin: int, end: int, **masks: int
) -> str:
    bounds = [builder.constant(node, np.array([each], _INT32)) for each in (begin, end, 1)]
    return builder.helper(node, "StridedSlice", vector, *bounds, T=dtype, Index=_INT32, **masks)


def _is_true(flag: object) -> bool:
    return flag in (True, "true")

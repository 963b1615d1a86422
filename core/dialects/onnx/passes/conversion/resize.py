"""The part of interpolate-transpose that moves an ONNX Resize from NHWC to NCHW."""

from collections.abc import Sequence

import numpy as np

from passlens.core.passes.founding.conversion import TO_FIRST, TO_LAST
from passlens.core.rewrite import Edit, NodeView, ValueView, known, require, show

_UNRESIZED = {0: "the batch", 3: "the channels"}
_HAS_ROI = 11  # before this opset, the scales are input 1 and there is no other


def resize_channels_first(
    resize: NodeView, image: ValueView, edit: Edit, *, spare_nodes: int
) -> NodeView:
    """Add a Resize of `image` that does what `resize` does to its transpose."""
    inputs = resize.inputs[1:]
    padded = [*([None] if resize.graph.opset < _HAS_ROI else []), *inputs, None, None, None]
    roi, scales, sizes = (None if _is_empty(found) else found for found in padded[:3])
    axes = resize.attr_ints("axes")
    for place, axis in enumerate(axis % 4 for axis in axes or range(4)):
        if axis in _UNRESIZED:
            _require_same_size(resize, axis, place, scales, sizes)
            _require_no_crop(resize, axis, place, roi)
    _require_same_sampling(resize, image)
    if axes:  # the inputs follow the axes, so they stay as they are
        # A negative axis stays negative: onnxruntime reads the two spellings differently.
        renumbered = [TO_LAST[axis] - 4 * (axis < 0) for axis in axes]
        return edit.add("Resize", image, *inputs, **{**resize.attrs, "axes": renumbered})

    moved: dict[ValueView | None, ValueView] = {}
    for found in (roi, scales, sizes):
        if found is not None and found.const is not None and found.const.size % 4 == 0:
            values = found.const.reshape(-1, 4)[:, TO_FIRST].reshape(-1)  # a roi has two rows
            moved[found] = edit.constant(values, name=f"{found.name}_nchw")
    if sizes is not None and sizes not in moved:
        require(
            spare_nodes,
            "both transposes are still needed, so a node that reorders the sizes would be one more",
        )
        moved[sizes] = edit.add("Gather", sizes, edit.constant(TO_FIRST, np.int64)).output
    return edit.add("Resize", image, *(moved.get(found, found) for found in inputs), **resize.attrs)


def _is_empty(found: ValueView | None) -> bool:
    """Exporters leave an input out by giving a tensor with no elements."""
    return found is None or 0 in (found.shape or ())


def _require_same_size(
    resize: NodeView, axis: int, place: int, scales: ValueView | None, sizes: ValueView | None
) -> None:
    what = f"axis {axis}, {_UNRESIZED[axis]}"
    if sizes is None:
        scales = known(scales, "the Resize has neither scales nor sizes")
        factors = known(scales.const, f"the scales are not constant, so they may resize {what}")
        require(_has(factors.tolist(), place, 1), f"the scales {show(factors)} resize {what}")
        return
    policy = resize.attr("keep_aspect_ratio_policy", "stretch")
    require(policy == "stretch", f'keep_aspect_ratio_policy is "{policy}", which can resize {what}')
    wanted = known(sizes.elements, f"the sizes are unknown, so they may resize {what}")
    shape = known(resize.input(0).shape, f"the image's shape is unknown, so {what}, may be resized")
    require(
        _has(wanted, place, shape[axis]),
        f"the sizes {show(wanted)} are not proved to keep {what}, of {shape}",
    )


def _require_same_sampling(resize: NodeView, image: ValueView) -> None:
    """onnxruntime has a kernel for each layout, and for some modes they do not agree."""
    mode = resize.attr("mode", "nearest")
    require(
        mode == "nearest" or "float" in str(image.dtype),
        "the image is not known to hold floats, and runtimes round integers differently by layout",
    )
    require(
        not (_crops(resize) and (mode == "cubic" or resize.attr("antialias"))),
        "runtimes fill the outside of a cubic or antialiased crop differently by layout",
    )


def _crops(resize: NodeView) -> bool:
    return bool(resize.attr("coordinate_transformation_mode") == "tf_crop_and_resize")


def _require_no_crop(resize: NodeView, axis: int, place: int, roi: ValueView | None) -> None:
    if roi is None or not _crops(resize):
        return
    what = f"axis {axis}, {_UNRESIZED[axis]}"
    box = known(roi.const, f"the roi is not constant, so it may crop {what}")
    ends = box.tolist()
    require(
        _has(ends, place, 0) and _has(ends, len(ends) // 2 + place, 1),
        f"the roi {show(box)} crops {what}",
    )


def _has(items: Sequence[object], place: int, wanted: object) -> bool:
    return place < len(items) and items[place] == wanted

"""How OpenVINO IR spells what the founding rules make."""

from collections.abc import Sequence

import numpy as np

from passlens.core.graph import Dialect
from passlens.core.passes.founding.conversion import (
    TO_FIRST,
    Conversion,
    public_attrs,
)
from passlens.core.rewrite import Edit, NodeView, ValueView, fail, known, require, show

_AXES_PORT = {"opset1": None, "opset4": 3, "opset11": 2}  # None: they are an attribute


class OpenVinoConversion(Conversion):
    def flatten(self, edit: Edit, node: NodeView) -> None:
        target = edit.constant([0, -1], np.int64, name=f"{node.name}/target")
        options = {"dialect": Dialect.OPENVINO, "opset": "opset1", "special_zero": True}
        edit.replace(node, "Reshape", node.input(0), target, **options)

    def resize_channels_first(
        self, edit: Edit, resize: NodeView, image: ValueView, *, spare_nodes: int
    ) -> NodeView:
        return _interpolate_channels_first(resize, image, edit)


def _interpolate_channels_first(resize: NodeView, image: ValueView, edit: Edit) -> NodeView:
    if resize.version not in _AXES_PORT:
        fail(
            f'{resize.name} is an Interpolate of "{resize.version}", '
            f"and this rule knows only {', '.join(_AXES_PORT)}"
        )
    port = _AXES_PORT[resize.version]
    inputs, attrs = [image, *resize.inputs[1:]], public_attrs(resize)
    if port is None:
        _require_height_and_width(resize.attr_ints("axes"))
        require(
            resize.attr("mode") != "linear" or resize.attr("align_corners") not in ("false", "0"),
            "in opset1, OpenVINO samples a linear resize without align_corners at pixel centres "
            "on axes [1,2] but at corners on axes [2,3]",
        )
        attrs["axes"] = (2, 3)
    else:
        axes = known(resize.optional_input(port), "it names no axes, so it resizes all, not [1,2]")
        _require_height_and_width(known(axes.ints, f'the axes "{axes.name}" are not a constant'))
        inputs[port] = edit.constant([2, 3], axes.dtype, name=f"{resize.name}/nchw_axes")
    for name in ("pads_begin", "pads_end"):
        if any(pads := resize.attr_ints(name)):
            attrs[name] = np.array([*pads, 0, 0, 0])[list(TO_FIRST)].tolist()  # the rest are 0
    return edit.add("Interpolate", *inputs, dialect=resize.dialect, opset=resize.version, **attrs)


def _require_height_and_width(axes: Sequence[int]) -> None:
    require(
        [axis + 4 if axis < 0 else axis for axis in axes] == [1, 2],
        f"the Interpolate's axes are {show(axes)}, not [1,2], the height and width",
    )

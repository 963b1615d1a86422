"""Finds one node that takes a tensor to a given shape."""

import numpy as np

from passlens.core.graph import Dim, Shape
from passlens.core.graph.dims import is_positive, product
from passlens.core.rewrite import Edit, NodeView, ValueView, refuse


def respell(edit: Edit, old: NodeView, source: ValueView, shape: Shape, nonzero: set[Dim]) -> None:
    """Replace a node by one that gives `source` this shape, or refuse."""
    before, opset = source.shape, old.graph.opset
    if before is not None:
        for op, axes in (
            ("Unsqueeze", _extra_ones(shape, before)),
            ("Squeeze", _extra_ones(before, shape)),
        ):
            if axes and opset >= 13:
                edit.replace(old, op, source, edit.constant(axes, np.int64))
                return
            if axes:
                edit.replace(old, op, source, axes=axes)
                return
    if (target := _target(before or Shape(), shape, nonzero)) is not None:
        edit.replace(old, "Reshape", source, edit.constant(target, np.int64))
    elif opset >= 14 and shape.static is not None:
        edit.replace(old, "Reshape", source, edit.constant(shape.static, np.int64), allowzero=1)
    elif opset >= 9 and before is not None and (axis := _flatten_axis(before, shape)) is not None:
        edit.replace(old, "Flatten", source, axis=axis)
    else:
        refuse(f'no constant target takes "{source.name}" to {shape} at every size')


def _extra_ones(longer: Shape, shorter: Shape) -> list[int]:
    """The axes of size 1 without which one shape is the other. Empty if there are none such."""
    axes: list[int] = []
    for axis, size in enumerate(longer):
        at = axis - len(axes)
        if shorter[at : at + 1] != (size,):
            if size != 1:
                return []
            axes.append(axis)
    return axes if len(longer) - len(axes) == len(shorter) else []


def _target(before: Shape, after: Shape, nonzero: set[Dim]) -> list[int] | None:
    target = [
        size if isinstance(size, int) and size > 0 else 0 if before[at : at + 1] == (size,) else -1
        for at, size in enumerate(after)
    ]
    if -1 not in target:
        return target
    beside = [size for size, asked in zip(after, target, strict=True) if asked != -1]
    solvable = all(is_positive(size) or size in nonzero for size in beside)
    return target if solvable and target.count(-1) == 1 else None


def _flatten_axis(before: Shape, after: Shape) -> int | None:
    for axis in range(len(before)):
        if (product(before[:axis]), product(before[axis:])) == after:
            return axis
    return None

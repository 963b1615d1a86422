"""Squeeze means the same in every dialect, so they share its inference."""

from __future__ import annotations

from dataclasses import dataclass, replace

from passlens.core.graph import Fact, Layout, Shape, Tensor
from passlens.core.inference.call import InferenceError, Inferred

_IMAGE_RANKS = (4, 5)
_BATCH_AND_REST = Shape((0, -1))


@dataclass(frozen=True, slots=True)
class Squeezed:
    """What a Squeeze removes. `dim` is the equivalent Reshape target, in `layout`.

    `spatial_axes` are the layout's (depth,) height and width, and empty unless the input has them.
    """

    axes: tuple[int, ...]
    spatial_axes: tuple[int, ...]
    shape: Shape
    layout: Layout

    @property
    def spatial(self) -> bool:
        return bool(self.axes) and self.axes == self.spatial_axes

    @property
    def dim(self) -> Shape:
        return _BATCH_AND_REST if self.spatial else self.shape

    def dim_in(self, layout: Layout) -> Shape:
        """`dim` follows the layout of output 0. Below rank 4, both layouts have one order."""
        if layout is self.layout or len(self.dim) < min(_IMAGE_RANKS):
            return self.dim
        batch, *rest = self.dim
        if layout is Layout.NCHW:
            return Shape((batch, rest[-1], *rest[:-1]))
        return Shape((batch, *rest[1:], rest[0]))


@dataclass(frozen=True, slots=True)
class Undecided:
    """Why it is not known what a Squeeze removes."""

    reason: str


def infer_squeeze(fact: Fact, axes: tuple[int, ...] | None, layout: Layout) -> Inferred:
    """`axes` is empty for every dimension of size 1, and None if it is not known.

    The result's `detail` is a `Squeezed` or an `Undecided`.
    """
    shape = fact.shape
    if shape is None:
        return _undecided(fact, "the input's shape is unknown")
    if axes is None:
        return _undecided(fact, "the axes are not constant")
    if not axes and shape.static is None:
        reason = f"no axes are given, so the rank depends on which sizes of {shape} are 1"
        return _undecided(fact, reason)
    gone = _named_axes(shape, axes) if axes else [at for at, size in enumerate(shape) if size == 1]
    result = Shape(size for at, size in enumerate(shape) if at not in gone)
    squeezed = Squeezed(tuple(gone), _spatial_axes(len(shape), layout), result, layout)
    output = replace(fact, shape=result, data=_reshaped(fact.data, result))
    return Inferred((output,), _notes(squeezed), squeezed)


def _undecided(fact: Fact, reason: str) -> Inferred:
    note = "note", f"the output's shape is unknown: {reason}"
    return Inferred((Fact(fact.dtype),), (note,), Undecided(reason))


def _named_axes(shape: Shape, axes: tuple[int, ...]) -> list[int]:
    for axis in axes:
        if not -len(shape) <= axis < len(shape):
            raise InferenceError(f"cannot squeeze axis {axis}: the input {shape} has no such axis")
        if isinstance(size := shape[axis], int) and size != 1:
            raise InferenceError(
                f"cannot squeeze axis {axis} of {shape}: its size is {size}, not 1"
            )
    return sorted({axis % len(shape) for axis in axes})


def _spatial_axes(rank: int, layout: Layout) -> tuple[int, ...]:
    if rank not in _IMAGE_RANKS:
        return ()
    return tuple(range(2, rank) if layout is Layout.NCHW else range(1, rank - 1))


def _reshaped(data: Tensor | None, shape: Shape) -> Tensor | None:
    sizes = shape.static
    if data is None or sizes is None:
        return None
    return Tensor(data.dtype, sizes, lambda: data.array.reshape(sizes))


def _notes(squeezed: Squeezed) -> tuple[tuple[str, str], ...]:
    return (
        ("squeezed axes", str(Shape(squeezed.axes))),
        ("spatial", f"{'yes' if squeezed.spatial else 'no'}, in {squeezed.layout}"),
        *((f"dim in {layout}", str(squeezed.dim_in(layout))) for layout in Layout),
    )

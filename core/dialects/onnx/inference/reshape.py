"""The shape that a Reshape gives. A computed size may turn out to be 0, "copy", or -1, "infer"."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.graph import UNKNOWN, Dim, Shape
from passlens.core.graph.dims import (
    are_related,
    derived,
    exact_div,
    floor_div,
    is_derived,
    is_positive,
    is_size,
    product,
    vanishes_with,
)


def reshaped(source: Shape | None, target: Sequence[Dim], allow_zero: bool) -> list[Dim]:
    if source is not None and not allow_zero:
        source = _given_no_zero(source, target)
    sizes = [_proved(source, axis, size, allow_zero) for axis, size in enumerate(target)]
    if source is None:
        return sizes
    if all(is_size(size) or size in source for size in target):
        # With no -1 to absorb it, a size that is copied into an empty tensor fails the run.
        meant = [wish if s == UNKNOWN else s for s, wish in zip(sizes, target, strict=True)]
        for axis, wish in enumerate(target):
            empties = any(vanishes_with(size, wish) for size in (*source, product(source)))
            if sizes[axis] == UNKNOWN and empties and _stands_alone(meant, axis):
                sizes[axis] = wish
    sizes = _completed(source, target, sizes, allow_zero)
    for axis, wish in enumerate(target[: len(source)]):
        if sizes[axis] == UNKNOWN and is_size(wish):
            sizes[axis] = derived("nonzero", wish, source[axis])
    return _completed(source, target, sizes, allow_zero)


def _given_no_zero(source: Shape, target: Sequence[Dim]) -> Shape:
    """A size past the source's rank cannot be 0, so an earlier Reshape did not copy in its place.

    Attention merges its heads with `[-1,seq,d]`, and parts them with `[batch,heads,d,seq]`.
    """
    sizes = list(source)
    for wish in target[len(source) :]:
        for axis, size in enumerate(source):
            if not is_derived(size, "nonzero", wish):
                continue
            sizes[axis] = wish
            for other in set(range(len(source))) - {axis}:
                rest = product(each for at, each in enumerate(source) if at not in (axis, other))
                # This only guesses the dividend. The comparison proves it.
                dividend = exact_div(product(target), rest)
                if dividend is not None and source[other] == floor_div(dividend, size):
                    sizes[other] = floor_div(dividend, wish)
    return Shape(sizes)


def _completed(
    source: Shape, target: Sequence[Dim], sizes: list[Dim], allow_zero: bool
) -> list[Dim]:
    """Work out a last unknown size from the number of elements, where that settles it."""
    if sizes.count(UNKNOWN) != 1:
        return sizes
    axis = sizes.index(UNKNOWN)
    others = [size for size in sizes if size != UNKNOWN]
    total, rest = _cancel(source, others)
    meant = [*sizes[:axis], floor_div(total, rest), *sizes[axis + 1 :]]
    if all(map(is_positive, others)):
        settled = True
    elif target[axis] != -1:
        settled = meant[axis] == target[axis] and _stands_alone(meant, axis)
    else:
        # A -1 beside a 0 fails the run, but with allowzero onnxruntime leaves the zeros out.
        settled = not allow_zero or (is_positive(rest) and _stands_alone(meant, axis))
    return meant if settled else sizes


def _proved(source: Shape | None, axis: int, wish: Dim, allow_zero: bool) -> Dim:
    """One size of the result, if it follows without a look at the others."""
    if not is_size(wish) and wish not in (source or ()):
        return UNKNOWN
    if allow_zero or is_positive(wish):
        return wish
    if source is None:
        return UNKNOWN
    if axis >= len(source):  # there is nothing to copy, so a 0 fails the run
        return UNKNOWN if wish == 0 else wish
    if wish == 0:
        return source[axis]
    return wish if vanishes_with(source[axis], wish) else UNKNOWN


def _stands_alone(sizes: Sequence[Dim], axis: int) -> bool:
    """Whether nothing suggests that another size is 0 when this one is. The rest is on trust."""
    others = (size for at, size in enumerate(sizes) if at != axis and not is_positive(size))
    return not any(size == 0 or are_related(size, sizes[axis]) for size in others)


def _cancel(above: Sequence[Dim], below: Sequence[Dim]) -> tuple[Dim, Dim]:
    kept, left = list(above), []
    for size in below:
        if size in kept and size != 0:
            kept.remove(size)
        else:
            left.append(size)
    return product(kept), product(left)

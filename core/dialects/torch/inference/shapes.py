"""The ops that rearrange a tensor, and those that read its sizes."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.dialects.torch.inference.arguments import (
    Arguments,
    NotKnownError,
    Rule,
    axis_in,
    size_of,
)
from passlens.core.dialects.torch.inference.arithmetic import INT64, promoted
from passlens.core.graph import UNKNOWN, Dim, Fact, Shape
from passlens.core.graph.dims import exact_div, is_size, product
from passlens.core.inference.call import InferenceError

_TO_THE_END = 2**63 - 1


def _shaped(call: Arguments, sizes: Sequence[Dim]) -> Fact:
    return Fact.of(call.tensor().dtype, sizes)


def _filled(sizes: list[Dim], total: Dim) -> list[Dim]:
    """With the -1 worked out. A computed size that may be negative may be that -1."""
    sizes = [size if size == -1 or is_size(size) else UNKNOWN for size in sizes]
    rest = product(size for size in sizes if size != -1)
    quotient = exact_div(total, rest)
    fits = quotient is not None if -1 in sizes else total == rest
    if isinstance(total, int) and isinstance(rest, int) and not fits:
        raise InferenceError(f"{total} elements do not fill the shape {Shape(sizes)}")
    return [(UNKNOWN if quotient is None else quotient) if size == -1 else size for size in sizes]


def _reshape(call: Arguments) -> Fact:
    shape = call.tensor().shape
    total = UNKNOWN if shape is None else product(shape)
    return _shaped(call, _filled(call.sizes(1, "size", "shape"), total))


def _flatten(call: Arguments) -> Fact:
    shape = call.shape()
    first = axis_in(shape, call.integer(1, "start_dim", default=int(call.node.op == "Flatten")))
    last = axis_in(shape, call.integer(2, "end_dim", default=-1)) + 1
    return _shaped(call, [*shape[:first], product(shape[first:last]), *shape[last:]])


def _unflatten(call: Arguments) -> Fact:
    shape = call.shape()
    at = axis_in(shape, call.integer(1, "dim"))
    return _shaped(
        call, [*shape[:at], *_filled(call.sizes(2, "sizes"), shape[at]), *shape[at + 1 :]]
    )


def _squeeze(call: Arguments) -> Fact:
    shape = call.shape()
    listed = range(len(shape)) if call.get(1, "dim") is None else call.sizes(1, "dim")
    axes = {axis_in(shape, axis) for axis in listed}
    if not all(isinstance(shape[at], int) for at in axes):
        return call.tensor().type_only()
    return _shaped(call, [size for at, size in enumerate(shape) if at not in axes or size != 1])


def _unsqueeze(call: Arguments) -> Fact:
    shape = call.shape()
    at = axis_in(shape, call.integer(1, "dim"), spare=1)
    return _shaped(call, [*shape[:at], 1, *shape[at:]])


def _permute(call: Arguments) -> Fact:
    shape = call.shape()
    order = [axis_in(shape, axis) for axis in call.sizes(1, "dims")]
    if sorted(order) != list(range(len(shape))):
        raise InferenceError(f"{order} is no order of the dimensions of {shape}")
    return _shaped(call, [shape[at] for at in order])


def _transpose(call: Arguments) -> Fact:
    shape, sizes = call.shape(), list(call.shape())
    a, b = (axis_in(shape, call.integer(at + 1, f"dim{at}")) for at in range(2))
    sizes[a], sizes[b] = sizes[b], sizes[a]
    return _shaped(call, sizes)


def _widened(call: Arguments) -> Fact:
    shape, sizes = call.shape(), call.sizes(1, "size", "repeats")
    if len(sizes) < len(shape):
        raise InferenceError(f"{len(sizes)} sizes are too few for {shape}")
    pairs = zip([*[1] * (len(sizes) - len(shape)), *shape], sizes, strict=True)
    if call.node.op == "repeat":
        return _shaped(call, [old * new for old, new in pairs])
    return _shaped(call, [o if n == -1 else n if is_size(n) else UNKNOWN for o, n in pairs])


def _select(call: Arguments) -> Fact:
    shape = call.shape()
    at = axis_in(shape, call.integer(1, "dim"))
    return _shaped(call, [*shape[:at], *shape[at + 1 :]])


def _slice(call: Arguments) -> Fact:
    sizes, at = list(call.shape()), axis_in(call.shape(), call.integer(1, "dim", default=0))
    start, end, step = call.get(2, "start"), call.get(3, "end"), call.integer(4, "step", default=1)
    if step < 1:
        raise InferenceError("the step of a slice must be positive")
    size = sizes[at]
    if isinstance(size, int) and not isinstance(start, Fact) and not isinstance(end, Fact):
        sizes[at] = len(range(size)[start:end:step])
    elif start not in (None, 0) or end not in (None, _TO_THE_END) or step != 1:
        sizes[at] = UNKNOWN
    return _shaped(call, sizes)


def _joined(call: Arguments) -> Fact:
    parts = call.get(0, "tensors")
    if not isinstance(parts, list) or not parts or "axis" in call.node.attrs:
        raise NotKnownError
    shapes = [part.shape for part in parts if isinstance(part, Fact) and part.shape is not None]
    if len(shapes) < len(parts) or len(set(map(len, shapes))) > 1:
        raise NotKnownError  # torch lets an empty vector join anything
    stacks = call.node.op == "stack"
    at = axis_in(shapes[0], call.integer(1, "dim", default=0), spare=stacks)
    sizes = list(shapes[0])
    for axis, column in enumerate(zip(*shapes, strict=True)):
        if (stacks or axis != at) and len({n for n in column if isinstance(n, int)}) > 1:
            raise InferenceError(f"its tensors differ in dimension {axis}")
    if stacks:
        sizes.insert(at, len(parts))
    else:
        sizes[at] = sum((shape[at] for shape in shapes[1:]), sizes[at])
    return Fact.of(promoted(parts), sizes)


def _pad(call: Arguments) -> Fact:
    sizes, pads = list(call.shape()), call.get(1, "pad")
    if not isinstance(pads, list) or len(pads) % 2 or len(pads) > 2 * len(sizes):
        raise NotKnownError
    for at, pad in enumerate(pads):
        sizes[-1 - at // 2] += size_of(pad)
    return _shaped(call, sizes)


def _size(call: Arguments) -> Fact:
    at = axis_in(call.shape(), call.integer(1, "dim"))
    return Fact.of_elements(INT64, (), [call.shape()[at]])


RULES: dict[str, Rule] = {
    "view reshape _unsafe_view": _reshape,
    "flatten Flatten": _flatten,
    "unflatten": _unflatten,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    "permute": _permute,
    "transpose": _transpose,
    "t": lambda call: _shaped(call, call.shape()[::-1]),
    "expand repeat": _widened,
    "select": _select,
    "slice": _slice,
    "cat concat stack": _joined,
    "pad constant_pad_nd": _pad,
    "gather": lambda call: _shaped(call, call.shape(2, "index")),
    "sym_size size": _size,
    "sym_numel numel": lambda call: Fact.of_elements(INT64, (), [product(call.shape())]),
}

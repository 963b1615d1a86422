"""Reads the operands that are attributes in old opsets and inputs in new ones."""

from __future__ import annotations

from typing import NamedTuple

from passlens.core.dialects.traits import TO_THE_END
from passlens.core.graph import Dim
from passlens.core.inference.call import Call


def operand(call: Call, name: str, port: int) -> tuple[Dim, ...] | None:
    """A list of integers. It is empty if it is left out, and None if it is not known."""
    if name in call.node.attrs:
        return tuple(call.node.attrs[name])
    given = call.optional_input(port)
    return () if given is None else given.elements if given.symbolic else given.ints


def numbers(items: tuple[Dim, ...] | None) -> tuple[int, ...] | None:
    plain = tuple(item for item in items or () if isinstance(item, int))
    return plain if items is not None and len(plain) == len(items) else None


def axes_of(call: Call, port: int = 1) -> tuple[int, ...] | None:
    return numbers(operand(call, "axes", port))


class Cut(NamedTuple):
    start: Dim
    end: Dim
    step: int

    def indices(self, size: int) -> range | None:
        """The indices taken, if the bounds are numbers on which all runtimes agree."""
        if not isinstance(self.start, int) or not isinstance(self.end, int):
            return None
        if self.step < 0 and (self.start < -size or self.end >= TO_THE_END):
            return None
        return range(size)[self.start : self.end : self.step]

    @property
    def is_open_ended(self) -> bool:
        return isinstance(self.end, int) and self.end >= TO_THE_END


def cuts_of(call: Call) -> dict[int, Cut] | None:
    """What a Slice does to each axis that it names."""
    rank = call.input(0).rank
    starts, ends = operand(call, "starts", 1), operand(call, "ends", 2)
    axes, steps = axes_of(call, 3), numbers(operand(call, "steps", 4))
    if rank is None or starts is None or ends is None or axes is None or steps is None:
        return None
    axes, steps = axes or tuple(range(len(starts))), steps or (1,) * len(starts)
    if 0 in steps or not all(-rank <= axis < rank for axis in axes):
        return None
    rows = zip(axes, starts, ends, steps, strict=True)
    cuts = {axis % rank: Cut(start, end, step) for axis, start, end, step in rows}
    return cuts if len(cuts) == len(axes) else None


def pads_of(call: Call) -> list[tuple[Dim, Dim]] | None:
    """What a Pad adds before and after each axis."""
    rank, pads, axes = call.input(0).rank, operand(call, "pads", 1), axes_of(call, 3)
    if rank is None or pads is None or axes is None:
        return None
    axes = axes or tuple(range(rank))
    if len(pads) != 2 * len(axes):
        return None
    added: list[tuple[Dim, Dim]] = [(0, 0)] * rank
    for at, axis in enumerate(axes):
        added[axis] = pads[at], pads[at + len(axes)]
    return added

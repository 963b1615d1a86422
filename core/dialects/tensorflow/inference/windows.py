"""Reads the attributes that say how a filter or a pool slides over an image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from passlens.core.graph import Dim, Node
from passlens.core.graph.dims import derived, floor_div, is_size
from passlens.core.inference.call import InferenceError

_Item = TypeVar("_Item")


def is_channels_first(node: Node) -> bool:
    return str(node.attrs.get("data_format", "NHWC")).startswith("NC")


def to_channels_last(node: Node, items: Sequence[_Item]) -> tuple[_Item, ...]:
    """Reorder one item for each axis from the node's data format."""
    return (items[0], *items[2:], items[1]) if is_channels_first(node) else tuple(items)


def from_channels_last(node: Node, items: Sequence[_Item]) -> tuple[_Item, ...]:
    return (items[0], items[-1], *items[1:-1]) if is_channels_first(node) else tuple(items)


@dataclass(frozen=True, slots=True)
class Slide:
    """How a window moves along one axis. `padding` is None for SAME."""

    stride: int
    dilation: int
    padding: tuple[int, int] | None

    def positions(self, size: Dim, window: Dim) -> Dim:
        """How many places the window takes, which is the size of the output."""
        if self.padding is None:
            return floor_div(size + (self.stride - 1), self.stride)
        room = size + sum(self.padding) - ((window - 1) * self.dilation + 1) + self.stride
        # TensorFlow rounds towards zero, so a window that is slightly too large gives no output.
        if isinstance(room, int):
            if room <= -self.stride:
                raise InferenceError(f"a window of {window} does not fit in a size of {size}")
            return max(room, 0) // self.stride
        if self.stride == 1 or is_size(room):
            return floor_div(room, self.stride)
        return derived("positions", room, self.stride)

    def margins(self, size: int, window: int) -> tuple[int, int]:
        """The padding before and after."""
        if self.padding is not None:
            return self.padding
        last_start = (size - 1) // self.stride * self.stride
        total = max(last_start + (window - 1) * self.dilation + 1 - size, 0)
        return total // 2, total - total // 2


def slides(node: Node, rank: int) -> tuple[Slide, ...]:
    """One for each axis, batch and channels included, with channels last."""
    strides = node.attrs["strides"]
    dilations = node.attrs.get("dilations") or (1,) * rank
    if len(strides) != rank or len(dilations) != rank or min(*strides, *dilations) < 1:
        raise InferenceError(f"strides and dilations must be {rank} positive numbers each")
    mode = node.attrs["padding"]
    pads = node.attrs["explicit_paddings"] if mode == "EXPLICIT" else (0, 0) * rank
    margins = [None if mode == "SAME" else (pads[2 * i], pads[2 * i + 1]) for i in range(rank)]
    return to_channels_last(node, list(map(Slide, strides, dilations, margins)))

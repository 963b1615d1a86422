"""Reads a Pad as the padding of the Conv or pool that follows it."""

from __future__ import annotations

from passlens.core.dialects.onnx.inference.operands import numbers, pads_of
from passlens.core.rewrite import NodeView, known, require


def fill_of(pad: NodeView) -> float:
    mode = pad.attr("mode", "constant")
    require(mode == "constant", f'{pad.name} pads in the mode "{mode}", not with a constant')
    given = pad.optional_input(2)
    if given is None:
        return float(pad.attr("value", 0.0))
    fill = known(given.const, f"the value that {pad.name} pads with is not a constant")
    require(fill.size == 1, f"{pad.name} does not pad with a single number")
    return float(fill.item())


def joint_pads(pad: NodeView, window: NodeView) -> list[int]:
    """The `pads` with which the window does the Pad's work as well as its own."""
    unknown = f"it is not known how much {pad.name} adds to each axis"
    pairs = known(pads_of(pad.call), unknown)
    before = known(numbers(tuple(pair[0] for pair in pairs)), unknown)
    after = known(numbers(tuple(pair[1] for pair in pairs)), unknown)
    require(not any(before[:2] + after[:2]), f"{pad.name} pads the batch or the channels")
    added = before[2:] + after[2:]
    require(all(size >= 0 for size in added), f"{pad.name} crops, which {window.op} cannot")
    require(0 not in (pad.input(0).shape or ())[2:], f"the input of {pad.name} is empty")
    mode = window.attr("auto_pad", "NOTSET")
    require(mode in ("NOTSET", "VALID"), f"{window.name} chooses its own padding, by {mode}")
    own = window.attr_ints("pads") or (0,) * len(added)
    valid = len(own) == len(added) and (mode == "NOTSET" or not any(own))
    require(valid, f"the pads of {window.name} do not fit its input or its auto_pad")
    return [first + second for first, second in zip(added, own, strict=True)]

"""Looks ahead for a reader that would turn a tiny difference into a large one."""

from collections.abc import Callable

from passlens.core.rewrite import NodeView, ValueView

MOVERS = frozenset(
    {"Cast", "Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split"}
    | {"Squeeze", "Tile", "Transpose", "Unsqueeze", "Where"}
)
"""Operations that hand values on as they are."""

_MAX_TENSORS = 16


def sensitive_reader(
    start: ValueView, is_sensitive: Callable[[NodeView, ValueView], bool], through: frozenset[str]
) -> NodeView | None:
    """A reader that passes the test, nearby and with only operations of `through` in between."""
    tensors = [start]
    for tensor in tensors:
        for reader in tensor.readers:
            if is_sensitive(reader, tensor):
                return reader
            if reader.op in through and len(tensors) < _MAX_TENSORS:
                tensors += [output for output in reader.outputs if output not in tensors]
    return None

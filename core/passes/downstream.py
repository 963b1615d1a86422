"""Looks ahead for a reader that would turn a tiny difference into a large one."""

from collections.abc import Callable

from passlens.core.dialects.traits import Trait, has
from passlens.core.rewrite import NodeView, ValueView, refuse

_MAX_TENSORS = 16


def sensitive_reader(
    start: ValueView, is_sensitive: Callable[[NodeView, ValueView], bool], through: Trait
) -> NodeView | None:
    """A reader that passes the test, nearby and with only operations of `through` in between."""
    tensors = [start]
    for tensor in tensors:
        for reader in tensor.readers:
            if is_sensitive(reader, tensor):
                return reader
            if has(reader, through) and len(tensors) < _MAX_TENSORS:
                tensors += [output for output in reader.outputs if output not in tensors]
    return None


def require_rounding_is_harmless(result: ValueView) -> None:
    """Refuse if a change in the last bit could move a nearby node's result by a whole step."""
    reader = sensitive_reader(result, _has_steps, Trait.MOVES | Trait.ELEMENTWISE)
    if reader is not None:
        refuse(f"it may change the last bit, which can tip {reader.name} the other way")


def _has_steps(reader: NodeView, tensor: ValueView) -> bool:
    if has(reader, Trait.CAST):
        return reader.output.dtype is None or reader.output.dtype.kind in "biuO"
    if has(reader, Trait.RESIZE):
        return reader.input(0) != tensor  # a scale decides the size of the result
    return has(reader, Trait.STEPPED)

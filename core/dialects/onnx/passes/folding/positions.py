"""Reads a position in a sequence."""

from passlens.core.rewrite import NodeView, known, require
from passlens.core.wording import counted


def position_in(length: int, pick: NodeView) -> int:
    """The item that a SequenceAt takes, counted from the front."""
    listed = known(pick.input(1).ints, f"the position that {pick.name} reads is not constant")
    inside = len(listed) == 1 and -length <= listed[0] < length
    require(inside, f"{pick.name} reads outside the sequence, which has {counted(length, 'item')}")
    return listed[0] % length

"""What merging reshapes asks of a dialect."""

from abc import ABC, abstractmethod

from passlens.core.graph import Shape
from passlens.core.rewrite import Edit, NodeView, ValueView, require


class Reshaping(ABC):
    def check(self, first: NodeView, second: NodeView) -> None:  # noqa: B027
        """A veto, before the two become one."""

    def cancel(self, first: NodeView, second: NodeView) -> bool:
        """Whether they are known to undo each other whatever the shapes."""
        return False

    def is_certain(self, node: NodeView) -> bool:
        """Whether the inferred shape also holds when a computed size in the target turns out 0."""
        return True

    def fits(self, reshape: NodeView, source: ValueView) -> bool:
        """Whether the target would give the same shape if the Reshape read `source` instead."""
        return True

    @abstractmethod
    def respell(self, edit: Edit, first: NodeView, second: NodeView, shape: Shape) -> None:
        """Replace the second by one node that gives the first's input this shape."""


def plain_target(shape: Shape) -> list[int]:
    """Fixed sizes, and a -1 for at most one other."""
    target = [size if isinstance(size, int) and size > 0 else -1 for size in shape]
    require(target.count(-1) <= 1, f"several sizes of {shape} are dynamic or 0")
    return target

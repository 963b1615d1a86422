"""What the founding rules ask of a dialect: the parts that each one spells in its own way."""

from typing import Any

from passlens.core.dialects.traits import ops_of
from passlens.core.rewrite import Edit, NodeView, ValueView, known, no_match

TO_LAST = (0, 2, 3, 1)
TO_FIRST = (0, 3, 1, 2)


class Conversion:
    """A rule finds no match where a dialect leaves its method as it is here."""

    def flatten(self, edit: Edit, node: NodeView) -> None:
        """Make the node a reshape of its first input to [0,-1], where 0 copies the batch."""
        no_match(f"{node.dialect} has no reshape that copies the batch size")

    def require_batch_size(self, shape: NodeView, pick: NodeView | None) -> None:
        """Refuse unless `pick` takes exactly the first size from `shape`."""
        no_match(f"it is not known how {shape.dialect} picks the batch size")

    def resize_channels_first(
        self, edit: Edit, resize: NodeView, image: ValueView, *, spare_nodes: int
    ) -> NodeView:
        """Add a resize of `image` that does what `resize` does to its transpose."""
        no_match(f"it is not known how to change the axes of {resize.name}")


def conversion_of(node: NodeView) -> Conversion:
    return ops_of(node).conversion or Conversion()


def constant_input(node: NodeView, port: int, what: str) -> tuple[int, ...]:
    found = node.input(port)
    return known(found.ints, f'the {what} of {node.name}, "{found.name}", is not a constant')


def public_attrs(node: NodeView) -> dict[str, Any]:
    """A framework's notes, such as `_output_shapes`, would be wrong on another node."""
    return {name: found for name, found in node.attrs.items() if not name.startswith("_")}

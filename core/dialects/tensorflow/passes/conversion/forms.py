"""How TensorFlow spells what the founding rules look for and make."""

from passlens.core.dialects.openvino.passes.forms import OpenVinoConversion
from passlens.core.passes.founding.conversion import Conversion, constant_input
from passlens.core.rewrite import Edit, NodeView, require, show


class TensorFlowConversion(Conversion):
    def flatten(self, edit: Edit, node: NodeView) -> None:
        """TensorFlow's own Reshape cannot copy a size, so OpenVINO's stands in."""
        OpenVinoConversion().flatten(edit, node)

    def require_batch_size(self, shape: NodeView, pick: NodeView | None) -> None:
        _require_first_item(pick or shape)


def _require_first_item(strided: NodeView) -> None:
    """TensorFlow's slice must be `shape[0]`."""
    require(strided.op == "StridedSlice", f"the first item is a {strided.op}, not a StridedSlice")
    for port, (what, wanted) in enumerate([("begin", 0), ("end", 1), ("stride", 1)], start=1):
        found = constant_input(strided, port, what)
        shown = show(found[0] if len(found) == 1 else found)
        require(
            found == (wanted,),
            f"the slice's {what} is {shown}, not {wanted} as for the first dimension",
        )
    # begin_mask and end_mask mean nothing on an axis that is shrunk.
    for mask, wanted in [("ellipsis_mask", 0), ("new_axis_mask", 0), ("shrink_axis_mask", 1)]:
        require(
            strided.attr(mask, 0) & 1 == wanted,
            f"the slice's {mask} is {strided.attr(mask, 0)}, "
            "so it does not give the first dimension as one number",
        )

import numpy as np

from passlens.core.rewrite import Edit, Match, NodeView, op, require, rule


@rule(op("Pack", role="pack"), phase="front", formats=["tensorflow"], enabled=False)
def lower_pack(m: Match, edit: Edit) -> None:
    """A Pack becomes an ExpandDims for each item and one ConcatV2 that joins them.

    Later passes then have one operation fewer to know. But flatten looks for a Pack, so if this
    pass runs first, flatten finds nothing: the order of passes matters.

    It makes the graph larger, so it is off until you ask for it.
    """
    pack: NodeView = m.pack
    items = [pack.input(port) for port in range(max(1, len(pack.inputs)))]
    dtype, index_type = pack.attr("T", items[0].dtype), np.dtype(np.int32)
    require(
        isinstance(dtype, np.dtype), "the items are not of a type that ConcatV2 is known to join"
    )
    # All three operations count a negative axis from the end of the result.
    axis = edit.constant(pack.attr("axis", 0), index_type, name=f"{pack.name}/axis")
    expanded = {
        item: edit.add("ExpandDims", item, axis, T=dtype, Tdim=index_type)
        for item in dict.fromkeys(items)
    }
    if len(items) == 1:  # ConcatV2 takes at least two
        edit.substitute(pack, expanded[items[0]])
    else:
        parts = [expanded[item] for item in items]
        edit.replace(pack, "ConcatV2", *parts, axis, N=len(parts), T=dtype, Tidx=index_type)

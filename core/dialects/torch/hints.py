"""What checks assume of torch's ops, in order to draw samples that are valid."""

from __future__ import annotations

from passlens.core.dialects.hints import Index, OpHints
from passlens.core.dialects.torch.arguments import Slot, slots
from passlens.core.dialects.torch.behaviour import FUNCTIONAL, argument, names, ports
from passlens.core.graph import Node

_ALONG_AN_AXIS = names(
    "gather index_select scatter scatter_add scatter_reduce index_add index_copy index_fill"
)


def _index_at(node: Node, port: int) -> Index | None:
    op, table, axis = node.op.removesuffix("_"), 0, 0
    if node.full_op in ("nn.Embedding", f"{FUNCTIONAL}.embedding"):
        given, tables = argument(node, 0, "input"), ports([argument(node, 1, "weight")])
        table = min(tables, default=0)
    elif op == "embedding":
        given = argument(node, 1, "indices")
    elif op in _ALONG_AN_AXIS:
        given, axis = argument(node, 2, "index"), argument(node, 1, "dim")
    elif op in ("index", "index_put", "getitem"):
        given = argument(node, 1, "indices")
        items = given if isinstance(given, tuple) else (given,)
        axis = next((at for at, item in enumerate(items) if port in ports([item])), 0)
    else:
        return None
    return Index(table, axis) if port in ports([given]) and isinstance(axis, int) else None


def _is_size_at(node: Node, port: int) -> bool:
    return Slot(port, "int") in slots(tuple(node.attrs.values()))


HINTS = OpHints(
    copies=names("aten.clone aten.alias aten.detach"),
    transposes=names("permute transpose t"),
    reshapes=names("aten.view aten.reshape"),
    conversions=names("to _to_copy type_as float half double bfloat16 convert_element_type"),
    bounds=names("clamp clamp_min clamp_max hardtanh relu6 maximum minimum"),
    read_sizes=names(
        "sym_size sym_numel size numel dim zeros_like ones_like new_zeros new_ones new_full"
    ),
    keep_values=names(
        """to _to_copy long int clone alias detach contiguous view reshape flatten unflatten squeeze
        unsqueeze expand permute transpose t slice select repeat"""
    ),
    arithmetic=names("abs add sub mul neg maximum minimum relu where cat sum"),
    first_is_a_number=names("div remainder floor_divide cumsum"),
    comparisons=names("eq ne lt le gt ge argmax argmin"),
    steps=names("ceil floor round trunc sign floor_divide remainder fmod"),
    step_families=("fake_quantize", "quantize_per"),
    index_at=_index_at,
    is_size_at=_is_size_at,
)

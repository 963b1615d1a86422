"""The patterns that runtimes fuse into one kernel, which the built-in rules leave whole.

A rule that takes one node out of such a pattern saves that node, and loses the kernel. These tests
are somewhat wider than any runtime's, since a needless refusal costs only the one node.
"""

from __future__ import annotations

from passlens.core.dialects.onnx.passes.fusable.arithmetic import in_gelu, in_normalisation
from passlens.core.dialects.onnx.passes.fusable.transformer import (
    in_attention,
    in_attention_scale,
    in_position_embedding,
)
from passlens.core.rewrite import NodeView, refuse

_ON_DATA = (("a GELU", in_gelu), ("a normalisation", in_normalisation), ("attention", in_attention))
_ON_SIZES = (("attention", in_attention_scale), ("an embedding layer", in_position_embedding))


def require_not_fusable(*nodes: NodeView | None) -> None:
    """Refuse to merge or remove these nodes if a runtime looks for one of them."""
    for node in filter(None, nodes):
        for pattern, holds in _ON_DATA:
            if holds(node):
                leave_whole(node, pattern)


def require_sizes_not_fusable(node: NodeView) -> None:
    """The same for a node that computes sizes. Runtimes follow only a few such chains."""
    for pattern, holds in _ON_SIZES:
        if holds(node):
            leave_whole(node, pattern)


def leave_whole(node: NodeView, pattern: str) -> None:
    refuse(f"{node.name} is part of {pattern}, which onnxruntime fuses only if it is left whole")

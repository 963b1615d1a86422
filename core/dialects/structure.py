"""Where in its model a node lies: the modules around it, and the lines of code that made it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.graph import Node

_MAX_DEPTH = 16


def scopes_in(name: str) -> list[str]:
    """A number stays with the word before it, so `layer.0.conv` lies in `layer.0`."""
    parts = name.split("/") if "/" in name else re.split(r"\.(?!\d)", name)
    return [part for part in parts[:-1] if part][:_MAX_DEPTH]


def scopes_of(node: Node) -> tuple[str, ...]:
    """From the outside in, as in `("layers.1", "self_attn")`."""
    return tuple(scopes_in(node.label))

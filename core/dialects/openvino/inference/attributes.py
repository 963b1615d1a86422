"""Reads attributes, which are text if they come from a file and plain values if from a rule."""

from passlens.core.graph import Node


def word(node: Node, name: str, default: str = "") -> str:
    return str(node.attrs.get(name, default)).lower()


def flag(node: Node, name: str, default: bool = False) -> bool:
    return word(node, name, str(default)) in ("true", "1")

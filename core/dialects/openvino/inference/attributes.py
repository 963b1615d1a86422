"""Reads attributes, which are text if they come from a file and plain values if from a rule."""

from passlens.core.dialects.openvino.files.spelling import DTYPES
from passlens.core.graph import DType, Node


def word(node: Node, name: str, default: str = "") -> str:
    return str(node.attrs.get(name, default)).lower()


def element_type(node: Node, name: str) -> DType | None:
    named = word(node, name)
    return DTYPES.get(named) or next((t for t in DTYPES.values() if t.name == named), None)


def flag(node: Node, name: str, default: bool = False) -> bool:
    return word(node, name, str(default)) in ("true", "1")

"""Finds nodes by what users call them."""

from __future__ import annotations

from collections.abc import Iterable

from passlens.core.errors import unknown_name
from passlens.core.graph import Kind, Node


def find_node(name: str, present: Iterable[Node], gone: Iterable[Node]) -> Node:
    """Find a node by its name, or else by the name of a tensor that it produces."""
    # An output node shares its name with the tensor that it returns, so it comes last.
    nodes = sorted([*sorted(present, key=lambda node: node.place), *gone], key=_is_output)
    named = (node for node in nodes if node.label == name and not _is_output(node))
    producing = (node for node in nodes if name in _tensor_names(node))
    found = next(named, None) or next(producing, None)
    if found is None:
        raise unknown_name("node", name, (node.label for node in nodes))
    return found


def search_nodes(text: str, nodes: Iterable[Node]) -> list[Node]:
    """The nodes whose name, op or tensor holds the text, in any case. Exact hits come first."""
    wanted, hits = text.strip().casefold(), []
    for node in nodes if wanted else ():
        names = [name.casefold() for name in (node.label, node.op, *(o.name for o in node.outputs))]
        if any(wanted in name for name in names):
            hits.append((wanted not in names, node.kind is Kind.CONSTANT, node.place, node))
    return [hit[-1] for hit in sorted(hits, key=lambda hit: hit[:-1])]


def _is_output(node: Node) -> bool:
    return node.kind is Kind.OUTPUT


def _tensor_names(node: Node) -> set[str]:
    return {node.label, f"{node.label}:0", *map(node.tensor_name, range(len(node.outputs)))}

"""Finds nodes by what users call them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from passlens.core.dialects.structure import Modules, modules_of, weight_name_of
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
    """The nodes whose name, op or tensor holds the text, in any case, or whose module it names.

    Exact hits come first. An index is taken whole, so `layers.1` does not find `layers.10`.
    """
    wanted, hits = text.strip().casefold(), []
    whole = r"(?!\d)" if re.search(r"[./]\d+$", wanted) else ""
    in_name = re.compile(re.escape(wanted) + whole).search
    in_path = re.compile(rf"(^|\.){re.escape(wanted.replace('/', '.').lstrip('.'))}{whole}").search

    @cache
    def is_wanted(modules: Modules) -> bool:
        paths = (f"{module.path.casefold().replace('/', '.')}." for module in modules)
        classes = (module.short_class.casefold() for module in modules)
        return bool(wanted.strip("./")) and (any(map(in_path, paths)) or wanted in classes)

    for node in nodes if wanted else ():
        names = [name.casefold() for name in (node.label, node.op, *(o.name for o in node.outputs))]
        names.append(weight_name_of(node).casefold())
        is_named = any(map(in_name, names))
        if is_named or is_wanted(modules_of(node) or ()):
            rank = wanted not in names, node.kind is Kind.CONSTANT, not is_named
            hits.append((*rank, node.place, node))
    return [hit[-1] for hit in sorted(hits, key=lambda hit: hit[:-1])]


def _is_output(node: Node) -> bool:
    return node.kind is Kind.OUTPUT


def _tensor_names(node: Node) -> set[str]:
    return {node.label, f"{node.label}:0", *map(node.tensor_name, range(len(node.outputs)))}

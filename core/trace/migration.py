"""Brings format 1 up to date. It kept functions and IR's bodies as bytes, which become nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from passlens.core.dialects import definition_of
from passlens.core.errors import ModelError
from passlens.core.graph import Delta, Graph, Kind, Node
from passlens.core.graph.bodies import placed, with_bodies
from passlens.core.inference.functions import callees, uncalled
from passlens.core.trace.fields import DamageError
from passlens.core.trace.fitting import apply_checked

FIRST_WITH_BODIES = 2


def format_for(nodes: Iterable[Node]) -> int:
    """The oldest format that can hold these nodes, so that older releases open what they can."""
    return FIRST_WITH_BODIES if any(node.isolated for node in nodes) else 1


class Migration:
    """Unpacks the start of a history and then each step. Its nodes get ids that no step uses."""

    def __init__(self, graph: Graph, spelled_steps: list[Any]) -> None:
        self._graph = graph
        self._next_id = graph.next_id
        for step in spelled_steps:
            renumbered(step, self._avoid)

    def start(self) -> None:
        graph = self._graph
        self._unpack(list(graph), functions_changed=True, done=[])
        graph.revision, graph.original_weight_bytes = 0, graph.weight_bytes

    def step(self, delta: Delta) -> Delta:
        """Apply a step of format 1, and return all that it has changed."""
        graph = self._graph
        gone = [node.id for node in delta.removed if node.isolated]
        done = [_removal(graph, with_bodies(graph, gone)[len(gone) :])]
        graph.apply(done[0])
        apply_checked(graph, delta)
        done.append(delta)
        nodes = [*delta.added, *(after for _, after in delta.changed)]
        self._unpack(nodes, delta.info is not None, done)
        if graph.info.drops_uncalled_functions and graph.functions:
            # Only a step that changes the model's own fields pays for a search of the whole.
            called = {c.name for node in delta.removed for c in callees(graph, node)}
            unused = (name for name in called if not graph.with_op(name.partition(":")[0]))
            idle = uncalled(graph) if delta.info else [graph.functions[name] for name in unused]
            self._apply(_removal(graph, with_bodies(graph, idle)), done)
        if sum(map(bool, done)) <= 1:
            return delta
        return Delta.composed(done) or Delta(info=(graph.info, graph.info))

    def _avoid(self, node: int) -> int:
        self._next_id = max(self._next_id, node + 1)
        return node

    def _unpack(self, nodes: list[Node], functions_changed: bool, done: list[Delta]) -> None:
        try:
            for node in nodes:
                if part := definition_of(node.dialect).functions.unpack_bodies(node):
                    bare = replace(part[0], id=node.id, scope=node.scope)
                    self._apply(Delta(changed=((node, bare),)), done)
                    self._refill(bare, part, done)
            if functions_changed:
                self._unpack_functions(done)
        except ModelError as error:
            raise DamageError(str(error)) from None

    def _refill(self, owner: Node, part: Graph, done: list[Delta]) -> None:
        members = with_bodies(self._graph, [owner.id])[1:]
        if not _is_same(self._graph, members, part, owner):
            self._apply(_removal(self._graph, members), done)
            self._add(part, owner, done)

    def _unpack_functions(self, done: list[Delta]) -> None:
        graph = self._graph
        info, parts = definition_of(graph.info.format).functions.unpack_functions(graph.info)
        if parts:
            self._apply(Delta(info=(graph.info, info)), done)
        stale = dict(graph.functions)
        for part in parts:
            old = stale.get(part[0].name)
            if old is not None and _is_same(graph, with_bodies(graph, [old]), part, None):
                del stale[part[0].name]
                continue
            if old is not None:
                self._apply(_removal(graph, with_bodies(graph, [stale.pop(part[0].name)])), done)
            self._add(part, None, done)
        self._apply(_removal(graph, with_bodies(graph, list(stale.values()))), done)

    def _add(self, part: Graph, owner: Node | None, done: list[Delta]) -> None:
        self._apply(placed(part, self._next_id, owner), done)
        self._next_id += len(part)

    def _apply(self, delta: Delta, done: list[Delta]) -> None:
        if delta:
            apply_checked(self._graph, delta)
            done.append(delta)


def _removal(graph: Graph, nodes: list[int]) -> Delta:
    edges = {edge for n in nodes for edge in (*graph.in_edges(n), *graph.out_edges(n))}
    return Delta(removed=tuple(graph.in_order(nodes)), removed_edges=tuple(sorted(edges)))


def _is_same(graph: Graph, members: list[int], part: Graph, owner: Node | None) -> bool:
    if not members:
        return False
    now, new = _removal(graph, members), placed(part, min(members), owner)
    nodes = sorted(now.removed, key=lambda node: node.id)
    edges = set(now.removed_edges)
    return list(map(_key, nodes)) == list(map(_key, new.added)) and edges == set(new.added_edges)


def _key(node: Node) -> object:
    """A tensor that is read twice is two objects, so it goes by its content."""

    def content(value: Any) -> Any:
        return (value.dtype, value.shape, value.digest) if getattr(value, "readable", 0) else value

    attrs = {name: content(value) for name, value in node.attrs.items()}
    return replace(node, attrs=attrs, data=None), content(node.data)


def packed_nodes(graph: Graph) -> Iterator[Node]:
    """The nodes as the release that wrote format 1 read them, as far as autosaves tell."""
    owners = [node.id for node in graph if node.isolated]
    inner = set(with_bodies(graph, [n for owner in owners for n in graph.owned_by(owner)]))
    for node in map(graph.__getitem__, sorted(graph.ids)):
        if node.id in inner or node.kind is Kind.FUNCTION:
            continue
        if node.isolated:
            node = replace(
                node, attrs=definition_of(node.dialect).functions.packed_attrs(graph, node)
            )
        yield node


def renumbered(spelled: Any, new_id: Callable[[int], int], key: str = "") -> Any:
    """A step's JSON with other ids. What is malformed is left for the reader to report."""
    if isinstance(spelled, dict):
        if key == "roles":
            return {role: renumbered(node, new_id, "id") for role, node in spelled.items()}
        if key in ("", "delta", "added", "changed"):
            return {name: renumbered(value, new_id, name) for name, value in spelled.items()}
    elif isinstance(spelled, list):
        if key in ("nodes", "removed", "added", "changed"):
            return [renumbered(item, new_id, key) for item in spelled]
        if key in ("removed_edges", "added_edges"):
            return [renumbered(item, new_id, "edge") for item in spelled]
        if key in ("edge", "scope"):
            places = enumerate(spelled)
            return [item if at % 2 else renumbered(item, new_id, "id") for at, item in places]
    elif isinstance(spelled, int) and key in ("id", "anchor", "nodes", "removed"):
        return new_id(spelled)
    return spelled

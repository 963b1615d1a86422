"""A selection as a pattern, and the other places where that fits."""

from __future__ import annotations

import builtins
import keyword
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.catalogue import Argument
from passlens.core.dialects.traits import Trait
from passlens.core.editing.cutting import reachable
from passlens.core.errors import UsageError
from passlens.core.graph import Array, Graph, Kind, Node, Value, topological
from passlens.core.limits import MAX_RULE_SWAPS
from passlens.core.rewrite import NodeView, const, op, value
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.pattern import OpPattern, Pattern, ValuePattern
from passlens.core.rewrite.siblings import first_fit, twin_before
from passlens.core.rewrite.workspace import Workspace

MOST_NODES = 120
"""The matcher recurses along a pattern."""
_MOST_ELEMENTS = 8
_RESERVED = frozenset(
    ("also", "bind", "const", "edit", "graph", "m", "no_match", "op", "root", "rule", "value")
)


@dataclass(frozen=True, slots=True)
class Motif:
    """`parts` are in the order of the graph. The pattern ends on `root`, and on `other_ends`.

    `origins` holds, for each role of a part, the selected node.
    """

    parts: tuple[OpPattern, ...]
    root: OpPattern
    other_ends: tuple[OpPattern, ...]
    origins: Mapping[str, Node]


def motif_of(graph: Graph, selection: Sequence[Node], exact: bool) -> Motif:
    """With `exact`, attributes and small constants belong to the pattern too."""
    chosen = {node.id for node in selection if node.kind is Kind.OP}
    _check(graph, chosen, {node.id for node in selection if node.kind is Kind.INPUT})
    roles = _Roles()
    parts: dict[int, OpPattern] = {}
    outside: dict[Value, Pattern] = {}

    def source(read: Value, reader: str, port: int) -> Pattern:
        node = graph[read.node]
        if read.node in parts:
            part = parts[read.node]
            has_several = any(len(graph[peer].outputs) > 1 for peer in graph.with_op(node.full_op))
            return part.output(read.port) if has_several else part
        if node.kind is Kind.CONSTANT and node.data is not None and node.data.readable:
            small = exact and 0 < node.data.size <= _MOST_ELEMENTS
            values = _plain_array(node.data.array) if small else None
            return const(values, role=roles.new(f"{reader}_in{port}"))
        if read not in outside:
            outside[read] = value(roles.new("x"))
        return outside[read]

    read = {each.node for node in chosen for each in graph.inputs(node) if each}
    nodes = [graph[at] for at in topological(graph) if at in chosen]
    swapping = {node.id for node in nodes if _commutes(graph, node)}
    may_swap = len(chosen - read) == 1 and len(swapping) <= MAX_RULE_SWAPS
    for node in nodes:
        role = roles.new(_identifier(node.op))
        reads = enumerate(graph.inputs(node.id))
        inputs = [each and source(each, role, port) for port, each in reads]
        while inputs and inputs[-1] is None:
            inputs.pop()
        # Each part means just what its text does, so that the two kinds of rule agree.
        is_open = _may_be_a_number(graph, node, inputs) or (node.id in swapping and not may_swap)
        parts[node.id] = op(
            node.full_op,
            *inputs,
            role=role,
            either_order=node.id in swapping and not is_open and inputs[0] is not inputs[1],
            input_count=None if is_open else len(inputs),
            settings={name: v for name, v in node.attrs.items() if exact and _is_plain(name, v)},
        )
    ends = [parts[node] for node in parts if node not in read]
    if not ends:
        raise UsageError("the selected nodes form a loop, which no pattern can describe")
    origins = {part.role: graph[node] for node, part in parts.items()}
    return Motif(tuple(parts.values()), ends[-1], tuple(ends[:-1]), origins)


def operands_of(graph: Graph, op_type: str, inputs: int) -> Sequence[Argument | None]:
    """The operands up to an op's last input. Only a dialect that mixes in numbers names them."""
    catalogue = definition_of(graph.info.format).catalogue
    length = inputs
    while found := catalogue.arguments(graph, op_type, length):
        if sum(each.takes_tensor for each in found) == inputs:
            return found
        length += 1
    return [None] * inputs


def _may_be_a_number(graph: Graph, node: Node, inputs: Sequence[Pattern | None]) -> bool:
    last = operands_of(graph, node.full_op, len(inputs))[-1] if inputs else None
    return bool(last and last.takes_number and isinstance(inputs[-1], ValuePattern))


def _commutes(graph: Graph, node: Node) -> bool:
    dialect, inputs = definition_of(graph.info.format), graph.inputs(node.id)
    ops = dialect.catalogue.symmetric.union(dialect.ops.named(Trait.COMMUTATIVE))
    return node.full_op in ops and len(inputs) == 2 and all(inputs)


def occurrences(space: Workspace, motif: Motif) -> list[Outcome]:
    """The matches of the motif's rule in file order, less the one that stands for the selection."""
    graph, ends = space.graph, motif.other_ends
    candidates = (node for name in motif.root.spellings for node in graph.with_op(name))
    own = motif.origins[motif.root.role].id
    places: dict[int, Outcome] = {}
    twins: dict[int, int] = {}
    for anchor in graph.in_order(candidates):
        if (whole := first_fit(motif.root, ends, NodeView(space, anchor))) is None:
            continue
        if twin := twin_before(ends, whole):
            twins[anchor.id] = twins.get(twin.id, twin.id)
            continue
        roles = {role: whole.bound[role][1].producer.id for role in motif.origins}
        nodes = tuple(dict.fromkeys([anchor.id, *roles.values()]))
        names = tuple(graph[node].label for node in nodes)
        places[anchor.id] = Outcome("selection", Verdict.MATCHES, anchor.id, nodes, names, roles)
    selected = {node.id for node in motif.origins.values()}
    same = (anchor for anchor, place in places.items() if set(place.nodes) == selected)
    places.pop(next(same, twins.get(own, own)), None)
    return list(places.values())


def _check(graph: Graph, chosen: set[int], inputs: set[int]) -> None:
    if not chosen:
        raise UsageError("select at least one operation")
    if len(chosen) > MOST_NODES:
        raise UsageError(f"a pattern holds up to {MOST_NODES} operations, not {len(chosen):,}")
    members = chosen | inputs

    def neighbours(node: int) -> list[int]:
        edges = (edge for edge in (*graph.in_edges(node), *graph.out_edges(node)))
        ends = (end for e in edges if e.carries_data for end in (e.source, e.target))
        return [end for end in ends if end in members]

    first = graph.in_order(chosen)[0]
    if apart := graph.in_order(chosen - reachable([first.id], neighbours)):
        raise UsageError(
            f"{first.label} and {apart[0].label} are not connected; select the nodes between them"
        )


class _Roles:
    """Names that can be roles and Python variables."""

    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()

    def new(self, wish: str) -> str:
        if wish in _RESERVED or keyword.iskeyword(wish) or hasattr(builtins, wish):
            wish = f"{wish}_op"
        self._taken[wish] += 1
        return wish if self._taken[wish] == 1 else self.new(f"{wish}_{self._taken[wish]}")


def _identifier(op_type: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", op_type.replace("MatMul", "Matmul")).lower()
    name = re.sub(r"[^a-z0-9]+", "_", words).strip("_")
    return name if name[:1].isalpha() else f"node_{name}".rstrip("_")


def _is_plain(name: str, attribute: Any) -> bool:
    items = attribute if type(attribute) is tuple else (attribute,)
    return not name.startswith("_") and all(
        isinstance(item, int | str) or (isinstance(item, float) and math.isfinite(item))
        for item in items
    )


def _plain_array(array: Array) -> Array | None:
    return array if array.dtype.kind in "biuf" and np.isfinite(array).all() else None

"""Tries an edit out: refuses it if it is wrong where it is made, and follows it downstream."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from passlens.core.dialects import definition_of
from passlens.core.dialects.hints import hints
from passlens.core.editing.interface import as_stated
from passlens.core.errors import EditError
from passlens.core.graph import UNKNOWN, Delta, Fact, Kind, Node, Shape, topological
from passlens.core.graph.dims import name_of, product
from passlens.core.rewrite.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Review:
    """`delta` also corrects the shapes that the file states. `warning` names a node that broke."""

    delta: Delta
    warning: str = ""


def review(space: Workspace, delta: Delta) -> Review:
    """An error further down is no reason to refuse, since the next edit may mend it."""
    graph = space.graph
    touched = delta.touched - {node.id for node in delta.removed}
    below = graph.descendants(node for node in touched if node in graph)
    before = {node: (_inputs(space, node), problem(space, node)) for node in below}
    constants = (node.id for node, _ in delta.changed if node.kind is Kind.CONSTANT)
    edited = touched.union(*map(graph.successors, constants))
    altered = {node.id for node, _ in delta.changed}
    signatures = {
        node.id: definition_of(node.dialect).catalogue.signature(
            graph, node.full_op, node if node.id in graph else None
        )
        for node in (*delta.added, *(graph[node] for node in touched if node in graph))
        if node.kind is Kind.OP and (node.id not in graph or not before[node.id][1])
    }
    parts, warning = [delta], ""
    with space.trial() as apply:
        apply(delta)
        for at, signature in signatures.items():
            signature.check(graph[at], graph.inputs(at))
        for at in (node for node in topological(graph) if node in below or node in touched):
            node, now = graph[at], _inputs(space, at)
            was, old_problem = before.get(at, (now, ""))
            if was != now or at in altered:
                holds = at not in altered and len(was) == len(now) and all(map(_narrows, was, now))
                if (restated := _restated(node, was, now, holds)) != node:
                    parts.append(Delta(changed=((node, restated),)))
                    apply(parts[-1])
            if not old_problem and (found := problem(space, at)):
                if at in edited:
                    raise EditError(f"{node.label} could not run: {found}")
                warning = warning or f"{node.label} cannot run now: {found}"
    return Review(Delta.composed(parts), warning)


def problems(space: Workspace) -> dict[int, str]:
    """For each operation that cannot run, by id, a sentence that says why."""
    graph = space.graph
    found = ((node, problem(space, node)) for node in topological(graph))
    return {node: f"{graph[node].label} cannot run: {why}" for node, why in found if why}


def problem(space: Workspace, at: int) -> str:
    """Why a node cannot run, as far as is known."""
    node, inferred = space.graph[at], space.facts.proved.of_node(at)
    failures = (text for _, text in inferred.notes if text.startswith("could not be inferred: "))
    if found := inferred.error or next(failures, "").partition(": ")[2]:
        return found
    if node.full_op in hints(node).reshapes and (inputs := _inputs(space, at)) and inputs[0]:
        old, new = inputs[0].shape, inferred.output(0).shape
        if old and new and old.static and new.static and product(old) != product(new):
            return f"{old} cannot be reshaped to {new}"
    if node.kind is not Kind.OP:
        return ""
    read = [fact.dtype for fact in _inputs(space, at) if fact]
    types = definition_of(node.dialect).catalogue.tied_types(node, read)
    names = list(dict.fromkeys(str(dtype) for dtype in types if dtype is not None))
    return f"it mixes the types {' and '.join(names)}" if len(names) > 1 else ""


def _inputs(space: Workspace, node: int) -> list[Fact | None]:
    return [value and space.facts.proved(value) for value in space.graph.inputs(node)]


def _narrows(old: Fact | None, new: Fact | None) -> bool:
    """Whether the shapes that followed from the old tensor still follow from the new."""
    if old is None or new is None:
        return old is new
    may_be_sizes = old.data is not None and len(old.data.shape) <= 1
    if str(old.dtype) != str(new.dtype) or (may_be_sizes and old.data != new.data):
        return False
    if old.shape is None or new.shape is None or old.rank != new.rank:
        return old.shape is None
    pairs = zip(old.shape, new.shape, strict=True)
    return all(a == b or name_of(a) is None for a, b in pairs)


def _restated(
    node: Node, was: Sequence[Fact | None], now: Sequence[Fact | None], holds: bool
) -> Node:
    if node.kind is Kind.OUTPUT and now and now[0] and (stated := node.outputs[0].stated):
        stated = stated if holds else _loosened(stated)
        end = replace(node.outputs[0], stated=_merged(as_stated(now[0]), stated))
        return replace(node, outputs=(end,)) if stated != Fact() else node
    if node.kind is not Kind.OP or holds:
        return node
    retyped = [str(f and f.dtype) for f in was[:1]] != [str(f and f.dtype) for f in now[:1]]
    restated = definition_of(node.dialect).catalogue.restated
    outputs = (
        replace(output, stated=output.stated and restated(node, output.stated, retyped))
        for output in node.outputs
    )
    return replace(node, outputs=tuple(outputs))


def _loosened(fact: Fact) -> Fact:
    return replace(fact, shape=fact.shape and Shape([UNKNOWN] * len(fact.shape)))


def _merged(found: Fact, stated: Fact) -> Fact:
    if found.container:
        return found
    shape = stated.shape if found.shape is None else found.shape
    if shape and stated.shape and len(shape) == len(stated.shape):
        shape = Shape(b if a == UNKNOWN else a for a, b in zip(shape, stated.shape, strict=True))
    return Fact(stated.dtype if found.dtype is None else found.dtype, shape)

"""Pairs the inputs and the outputs of models in different formats."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeVar

from passlens.core.accuracy.across.likeness import Axes, Sizes, orders, usual_orders
from passlens.core.errors import UsageError
from passlens.core.graph import Fact, Graph, Kind, Node, Shape, Value
from passlens.core.graph.ends import model_inputs, model_outputs

T = TypeVar("T")
_NAMES_SHOWN = 4


def plain(name: str) -> str:
    """A name without what converters change: `a/b:0` may become `a/b` or `a_b`."""
    return re.sub(r"\W", "_", name.removesuffix(":0"))


def inputs_across(before: Graph, after: Graph) -> list[tuple[Node, Node]]:
    """Raises UsageError unless every input has a partner."""
    ours, theirs = (
        {node.label: node for node in model_inputs(graph) if node.data is None}
        for graph in (before, after)
    )
    if len(ours) != len(theirs):  # converters drop the inputs that nothing reads
        ours, theirs = (
            {name: node for name, node in side.items() if _is_read(graph, node)}
            for side, graph in ((ours, before), (theirs, after))
        )
    if len(ours) != len(theirs):
        first, second = (_listed(list(side)) for side in (ours, theirs))
        raise UsageError(
            f"the models have different inputs: the first has {first} and the second {second}"
        )
    return [(ours[name], node) for name, node in _partners(ours, theirs).items()]


def outputs_across(before: Graph, after: Graph) -> dict[str, tuple[Value, Value]]:
    """Computed outputs that share a name, and the rest in order if each model has as many."""
    ours, theirs = (
        {name: v for name, v in model_outputs(graph).items() if graph[v.node].kind is Kind.OP}
        for graph in (before, after)
    )
    return {name: (ours[name], v) for name, v in _partners(ours, theirs).items()}


def layouts_of(node: Node, shape: Sizes) -> tuple[Axes, ...]:
    """The ways in which an input can take data of this shape, likeliest first."""
    stated, rank = (node.outputs[0].stated or Fact()).shape, len(shape)
    forms = [shape]
    if rank > 2:
        forms += [(shape[0], shape[-1], *shape[1:-1]), (shape[0], *shape[2:], shape[1])]
    for form in forms:
        if stated is None or _fits(stated, form):
            found = orders(form, shape)
            return tuple(axes for axes in found if axes in usual_orders(rank))
    raise UsageError(
        f'the models have different inputs: "{node.label}" is {Shape(shape)} and then {stated}'
    )


def _is_read(graph: Graph, node: Node) -> bool:
    return any(graph[edge.target].kind is Kind.OP for edge in graph.readers(Value(node.id)))


def _fits(stated: Shape, sizes: Sizes) -> bool:
    pairs = zip(stated, sizes, strict=False)
    return len(stated) == len(sizes) and all(a == b for a, b in pairs if isinstance(a, int))


def _partners(ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
    left = dict(theirs)
    found = {name: left.pop(name) for name in ours if name in left}
    spelled = {plain(name): name for name in left}
    for name in ours:
        if name not in found and plain(name) in spelled:
            found[name] = left.pop(spelled.pop(plain(name)))
    if len(rest := [name for name in ours if name not in found]) == len(left):
        found.update(zip(rest, left.values(), strict=True))
    return {name: found[name] for name in ours if name in found}


def _listed(names: list[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:_NAMES_SHOWN]) or "none"
    return shown + (f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else "")

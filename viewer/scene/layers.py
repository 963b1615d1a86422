"""Chooses the folds that a large model opens with."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice

from passlens.core.dialects.structure import scopes_of
from passlens.core.graph import Graph, Kind
from passlens.viewer.scene.nesting import Nest

_MOST_UNFOLDED = 300
_SAMPLED = 100
_NUMBERED = re.compile(r"\d+$")


def opens_folded(graph: Graph) -> bool:
    """Judges by a sample of the nodes, so that a model with no scopes pays next to nothing."""
    if graph.op_count <= _MOST_UNFOLDED:
        return False
    # A stride that is prime does not keep in step with the layers.
    stride = next((n for n in (997, 97, 13) if n * _SAMPLED <= graph.op_count), 3)
    ops = (node for node in graph if node.kind is Kind.OP)
    found = [scopes_of(node) for node in islice(ops, 0, None, stride)]
    return len(set(found) - {()}) > 1 and 2 * max(Counter(found).values()) <= len(found) + 1


def layer_folds(root: Nest) -> set[Nest]:
    """Every scope but those around the repeated blocks, or around most of the model."""
    opened, waiting = {root}, [root]
    for nest in waiting:
        blocks = _blocks_in(nest)
        for child in nest.children.values():
            if child in blocks and not _is_list_of_blocks(child):
                continue
            waiting.append(child)
            if child.body or 2 * child.ops > root.ops:
                opened.update(child.outwards())
        if 2 * sum(block.ops for block in blocks) > nest.ops:
            opened.update(nest.outwards())
    return {n for n in root.inwards() if n.can_fold and not n.body and n not in opened}


def first_layer(root: Nest, folded: set[Nest]) -> Nest | None:
    """Where the camera starts: a model's prelude of masks and positions may fill the screen."""
    opened = [root]
    for nest in opened:
        if blocks := _blocks_in(nest) & folded:
            return min(blocks, key=lambda block: block.id)
        opened += (child for child in nest.children.values() if child not in folded)
    return None


def _blocks_in(nest: Nest) -> set[Nest]:
    """The scopes that differ from a sibling only in their last number."""
    named = (each for each in nest.children.values() if each.can_fold and not each.body)
    stems = {each: _NUMBERED.sub("", each.name) for each in named if each.name[-1:].isdigit()}
    counts = Counter(stems.values())
    return {each for each, stem in stems.items() if counts[stem] > 1}


def _is_list_of_blocks(nest: Nest) -> bool:
    """As a stage of a ResNet is."""
    return sum(block.ops for block in _blocks_in(nest)) == nest.ops

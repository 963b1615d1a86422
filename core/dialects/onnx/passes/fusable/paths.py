"""Short walks along the flow of data."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from passlens.core.rewrite import NodeView

_MAX_NODES = 64


def downstream(start: NodeView, through: Collection[str], depth: int) -> Iterator[NodeView]:
    """The node and those within `depth` steps of it, with only `through` in between."""
    steps, queue = {start: 0}, [start]
    for node in queue:
        yield node
        if steps[node] < depth and (node == start or node.op in through):
            for output in node.outputs:
                for reader in output.readers:
                    if reader not in steps and len(queue) < _MAX_NODES:
                        steps[reader] = steps[node] + 1
                        queue.append(reader)


def upstream(start: NodeView, through: Collection[str], depth: int) -> Iterator[NodeView]:
    """Like `downstream`, against the flow."""
    steps, queue = {start: 0}, [start]
    for node in queue:
        yield node
        if steps[node] < depth and (node == start or node.op in through):
            for source in filter(None, node.inputs):
                if source.producer not in steps and len(queue) < _MAX_NODES:
                    steps[source.producer] = steps[node] + 1
                    queue.append(source.producer)

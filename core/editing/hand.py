"""An `Edit` that may also change what rules must leave alone: names, inputs and outputs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from passlens.core.graph import Edge, Kind, Node, Value
from passlens.core.rewrite import Edit, NodeView, ValueView
from passlens.core.rewrite.workspace import Workspace


class HandEdit(Edit):
    def __init__(self, space: Workspace, anchor: int) -> None:
        super().__init__(space, NodeView(space, space.graph[anchor]))

    def node(self, node: int) -> NodeView:
        return NodeView(self._space, self._draft[node])

    def tensor(self, value: Value) -> ValueView:
        return ValueView(self.node(value.node), value.port)

    def keep_unread_ops(self) -> None:
        """The next edit may connect them again."""
        self._draft.lasting = (*self._draft.lasting, Kind.OP)

    def change(self, node: int, **fields: Any) -> None:
        self._change(self.node(node), **fields)

    def change_output(self, value: Value, **fields: Any) -> None:
        outputs = list(self._draft[value.node].outputs)
        outputs[value.port] = replace(outputs[value.port], **fields)
        self.change(value.node, outputs=tuple(outputs))

    def put(self, node: Node, source: Value | None = None) -> None:
        """Add a ready-made node, whose id is the graph's next."""
        self._draft.nodes[node.id] = node
        if source is not None:
            self._draft.join(Edge(*source, node.id, 0))

    def move(self, edge: Edge, source: Value) -> None:
        self._draft.cut(edge)
        self._draft.join(Edge(*source, edge.target, edge.target_port))

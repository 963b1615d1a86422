"""Keeps writes and effects in order through an edit, which may make or end the need for that."""

from __future__ import annotations

from passlens.core.dialects.control_flow import ControlFlow
from passlens.core.dialects.torch.effects import control_edges
from passlens.core.dialects.torch.memory import Memory
from passlens.core.graph import CONTROL, Edge


class TorchControl(ControlFlow):
    def prepare(self) -> None:
        draft = self.draft
        if not self._bears_on_order():
            return
        every = [*draft.graph.ids, *(node for node in draft.nodes if node not in draft.graph)]
        going = self._going()
        staying = {node for node in every if node not in going}
        edges = [edge for node in every for edge in draft.in_edges(node)]
        kept = [edge for edge in edges if edge.source in staying and edge.target in staying]
        needed = control_edges(map(draft.__getitem__, staying), kept)
        for edge in sorted({edge for edge in edges if edge.target_port == CONTROL} - {*needed}):
            draft.cut(edge)
        for edge in needed:
            draft.join(edge)

    def _bears_on_order(self) -> bool:
        draft = self.draft
        before, after = Memory(draft.graph), Memory(draft)
        ends = (end for edge in draft.cut_edges for end in (edge.source, edge.target))
        touched = {*draft.nodes, *draft.doomed, *draft.fed(), *ends}
        return (
            any(edge.target_port == CONTROL for edge in draft.cut_edges)
            or any(after.behaviour(node).ordered for node in (*draft.nodes, *draft.doomed))
            or any(map(self._was_ordered, self._going()))
            or any(each.shows_writes for node in touched for each in after.around(node))
            or any(
                each.shows_writes
                for node in touched
                if node in draft.graph
                for each in before.around(node)
            )
        )

    def _was_ordered(self, node: int) -> bool:
        graph = self.draft.graph
        edges = (*graph.in_edges(node), *graph.out_edges(node)) if node in graph else ()
        return any(edge.target_port == CONTROL for edge in edges)

    def _going(self) -> set[int]:
        """What the edit leaves unread. Having to come before a write is no reason to stay."""
        draft, memory, going = self.draft, Memory(self.draft), set[int]()

        def keeps(edge: Edge) -> bool:
            if edge.target_port != CONTROL:
                return edge.target not in going
            does = memory.behaviour(edge.source)
            return bool(does.writes or does.ordered) and edge.source not in draft.doomed

        fresh = (node for node in draft.nodes if node not in draft.graph)
        suspects = [*fresh, *draft.doomed, *(edge.source for edge in draft.cut_edges)]
        while suspects:
            node = suspects.pop()
            if node in going or any(map(keeps, draft.out_edges(node))):
                continue
            does = memory.behaviour(node)
            is_new_effect = node not in draft.graph and (does.writes or does.ordered)
            if node in draft.doomed or not (is_new_effect or draft[node].kind in draft.lasting):
                going.add(node)
                suspects += (edge.source for edge in draft.in_edges(node))
        return going

"""Keeps TensorFlow's control edges, branches and loops whole through an edit."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from passlens.core.dialects.control_flow import ControlFlow
from passlens.core.graph import CONTROL, Edge, Value
from passlens.core.rewrite.draft import Draft
from passlens.core.rewrite.outcome import refuse

_BRANCHES = ("Switch", "RefSwitch")
_MERGES = ("Merge", "RefMerge")
_GATES = (*_BRANCHES, *_MERGES, "Enter", "RefEnter", "Exit", "RefExit")
_MAX_BYPASSED = 256  # far more than a pattern spans; it keeps a step's cost off the graph's size


class TensorFlowControl(ControlFlow):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._in_branch: set[int] = set()
        self._first_heirs: list[int] | None = None

    def removing(self, node: int) -> None:
        if self._only_fed_merges(node):
            self._in_branch.add(node)

    def released(self, prerequisite: int, node: int) -> None:
        if node not in self._in_branch:
            if self._first_heirs is None:
                self._first_heirs = self._heirs()
            self._bequeath(prerequisite, self._first_heirs)

    def _only_fed_merges(self, node: int) -> bool:
        """A branch that goes with its Merge takes its conditions along, or they would stop all."""
        draft = self.draft
        edges = list(draft.graph.out_edges(node)) if node in draft.graph else []
        return bool(edges) and all(
            edge.target in self._in_branch
            or (
                edge.carries_data and edge.target in draft.gone and draft[edge.target].op in _MERGES
            )
            for edge in edges
        )

    def _heirs(self) -> list[int]:
        """The nodes that take over the work of those that go: the new ones, else the readers."""
        draft = self.draft
        fed = draft.fed()
        return [node for node in fed if node not in draft.graph] or fed

    def finish(self) -> None:
        """A node that is bypassed, but stays for other readers, hands on its control edges too."""
        draft = self.draft
        heirs = [heir for heir in self._heirs() if heir not in draft.gone]
        rerouted = (edge.source for edge in draft.cut_edges if edge.target not in draft.gone)
        if not heirs or any(draft[node].op in _GATES for node in rerouted):
            return  # a rule that reroutes a Switch or a Merge itself means to change the flow
        for node in draft.gone:
            if draft[node].op in _GATES and node not in draft.doomed:
                refuse(f"it would remove {draft[node].label}, which is part of a branch or a loop")
        readers = {*heirs, *(node for node in draft.fed() if node in draft.graph)}
        seen: set[Value] = set()
        bypassed = deque(edge.value for edge in draft.cut_edges if edge.carries_data)
        prerequisites: dict[int, None] = {}
        while bypassed and len(seen) < _MAX_BYPASSED:
            value = bypassed.popleft()
            if value in seen or value.node in draft.gone:
                continue
            if any(draft.reads(reader, value) for reader in readers):
                continue
            seen.add(value)
            source = draft[value.node]
            if source.op in _BRANCHES:
                refuse(f"the result would no longer depend on the branch taken at {source.label}")
            for edge in () if source.op in _GATES else draft.in_edges(source.id):
                if edge.carries_data:
                    bypassed.append(edge.value)
                else:
                    prerequisites[edge.source] = None
        for prerequisite in prerequisites:
            self._bequeath(prerequisite, heirs)

    def _bequeath(self, prerequisite: int, heirs: Iterable[int]) -> None:
        """What had to run before a removed node must still run before its work is used."""
        draft = self.draft
        for heir in heirs:
            if heir in draft.gone or heir == prerequisite:
                continue
            if draft[heir].op == "Merge":
                refuse(f"the control edge from {draft[prerequisite].label} cannot move to a Merge")
            draft.join(Edge(prerequisite, CONTROL, heir, CONTROL))

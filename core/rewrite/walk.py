"""A pass that is a function: it walks the whole graph and commits edits one by one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Never, Unpack

from passlens.core.errors import EditError
from passlens.core.graph import Delta, Kind, Node
from passlens.core.rewrite.edit import Edit
from passlens.core.rewrite.outcome import Outcome, Stop, Verdict, fail
from passlens.core.rewrite.passes import Finder, Options, Pass, check_parameters, pass_fields
from passlens.core.rewrite.plan import PlanFinder
from passlens.core.rewrite.views import GraphView, NodeView
from passlens.core.rewrite.workspace import Workspace


class _Block:
    """Stands for an edit until its `with` block is entered, and says so if it is used as one."""

    def __init__(self, block: AbstractContextManager[Edit]) -> None:
        self._block = block

    def __enter__(self) -> Edit:
        return self._block.__enter__()

    def __exit__(self, *raised: Any) -> bool | None:
        return self._block.__exit__(*raised)

    def __getattr__(self, name: str) -> Never:
        raise AttributeError(f"write `with graph.edit(node) as edit:`, and edit.{name} inside it")


class Walk(GraphView):
    """The graph as a graph pass sees it: each edit shows as soon as its `with` block ends."""

    def __init__(
        self,
        name: str,
        space: Workspace,
        apply: Callable[[Delta], None],
        wanted: Callable[[int], bool],
    ) -> None:
        super().__init__(space)
        self._name = name
        self._apply = apply
        self._wanted = wanted
        self._outcomes: list[Outcome] = []
        self._visited: Node | None = None
        self._limit = 1000 + 10 * len(space.graph)

    def walk(self, *ops: str) -> Iterator[NodeView]:
        """Like `nodes`, but it passes over those that an edit has removed in the meantime."""
        graph = self._space.graph
        for node in self.nodes(*ops):
            if node.id in graph:
                self._visited, self._space.visiting[0] = graph[node.id], node.id
                yield NodeView(self._space, self._visited)

    def edit(self, anchor: NodeView) -> AbstractContextManager[Edit]:
        """One step, at this node. A refusal in the block drops the edit, and the walk goes on."""
        return _Block(self._editing(anchor))

    @contextmanager
    def _editing(self, anchor: NodeView) -> Iterator[Edit]:
        if anchor.id not in self._space.graph:
            raise EditError(f"{anchor.name} was removed by an earlier edit")
        if len(self._outcomes) >= self._limit:
            fail(f"{self._name} was stopped after {self._limit:,} edits, as it seems never to end")
        self._visited, edit = anchor.record, Edit(self._space, anchor)
        self._space.visiting[0] = anchor.id
        try:
            yield edit
        except Stop as stop:
            self._note(anchor.record, stop.verdict, str(stop))
            return
        if not self._wanted(anchor.id):
            self._note(anchor.record, Verdict.SKIPPED)
        elif delta := edit.delta():
            gone = (node for node in delta.removed if node.kind is Kind.OP)
            others = [*gone, *(node.record for node in edit.rewired.values())]
            self._note(anchor.record, Verdict.MATCHES, "", delta, others)
            self._apply(delta)
        else:
            self._note(anchor.record, Verdict.NO_MATCH, "its edit there changes nothing")

    def _note(
        self,
        anchor: Node,
        verdict: Verdict,
        reason: str = "",
        delta: Delta | None = None,
        others: Sequence[Node] = (),
    ) -> None:
        nodes = {node.id: node.label for node in (anchor, *others)}
        ids, names = tuple(nodes), tuple(nodes.values())
        self._outcomes.append(
            Outcome(self._name, verdict, anchor.id, ids, names, {}, reason, delta)
        )


@dataclass(frozen=True, eq=False)
class GraphPass(Pass):
    def finder(self, space: Workspace) -> Finder:
        return PlanFinder(self.name, space, partial(self._plan, space))

    def _plan(self, space: Workspace, wanted: Callable[[int], bool]) -> list[Outcome]:
        crash = None
        with space.trial() as apply:
            walk = Walk(self.name, self.sees(space), apply, wanted)
            try:
                self.function(walk)
            except (Exception, SystemExit) as error:
                crash = self.verdict_of(error)
            # The error needs a node that is there both before and after the edits.
            last = walk._visited
            suspects = [*([last] if last else []), *space.graph.of_kind(Kind.OUTPUT)]
            lasting = [node for node in suspects if node.id in space.graph]
        if crash is not None and (
            anchor := next((n for n in lasting if n.id in space.graph), None)
        ):
            walk._note(anchor, *crash)
        return walk._outcomes


def graph_pass(
    *unbracketed: Never, **options: Unpack[Options]
) -> Callable[[Callable[[Walk], None]], GraphPass]:
    """Make a pass from a function that takes the whole graph. The options are those of `rule`."""
    if unbracketed:
        raise TypeError('@graph_pass needs brackets, as in @graph_pass() or @graph_pass(name="x")')

    def build(function: Callable[[Walk], None]) -> GraphPass:
        check_parameters(function, "graph")
        fields: dict[str, Any] = pass_fields(function, options)
        return GraphPass(**fields)

    return build

"""The child's copy of one graph, with the finders of the user's passes on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from passlens.core.graph import Delta
from passlens.core.process.rules.messages import Applied, Revisited
from passlens.core.rewrite import GraphView
from passlens.core.rewrite.explain import Explanation, explain, near_misses
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.workspace import Workspace

LISTED = Verdict.MATCHES, Verdict.REFUSED, Verdict.ERROR


class Replica:
    """Most methods answer one question about the pass that it names."""

    def __init__(
        self, space: Workspace, passes: Mapping[str, Pass], failed: Sequence[Outcome]
    ) -> None:
        self.space = space
        self._passes, self._failed = passes, failed
        self._finders: dict[str, Finder] = {}
        self._offered: dict[str, Delta] = {}
        self._last_offer: Delta | None = None

    def follow(self, changes: Iterable[Applied | Revisited]) -> None:
        for change in changes:
            if isinstance(change, Revisited):
                self._finder(change.pass_name).revisit(change.anchor)
            else:
                delta, self.space.on_trial = change
                self.space.apply(self._offered[delta] if isinstance(delta, str) else delta)

    def first(self, name: str, settled: Collection[int]) -> Outcome | None:
        outcome = self._finder(name).first(settled)
        self._last_offer = None if outcome is None else outcome.delta
        if self._last_offer is not None:
            self._offered[name] = self._last_offer
        return outcome

    def take_last_offer(self) -> bool:
        if self._last_offer is not None:
            self.space.apply(self._last_offer)
        return self._last_offer is not None

    def at(self, name: str, anchor: int) -> Outcome:
        return self._finder(name).at(anchor)

    def work(self, name: str, nodes: int) -> bool:
        return self._finder(name).work(nodes)

    def seek(self, name: str, nodes: int) -> bool:
        return self._finder(name).seek(nodes)

    def outcomes(self, name: str, since: int) -> tuple[int | None, list[int], list[Outcome]]:
        """The length of the finder's log, the anchors in it from `since` on, and their outcomes.

        A finder that keeps no log gives all its outcomes.
        """
        finder = self._finder(name)
        found = [finder.outcomes(verdict) for verdict in LISTED]
        if not isinstance(finder, RuleFinder):
            return None, [], [outcome for each in found for outcome in each.values()]
        anchors = list(dict.fromkeys(finder.log[since:]))
        return len(finder.log), anchors, [each[a] for a in anchors for each in found if a in each]

    def obstacle(self, name: str) -> str:
        return self._passes[name].obstacle(GraphView(self.space))

    def explain(self, name: str, node: int) -> Explanation:
        return explain(self._passes[name], self._finder(name), self.space, node)

    def near_misses(self, name: str, limit: int) -> list[Explanation]:
        return near_misses(self._passes[name], self._finder(name), self.space, limit)

    def _finder(self, name: str) -> Finder:
        if name not in self._finders:
            finder = self._finders[name] = self._passes[name].finder(self.space)
            if isinstance(finder, RuleFinder):
                finder.failed = {o.anchor: o for o in self._failed if o.pass_name == name}
        return self._finders[name]

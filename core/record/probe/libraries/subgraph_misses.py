"""Keeps the near misses of `torch.fx.replace_pattern`, whose matcher only says yes or no."""

from __future__ import annotations

from typing import Any

from torch.fx import Node

from ..functions import FrameCatcher, code_of, start_of
from ..recorder import Recorder
from .fx_misses import (
    Miss,
    argument_name,
    nodes_to_come_near,
    op_of,
    other_arguments,
    other_op,
    other_users,
    other_value,
    refusal,
    shown,
)
from .fx_watcher import FxWatcher


class Search:
    """One call of `replace_pattern`."""

    def __init__(
        self, recorder: Recorder, watcher: FxWatcher, graph: Any, name: str, pattern: Any
    ) -> None:
        self._recorder, self._watcher, self._graph = recorder, watcher, graph
        self._name, self._source = name, start_of(code_of(pattern))

    def followed(self, accepts: Any) -> Any:
        """The filter, made to tell of each match that it refuses."""

        def filtering(match: Any, *graphs: Any) -> bool:
            catcher = FrameCatcher()
            catcher.wait_for(code_of(accepts))
            try:
                is_accepted = bool(accepts(match, *graphs))
            finally:
                ending = catcher.stop()
            if not is_accepted:
                self._recorder.hooks.guarded(self._refused)(match, accepts, ending)
            return is_accepted

        return filtering

    def explain(self, matcher: Any, graph: Any, matches: list[Any]) -> None:
        if graph is not self._graph or not matcher.pattern_anchors:
            return
        self._graph = None  # a filter may run a matcher of its own
        taken = {node for match in matches for node in _inside(match.nodes_map)}
        least = nodes_to_come_near(sum(n.op.startswith("call") for n in matcher.pattern.nodes))
        anchors = [
            [node for node in graph.nodes if matcher._nodes_are_equal(anchor, node)]
            for anchor in matcher.pattern_anchors
        ]
        for root in anchors[0]:
            miss = None if root in taken else _miss_at(matcher, root, anchors[1:], taken)
            if miss and len(miss.names) >= least:
                self._keep(miss, self._source)

    def _refused(self, match: Any, accepts: Any, ending: Any) -> None:
        code = code_of(accepts)
        reason = refusal(code) if code else "a filter said no"
        self._keep(Miss(_inside(match.nodes_map), reason), ending or start_of(code))

    def _keep(self, miss: Miss, source: Any) -> None:
        self._recorder.attempt(self._watcher, self._name, miss.names, miss.reason, source)


def _inside(pairs: dict[Node, Any]) -> list[Node]:
    return [node for wanted, node in pairs.items() if wanted.op != "placeholder"]


def _miss_at(matcher: Any, root: Node, others: list[list[Node]], taken: set[Node]) -> Miss:
    walk = _Walk(matcher, {})
    if miss := walk.into(matcher.pattern_anchors[0], root):
        return miss
    for at, candidates in enumerate(others, start=1):
        free = [node for node in candidates if node not in walk.pairs.values()]
        walks = {node: _Walk(matcher, dict(walk.pairs)) for node in free}
        tries = [(w.into(matcher.pattern_anchors[at], node), w) for node, w in walks.items()]
        if not tries:
            return Miss(_inside(walk.pairs), "no node gives one of the pattern's other outputs")
        miss, walk = max(tries, key=lambda each: (each[0] is None, len(each[1].pairs)))
        if miss:
            return miss
    inside = _inside(walk.pairs)
    results = [walk.pairs.get(wanted) for wanted in matcher.pattern_returning_nodes]
    for node in inside:
        if node not in results and any(user not in inside for user in node.users):
            return other_users(node, inside)
    if taken.isdisjoint(inside):
        return Miss(inside, "it matches, but replacing it would make a cycle")
    return Miss(inside, "it matches, but overlaps another match")


class _Walk:
    """Goes up a pattern and a graph together. `pairs` gives the graph's part for the pattern's."""

    def __init__(self, matcher: Any, pairs: dict[Node, Any]) -> None:
        self._matcher, self.pairs = matcher, pairs

    def into(self, wanted: Node, node: Node) -> Miss | None:
        self.pairs[wanted] = node
        if wanted.op == "placeholder":
            return None
        if len(wanted.args) == len(node.args) and list(wanted.kwargs) == list(node.kwargs):
            asked, given = ({**dict(enumerate(n.args)), **n.kwargs} for n in (wanted, node))
        elif hasattr(node.target, "_schema"):
            asked, given = _by_schema(wanted), _by_schema(node)
        else:
            return self._miss(node, other_arguments(node, len(wanted.args), wanted.kwargs))
        misses = (self._compare(node, key, asked[key], given[key]) for key in asked)
        return next(filter(None, misses), None)

    def _compare(self, node: Node, key: Any, wanted: Any, found: Any) -> Miss | None:
        argument = argument_name(node, key)
        if isinstance(wanted, (list, tuple)) and isinstance(found, (list, tuple)):
            has_nodes = any(isinstance(each, Node) for each in (*wanted, *found))
            if len(wanted) != len(found):
                return self._miss(node, other_value(argument, found, shown(wanted)))
            pairs = (self._compare(node, key, wanted[at], each) for at, each in enumerate(found))
            miss = next(filter(None, pairs), None)
            return (
                miss
                if has_nodes or not miss
                else self._miss(node, other_value(argument, found, shown(wanted)))
            )
        if not (isinstance(wanted, Node) and isinstance(found, Node)):
            if self._matcher.ignore_literals or (type(wanted) is type(found) and wanted == found):
                return None
            if getattr(wanted, "op", "") != "placeholder":
                return self._miss(node, other_value(argument, found, shown(wanted)))
        if wanted in self.pairs:
            reason = f"{argument} is not what the pattern's {wanted.name} is elsewhere"
            return None if self.pairs[wanted] == found else self._miss(node, reason)
        if isinstance(found, Node) and found in self.pairs.values():
            return self._miss(
                node, f"{argument} is matched already, as another part of the pattern"
            )
        if not self._matcher._nodes_are_equal(wanted, found):
            return self._miss(node, other_op(argument, found, op_of(wanted)))
        return self.into(wanted, found)

    def _miss(self, node: Node, reason: str) -> Miss:
        return Miss([node, *_inside(self.pairs)], reason)


def _by_schema(node: Node) -> dict[Any, Any]:
    return {
        each.name: node.args[at]
        if at < len(node.args)
        else node.kwargs.get(each.name, each.default_value)
        for at, each in enumerate(node.target._schema.arguments)
    }

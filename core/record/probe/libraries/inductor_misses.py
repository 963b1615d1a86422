"""Finds where one of Inductor's patterns stopped matching, by running its own matcher again."""

from __future__ import annotations

from typing import Any

from torch._inductor import pattern_matcher
from torch.fx import Node

from .fx_misses import (
    Miss,
    argument_name,
    op_name,
    op_of,
    other_arguments,
    other_op,
    other_users,
    other_value,
    shown,
)


class _Retry(pattern_matcher.MatchContext):  # type: ignore[misc]
    """`path` ends at the part of the pattern that failed, with what that was tried on."""

    def __init__(self, pattern: Any, node: Node) -> None:
        super().__init__(getattr(pattern, "outputs", [pattern]), graph=node.graph)
        self.path: list[tuple[Any, Any]] = []
        self.reached: list[Node] = []
        self._depth = 0

    def match(self, pattern: Any, node: Any) -> Any:
        depth = self._depth
        self.path[depth:] = [(pattern, node)]
        if _is_op(pattern) and pattern._match_fns(node) and node not in self.reached:
            self.reached.append(node)
        self._depth += 1
        found = super().match(pattern, node)
        self._depth = depth
        if found:
            del self.path[depth:]
        return found


def size_of(pattern: Any) -> int:
    """The number of its ops."""
    seen, waiting = set(), [pattern]
    while waiting:
        if isinstance(part := waiting.pop(), pattern_matcher.PatternExpr) and part not in seen:
            seen.add(part)
            waiting += getattr(part, "flat_args_kwargs", [()])[0]
            waiting += getattr(part, "outputs", ())
            waiting += (getattr(part, name, None) for name in ("pattern", "inner_pattern"))
    return sum(map(_is_op, seen))


def miss_of(pattern: Any, root: Node, least: int) -> Miss | None:
    """None if it stops before `least` nodes have matched."""
    retry = _Retry(pattern, root)
    try:
        failure = retry.match(pattern, root)
    except pattern_matcher.FailedMatch as clash:
        if len(retry.reached) < least:
            return None
        return Miss(retry.reached, f"the pattern's {clash.args[0]} would have two values")
    if failure or len(retry.reached) < least:
        return None
    (part, found), reached = retry.path[-1], retry.reached
    readers = [(outer, node) for outer, node in retry.path[:-1] if _is_op(outer)]
    if _is_op(part) and part._match_fns(found) and "repeated" not in failure.format_string:
        if not part._match_users(found, retry):
            return other_users(found, reached, part.users)
        return Miss([found, *reached], _other_argument(part, found))
    if not readers:
        return Miss(reached, "no node gives one of the pattern's other outputs")
    outer, reader = readers[-1]
    key = next((key for key, wanted, _ in _arguments(outer, reader) if _holds(wanted, part)), 0)
    argument = argument_name(reader, key)
    if _is_op(part) and not part._match_fns(found):
        reason = other_op(argument, found, _wanted(part).removeprefix("the result of "))
    elif isinstance(part, pattern_matcher.ListOf):
        reason = f"{argument} is not a list of what the pattern asks for"
    elif "exclusive" in failure.format_string:
        reason = f"{argument} is a tensor that the pattern takes elsewhere, and must not be"
    else:
        reason = f"{argument} is not the tensor that the pattern has there and elsewhere"
    return Miss([reader, *reached], reason)


def _is_op(pattern: object) -> bool:
    return isinstance(pattern, pattern_matcher._TargetExpr)


def _arguments(pattern: Any, node: Node) -> list[tuple[int | str, Any, Any]]:
    """Each one's position or name, what the pattern asks for, and what the node has."""
    defaults = getattr(getattr(node.target, "_schema", None), "arguments", ())
    given = {each.name: each.default_value for each in defaults} | dict(node.kwargs)
    count = min(len(pattern.args), len(node.args))
    return [
        *((at, pattern.args[at], node.args[at]) for at in range(count)),
        *((name, wanted, given[name]) for name, wanted in pattern.kwargs.items() if name in given),
    ]


def _other_argument(pattern: Any, node: Node) -> str:
    if len(pattern.args) == len(node.args):
        for key, wanted, found in _arguments(pattern, node):
            if _differs(wanted, found):
                return other_value(argument_name(node, key), found, _wanted(wanted))
        if all(name in node.kwargs for name in pattern.kwargs):
            return f"the keywords of {op_of(node)} are in another order than the pattern's"
    return other_arguments(node, len(pattern.args), pattern.kwargs)


def _differs(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, pattern_matcher.PatternExpr):
        return False
    if isinstance(wanted, (list, tuple)) and isinstance(found, (list, tuple)):
        return len(wanted) != len(found) or any(map(_differs, wanted, found))
    return isinstance(found, Node) or bool(wanted != found)


def _holds(argument: object, part: object) -> bool:
    if isinstance(argument, (list, tuple)):
        return any(_holds(each, part) for each in argument)
    return argument is part


def _wanted(part: Any) -> str:
    if _is_op(part):
        return f"the result of {op_name(part.fns[0])}"
    if isinstance(part, (list, tuple)):
        return f"[{', '.join(map(_wanted, part))}]"
    return "anything" if isinstance(part, pattern_matcher.PatternExpr) else shown(part)

"""Decides which edits make one step: those of one turn of the loop that rewrites."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from passlens.core.debugger.provenance import Excerpt, PassRun, Place
from passlens.core.record.events import Author, Edit
from passlens.core.record.probe.stack import is_generic
from passlens.core.record.probe.turns import Turn

_PASS_LIBRARIES = frozenset({"onnx_ir", "onnxscript"})
"""All their passes are hooked, and say more than the helpers that hold their loops."""


class Group(NamedTuple):
    """Edits in a row with the same group are one step.

    `is_batch` means that no loop or rule tells its rewrites apart, so that the diff must. `call` is
    the serial of the call of the function that the step is named after, and `site` tells its loop
    from others.
    """

    serial: int
    name: str
    passes: tuple[PassRun, ...]
    is_batch: bool
    call: int = 0
    site: int = 0


class Grouping:
    """Looks at all the edits of a process before it groups any.

    The loop that rewrites is the outermost that goes over nodes, or that edits outside any inner
    loop. But a loop that has several whole rewrites in one turn only repeats a pass, and one
    that calls different functions from one line only runs a list of passes. A loop over names
    rewrites too, if its helpers only go over the nodes to find one.
    """

    def __init__(self, edits: Iterable[Edit], is_rewrite: Callable[[list[Edit]], bool]) -> None:
        """`is_rewrite` says whether edits do more than only rewire, or only remove."""
        self._editing: set[int] = set()
        inner: defaultdict[tuple[Turn, Turn], list[Edit]] = defaultdict(list)
        callees: defaultdict[tuple[int, Place], set[int]] = defaultdict(set)
        for edit in edits:
            if edit.unseen or edit.author.rule or not edit.author.turns:
                continue
            loops = [turn for turn in edit.author.turns if turn.is_loop]
            self._editing.add((loops or edit.author.turns)[-1].site)
            for loop, place, callee in _calls_from_loops(edit.author):
                callees[loop.site, place].add(callee.site)
            if first := next((turn for turn in loops if turn.over_nodes), None):
                for outer in loops[: loops.index(first)]:
                    inner[outer, first].append(edit)
        rewrites = Counter(
            outer
            for (outer, _), own in inner.items()
            if outer.site in self._editing and is_rewrite(own)
        )
        self._editing -= {outer.site for outer, count in rewrites.items() if count > 1}
        self._editing |= _loops_over_names(inner)
        self._editing -= {site for (site, _), called in callees.items() if len(called) > 1}

    def group_of(self, author: Author) -> Group:
        turns = author.turns
        if author.rule:
            return Group(-1 - turns[-1].serial if turns else -1, author.rule, author.passes, False)
        # The top of a script is no pass, though it may make an edit or two of its own.
        editing = (turn for turn in turns[1:] if not turn.is_loop and turn.site in self._editing)
        chosen = self._rewriting(turns) or next(editing, None) or (turns[-1] if turns else None)
        if chosen is None:
            return Group(0, "edit", author.passes, True)
        calls = [turn for turn in turns[: turns.index(chosen) + 1] if not turn.is_loop]
        places = zip(reversed(author.stack), calls, strict=False)
        *outer, own = [PassRun(function_name(p.excerpt), call.serial) for p, call in places]
        passes = author.passes or (*outer[1:], own)
        is_helper = author.passes and (_is_in_library(author) or is_generic(own.name))
        if author.passes and not is_helper and passes[-1].name.endswith("PassManager"):
            passes = (*passes, own)  # a manager also runs plain functions, which no hook names
        name = passes[-1].name if is_helper else own.name
        return Group(chosen.serial, name, passes, not chosen.is_loop, own.number, chosen.site)

    def _rewriting(self, turns: tuple[Turn, ...]) -> Turn | None:
        """A pass that calls itself, as on a subgraph, rewrites in its innermost call."""
        loops = [t for t in turns if t.is_loop and (t.over_nodes or t.site in self._editing)]
        return next((turn for turn in reversed(loops) if turn.site == loops[0].site), None)


def _loops_over_names(inner: dict[tuple[Turn, Turn], list[Edit]]) -> set[int]:
    """The sites of those that make a rewrite out of several helpers, each editing one node.

    `inner` has the edits in each turn of an outer loop and of a loop over nodes inside it.
    """
    calls: defaultdict[int, Counter[tuple[Turn, Turn]]] = defaultdict(Counter)
    turns: defaultdict[tuple[int, int], set[Turn]] = defaultdict(set)
    for (outer, loop), (edit, *_) in inner.items():
        if outer.over_names:
            around = edit.author.turns[: edit.author.turns.index(loop)]
            calls[outer.site][outer, next(t for t in reversed(around) if not t.is_loop)] += 1
            turns[outer.site, edit.graph].add(outer)
    # A loop over files or options has a graph of its own in each turn.
    on_one_graph = {site for (site, _), own in turns.items() if len(own) > 1}
    return {
        site
        for site in on_one_graph
        if max(calls[site].values()) == 1 and len(calls[site]) > len({t for t, _ in calls[site]})
    }


def _is_in_library(author: Author) -> bool:
    return not _PASS_LIBRARIES.isdisjoint(PureWindowsPath(author.stack[0].excerpt.file).parts)


def _calls_from_loops(author: Author) -> Iterator[tuple[Turn, Place, Turn]]:
    """Each loop that is the innermost of its function, the line there, and the call made on it."""
    places, loop, place = reversed(author.stack), None, None
    for turn in author.turns:
        if turn.is_loop:
            loop = turn
            continue
        if loop and place:
            yield loop, place, turn
        loop, place = None, next(places, None)


def function_name(excerpt: Excerpt) -> str:
    """A pass's class says more than its `call`, and a script's file more than `<module>`."""
    names = [name for name in excerpt.function.split(".") if not name.startswith("<")]
    if len(names) > 1 and is_generic(names[-1]):
        names.pop()
    return names[-1] if names else PureWindowsPath(excerpt.file).stem

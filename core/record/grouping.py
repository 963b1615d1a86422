"""Decides which edits make one step: those of one turn of the loop that rewrites."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple

from passlens.core.debugger.provenance import Excerpt, PassRun
from passlens.core.record.events import Author, Edit
from passlens.core.record.probe.turns import Turn

_ENTRY_METHODS = ("call", "__call__", "apply", "run")


class Group(NamedTuple):
    """Edits in a row with the same group are one step.

    `is_batch` means that no loop or rule tells its rewrites apart, so that the diff must.
    """

    serial: int
    name: str
    passes: tuple[PassRun, ...]
    is_batch: bool


class Grouping:
    """Looks at all the edits of a process before it groups any.

    The loop that rewrites is the outermost that goes over nodes, or that edits outside any inner
    loop. But a loop that has several whole rewrites in one turn only repeats a pass.
    """

    def __init__(self, edits: Iterable[Edit], is_rewrite: Callable[[list[Edit]], bool]) -> None:
        """`is_rewrite` says whether edits do more than only rewire, or only remove."""
        self._editing: set[int] = set()
        inner: defaultdict[tuple[Turn, Turn], list[Edit]] = defaultdict(list)
        for edit in edits:
            if edit.unseen or edit.author.rule or not edit.author.turns:
                continue
            loops = [turn for turn in edit.author.turns if turn.is_loop]
            self._editing.add((loops or edit.author.turns)[-1].site)
            if first := next((turn for turn in loops if turn.over_nodes), None):
                for outer in loops[: loops.index(first)]:
                    inner[outer, first].append(edit)
        rewrites = Counter(
            outer
            for (outer, _), own in inner.items()
            if outer.site in self._editing and is_rewrite(own)
        )
        self._editing -= {outer.site for outer, count in rewrites.items() if count > 1}

    def group_of(self, author: Author) -> Group:
        turns = author.turns
        if author.rule:
            return Group(-1 - turns[-1].serial if turns else -1, author.rule, author.passes, False)
        rewriting = (t for t in turns if t.is_loop and (t.over_nodes or t.site in self._editing))
        # The top of a script is no pass, though it may make an edit or two of its own.
        editing = (turn for turn in turns[1:] if not turn.is_loop and turn.site in self._editing)
        chosen = next(rewriting, None) or next(editing, None) or (turns[-1] if turns else None)
        if chosen is None:
            return Group(0, "edit", author.passes, True)
        calls = [turn for turn in turns[: turns.index(chosen) + 1] if not turn.is_loop]
        places = zip(reversed(author.stack), calls, strict=False)
        *outer, own = [PassRun(function_name(p.excerpt), call.serial) for p, call in places]
        return Group(
            chosen.serial, own.name, author.passes or (*outer[1:], own), not chosen.is_loop
        )


def function_name(excerpt: Excerpt) -> str:
    """A pass's class says more than its `call`, and a script's file more than `<module>`."""
    names = [name for name in excerpt.function.split(".") if not name.startswith("<")]
    if len(names) > 1 and names[-1] in _ENTRY_METHODS:
        names.pop()
    return names[-1] if names else PureWindowsPath(excerpt.file).stem

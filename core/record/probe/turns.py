"""Tells which call, and which turn of which loop, the program is in, without tracing it.

Tracing every line would make a pass several times slower. Instead, each frame's loop variables are
compared with what they were at the last edit.
"""

from __future__ import annotations

import ast
import itertools
import linecache
import operator
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from .stack import line_of

_serial = itertools.count(1).__next__


class Turn(NamedTuple):
    """One call of a function, or one turn of a loop. `site` is the same for all of its kind."""

    site: int
    serial: int
    is_loop: bool = False
    over_nodes: bool = False
    over_names: bool = False


class _Loop(NamedTuple):
    """`variables` is empty if they do not tell the turns apart, as in a `while`.

    `firsts` are set once a turn, by its first lines, such as `node = work.pop()`. Those end at
    `settled`, and a new value after that is a new turn, though an old one proves nothing.
    """

    site: int
    lines: range
    variables: tuple[str, ...]
    firsts: tuple[str, ...]
    settled: int


class _Visit:
    """What a frame was doing at the last edit. It lies in the frame's `f_trace`, and dies with it.

    Holding the frame itself would keep the program's variables alive.
    """

    def __init__(self, frame: FrameType, site: int) -> None:
        self.code, self.call = frame.f_code, Turn(site, _serial())
        self.instruction, self.callee = -1, 0
        self.loops: list[tuple[Turn, list[object]]] = []

    def __call__(self, *event: object) -> None:
        """A debugger that starts tracing would call this."""


class Turns:
    def __init__(self, is_node: Callable[[object], bool]) -> None:
        self._is_node = is_node
        self._loops_in_file: dict[str, list[_Loop]] = {}
        self._loops_at: dict[tuple[str, int, int], list[_Loop]] = {}
        self._sites: dict[object, int] = {}
        self._traced: dict[int, _Visit] = {}
        self._left_out: dict[Turn, list[_Loop]] = {}

    def leave_out_loops(self, frames: list[FrameType]) -> None:
        """Those that these frames are in now will have no turns."""
        self._left_out = {self._visit(frame).call: self._loops_around(frame) for frame in frames}

    def of(self, frames: list[FrameType], callee: FrameType | None) -> tuple[Turn, ...]:
        """Outermost first, as `frames` are. `callee` is the library's frame below the last."""
        visits = [self._visit(frame) for frame in frames]
        # One statement may set off a hook, and then more in the function that the hook wraps.
        callee = callee or sys._getframe()
        while frames and callee is not None and callee.f_back is not frames[-1]:
            callee = callee.f_back
        last = _serial() if callee is None else self._visit(callee).call.serial
        callees = [*(visit.call.serial for visit in visits[1:]), last]
        turns: list[Turn] = []
        for at, visit in enumerate(visits):
            self._follow(frames[at], visit, callees[at])
            turns += (visit.call, *(turn for turn, _ in visit.loops))
        return tuple(turns)

    def _visit(self, frame: FrameType) -> _Visit:
        tracer = frame.f_trace
        if isinstance(tracer, _Visit):
            return tracer
        known = self._traced.get(id(frame)) if tracer is not None else None
        if known is not None and known.code is frame.f_code:
            return known
        visit = _Visit(frame, self._sites.setdefault(frame.f_code, _serial()))
        if tracer is None:
            frame.f_trace = visit
        else:  # a debugger or a coverage tool has that place
            self._traced[id(frame)] = visit
        return visit

    def _follow(self, frame: FrameType, visit: _Visit, callee: int) -> None:
        loops, before = self._loops_around(frame), visit.loops
        if left_out := self._left_out.get(visit.call):
            loops = [loop for loop in loops if loop not in left_out]
        at, was = frame.f_lasti, visit.instruction
        came_round = at < was or (at == was and callee != visit.callee)
        visit.instruction, visit.callee, visit.loops = at, callee, []
        variables = frame.f_locals if any(loop.variables or loop.firsts for loop in loops) else {}
        shared = sum(loop.site == before[n][0].site for n, loop in enumerate(loops[: len(before)]))
        for depth, loop in enumerate(loops):
            firsts = loop.firsts if line_of(frame) > loop.settled else ()
            values = [variables.get(name) for name in loop.variables or firsts]
            if depth < shared:
                turn, then = before[depth]
                same = all(map(operator.is_, values, then))
                # Going back in the code is a new turn of the innermost loop around both.
                if same and (loop.variables or not (came_round and depth == shared - 1)):
                    visit.loops.append((turn, values))
                    continue
                shared = depth
            over_nodes = any(map(self._holds_node, values)) if loop.variables else False
            over_nodes = over_nodes or any(self._is_match(variables.get(name)) for name in firsts)
            over_names = bool(loop.variables) and any(type(value) is str for value in values)
            visit.loops.append((Turn(loop.site, _serial(), True, over_nodes, over_names), values))

    def _is_match(self, value: Any) -> bool:
        """A list or a dict at the top of a loop is more likely an index of the whole graph."""
        return self._holds_node(value) if isinstance(value, tuple) else self._is_node(value)

    def _holds_node(self, value: Any) -> bool:
        if self._is_node(value):
            return True
        if type(value) is dict:
            return any(map(self._is_node, itertools.islice(value.values(), 16)))
        return isinstance(value, (tuple, list)) and any(map(self._is_node, value[:16]))

    def _loops_around(self, frame: FrameType) -> list[_Loop]:
        code, line = frame.f_code, line_of(frame)
        key = code.co_filename, code.co_firstlineno, line
        if key not in self._loops_at:
            if code.co_filename not in self._loops_in_file:
                text = "".join(linecache.getlines(code.co_filename, frame.f_globals))
                self._loops_in_file[code.co_filename] = _loops_in(text)
            start = 0 if code.co_name == "<module>" else code.co_firstlineno
            loops = self._loops_in_file[code.co_filename]
            self._loops_at[key] = [x for x in loops if line in x.lines and x.lines.start > start]
        return self._loops_at[key]


def _loops_in(text: str) -> list[_Loop]:
    """Outer loops come before those inside them."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    loops = []
    for loop in ast.walk(tree):
        if isinstance(loop, (ast.For, ast.While)):
            variables = _assigned([loop.target]) if isinstance(loop, ast.For) else set()
            if variables & _assigned(loop.body):
                variables = set()
            lines = range(loop.lineno, (loop.body[-1].end_lineno or loop.lineno) + 1)
            loops.append(_Loop(_serial(), lines, tuple(variables), *_firsts(loop)))
    return loops


def _firsts(loop: ast.For | ast.While) -> tuple[tuple[str, ...], int]:
    head = list(itertools.takewhile(lambda each: isinstance(each, ast.Assign), loop.body[:2]))
    test = [loop.test] if isinstance(loop, ast.While) else []
    names = _assigned([*test, *head]) - _assigned(loop.body[len(head) :])
    last = [loop, *(each for each in head if _assigned([each]) & names)][-1]
    return tuple(names), loop.lineno if last is loop else last.end_lineno or last.lineno


def _assigned(parts: list[Any]) -> set[str]:
    """A comprehension's own variables are left out."""
    names, waiting = set(), list(parts)
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
        elif not isinstance(part, ast.comprehension):
            waiting += ast.iter_child_nodes(part)
    return names

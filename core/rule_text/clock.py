"""Bounds the processor time that one rule may spend on matching."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from time import thread_time
from weakref import WeakKeyDictionary

from passlens.core.graph import Graph
from passlens.core.limits import MAX_RULE_SECONDS
from passlens.core.rewrite.workspace import Workspace

TOO_SLOW = "the rule takes too long to match; give it fewer ops that match either way round"
_CLOCKS = "clocks of text rules"
# Each is several times what inference, arithmetic on weights and an ordinary try take.
_SECONDS_PER_NODE = 1e-3
_SECONDS_PER_BYTE = 1e-7
_SECONDS_PER_TRY = 0.02


class Clock:
    """A store of time, which slow tries draw on and quick ones refill."""

    def __init__(self, graph: Graph) -> None:
        for_size = _SECONDS_PER_NODE * len(graph) + _SECONDS_PER_BYTE * graph.weight_bytes
        self._left = self._most = MAX_RULE_SECONDS + for_size
        self._deadline = 0.0

    @classmethod
    def of(cls, rule: Hashable, space: Workspace) -> Clock:
        """Forks share a rule, but each has its own time."""
        if _CLOCKS not in space.companions:
            space.companions[_CLOCKS] = WeakKeyDictionary()
        clocks: WeakKeyDictionary[Hashable, Clock] = space.companions[_CLOCKS]
        if rule not in clocks:
            clocks[rule] = cls(space.graph)
        return clocks[rule]

    @staticmethod
    def has_run_out(rule: Hashable, space: Workspace) -> bool:
        clock = space.companions.get(_CLOCKS, {}).get(rule)
        return clock is not None and clock.is_spent

    @property
    def is_spent(self) -> bool:
        """Once it is, it stays so until the user tries again, which makes a new workspace."""
        return self._left < 0

    @property
    def is_late(self) -> bool:
        """Whether the try that is under way has used up what was left."""
        return thread_time() > self._deadline

    @contextmanager
    def trying(self) -> Iterator[None]:
        self._deadline = thread_time() + self._left + _SECONDS_PER_TRY
        try:
            yield
        finally:
            self._left = min(self._deadline - thread_time(), self._most)

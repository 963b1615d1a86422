"""Keeps a replica in the child in step with one of the parent's graphs."""

from __future__ import annotations

import itertools
import pickle
import weakref
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

from passlens.core.advice import is_for_page
from passlens.core.errors import PasslensError
from passlens.core.graph import Delta, Tensor
from passlens.core.graph.ends import model_ends
from passlens.core.process.child import CrashError
from passlens.core.process.rules.host import Connection, Failure, HaltedError, Halts, Host, Request
from passlens.core.process.rules.messages import Applied, Revisited, Start
from passlens.core.process.rules.ops import own_shapes
from passlens.core.process.tasks import StillRunning, patience
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.workspace import Workspace

_keys = itertools.count()
_SPARE_CHANGES = 1000
_STREAK = 8
"""After so many of a pass's steps in a row, the child finds each while the last is applied."""
_SLICES = "work", "seek"


class Link:
    """Deltas wait here, and go with the next question."""

    def __init__(self, host: Host, space: Workspace) -> None:
        self.key = -1
        """Names the replica. A new one knows nothing of the earlier answers."""
        self._host, self._space = host, space
        self._connection: Connection | None = None
        self._changes: list[Applied | Revisited] = []
        self._offered: dict[str, Delta] = {}
        self._lent: dict[int, Tensor] = {}
        self._obstacles: dict[str, str] = {}
        self._state = 0
        self._was_asked = False
        self._question: tuple[Hashable, ...] = ()
        self._streak, self._again = 0, b""
        self._applied_ahead: Delta | None = None
        """The last offer, if the child has gone on as though it were taken."""
        self._release: Callable[[], object] = lambda: None
        self._halts, self._retries = Halts(), host.retries
        self._failed: list[Outcome] = []
        space.listeners.append(self._note)

    @classmethod
    def of(cls, host: Host, space: Workspace) -> Link:
        if host not in space.companions:
            space.companions[host] = cls(host, space)
        link: Link = space.companions[host]
        return link

    @property
    def halted(self) -> list[str]:
        """The passes that have been stopped, or have crashed."""
        self._follow_retries()
        return list(dict.fromkeys(error.pass_name for error in self._failed))

    def is_halted(self, name: str) -> bool:
        self._follow_retries()
        return name in self._halts.reasons

    def failures(self, name: str) -> dict[int, Outcome]:
        """The errors of a halted pass. One whose node has gone moves to the end of the graph."""
        graph = self._space.graph
        found = {o.anchor: o for o in self._failed if o.pass_name == name and o.anchor in graph}
        if found:
            return found
        error = self._error(name, -1, self._halts.reasons[name])
        return {error.anchor: error}

    def ask(self, method: str, name: str, *arguments: Hashable) -> Any:
        """Raises HaltedError if the pass is not to be run, or comes to be so."""
        self._follow_retries()
        graph, question = self._space.graph, (method, name, *arguments)
        is_repeat = method == "first" and question == self._question and self._took_offer(name)
        is_run = is_repeat and patience.get() is None
        self._question, self._streak = question, self._streak + 1 if is_run else 0
        while True:
            self._halts.check(name)
            message, failed = partial(self._message, question), partial(self._fail, method, name)
            key = None if method in _SLICES else partial(self._asked, self._state, question)
            request = Request(name, message, failed, key, graph, "", self._space.custom, self._lent)
            if self._streak >= _STREAK:
                if self._streak == _STREAK:
                    self._again = pickle.dumps(("again", self.key, question))
                request.ahead = request.follows = self._again
            try:
                answer, next_id = self._host.ask(request)
            except CrashError:
                self._streak = 0
                continue
            except (StillRunning, HaltedError):
                raise
            except PasslensError as error:
                self._failed.append(self._error(name, -1, str(error)))
                self._halts.note(name, str(error), at_once=True)
                continue
            graph.next_id = max(graph.next_id, next_id)
            went_on = request.ahead and self._streak and answer  # not if the child was replaced
            self._applied_ahead = answer.delta if went_on else None
            return answer

    def first(self, name: str, settled: frozenset[int]) -> Outcome | None:
        self._offered.pop(name, None)
        self._was_asked = False
        outcome: Outcome | None = self.ask("first", name, settled)
        if self._was_asked and outcome is not None and outcome.delta is not None:
            self._offered[name] = outcome.delta
        return outcome

    def obstacle(self, name: str) -> str:
        if name not in self._obstacles:
            self._obstacles[name] = self.ask("obstacle", name)
        return self._obstacles[name]

    def revisit(self, name: str, anchor: int) -> None:
        if self._connection is not None:
            self._changes.append(Revisited(name, anchor))

    def _asked(self, state: int, question: Hashable) -> Hashable:
        return self.key, state, question

    def _took_offer(self, name: str) -> bool:
        """Whether the one thing that has happened is the step that the pass last offered."""
        changes = self._changes
        return len(changes) == 1 and changes[0] == Applied(self._taken_as(name), on_trial=False)

    def _taken_as(self, name: str) -> Delta | str:
        return self._applied_ahead or name

    def _follow_retries(self) -> None:
        if self._retries != self._host.retries:
            self._retries, self._failed = self._host.retries, []
            self._halts.clear()
            self._drop()

    def _note(self, delta: Delta) -> None:
        self._obstacles.clear()
        # A delta and its inverse cancel, so that the same graph has the same state again.
        for node in itertools.chain(delta.removed, delta.added, *delta.changed, delta.info or ()):
            self._state ^= hash((id(node),))
        for edge in itertools.chain(delta.removed_edges, delta.added_edges):
            self._state ^= hash(edge)
        if self._connection is None:
            return
        offers = (name for name, offered in self._offered.items() if offered is delta)
        sent = delta if delta is self._applied_ahead else next(offers, delta)
        self._changes.append(Applied(sent, self._space.on_trial))
        if len(self._changes) > len(self._space.graph) + _SPARE_CHANGES:
            self._drop()

    def _drop(self) -> None:
        self._release()
        self._applied_ahead, self._streak = None, 0
        self.key, self._connection, self._changes, self._offered = -1, None, [], {}

    def _message(
        self, question: tuple[Any, ...], connection: Connection
    ) -> tuple[object, ...] | None:
        space, start = self._space, None
        if connection is not self._connection:
            self._drop()
            self._connection, self.key = connection, next(_keys)
            self._release = weakref.finalize(self, connection.dropped.append, self.key)
            shapes = own_shapes(self._host, space.custom)
            start = Start(space.graph, shapes, tuple(self._failed), is_for_page())
        changes, self._changes, self._was_asked = self._changes, [], True
        if ahead := self._applied_ahead:
            self._applied_ahead = None
            if changes and changes[0] == Applied(ahead, on_trial=False):
                del changes[0]
            else:
                changes.insert(0, Applied(ahead.inverse(), on_trial=False))
        if connection.sent_ahead:
            return None
        dropped = [connection.dropped.pop() for _ in range(len(connection.dropped))]
        next_id = space.graph.next_id
        return "ask", self.key, start, dropped, changes, next_id, space.on_trial, question

    def _fail(self, method: str, name: str, failure: Failure) -> None:
        """A rule that has crashed at one node may yet be right at the others."""
        error = self._error(name, failure.node, failure.reason)
        is_known = any((o.pass_name, o.anchor) == (name, error.anchor) for o in self._failed)
        is_local = error.anchor == failure.node and not is_known and method != "obstacle"
        self._halts.note(name, failure.reason, at_once=failure.stopped or not is_local)
        if is_local and not failure.stopped and self.is_halted(name):
            error = replace(error, reason=f"{error.reason}, and is not tried anywhere else")
        self._failed.append(error)

    def _error(self, name: str, node: int, reason: str) -> Outcome:
        graph = self._space.graph
        at = graph[node] if node in graph else next(iter(model_ends(graph) or graph))
        return Outcome(name, Verdict.ERROR, at.id, (at.id,), (at.label,), {}, reason)

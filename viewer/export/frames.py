"""A history as the messages that the page's canvas would get, with no weights."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from passlens.core.debugger import Debugger, Status, Step, internals
from passlens.core.graph import Delta, Fact, Value
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.features.status.state import effect_of, status_of_step
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.scene.captions import shape_text, value_text
from passlens.viewer.scene.labels import readable

_TIDY_BELOW = 0.7
"""Steps leave holes, so the graph is laid out afresh once it has shrunk to this share."""
_NEVER_TIDIED = 60


class Film:
    """Each point of the history has a frame, followed by one that previews the next step.

    It moves the debugger, so give it a fork.
    """

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        path = internals(debugger).path
        self.title = internals(debugger).record.title or (path.name if path else "model")
        self._scene = Scene(debugger)
        self._known: dict[Value, tuple[str, str]] = {}
        self._facts: dict[Value, Fact] = {}
        self._frames: list[dict[str, Any]] = []
        self._points: list[dict[str, Any]] = []

    @property
    def plain(self) -> dict[str, Any]:
        """What replay/main.js reads."""
        steps, pipeline = internals(self._debugger).history.steps, self._debugger.pipeline
        names = dict.fromkeys(step.pass_name for step in steps)
        about = [[name, pipeline[name].summary if name in pipeline else ""] for name in names]
        return {"frames": self._frames, "points": self._points, "passes": about}

    def shooting(self) -> Iterator[None]:
        """Record every frame, with a pause after each step."""
        debugger, graph = self._debugger, self._debugger.graph
        while debugger.undo():
            yield
        laid_out = graph.op_count
        last: Step | None = None
        for coming in [*internals(debugger).history.steps, None]:
            if laid_out > _NEVER_TIDIED and graph.op_count < _TIDY_BELOW * laid_out:
                self._scene.tidy()
                laid_out = graph.op_count
            self._points.append(self._point(last))
            self._shoot_point(last, coming)
            if coming is not None:
                match = _match_of(coming)
                self._shoot(Focus(current=match, preview=coming.delta or None, reveal=match.anchor))
            last = debugger.redo()
            yield

    def _point(self, step: Step | None) -> dict[str, Any]:
        debugger = self._debugger
        point = {
            "nodes": debugger.graph.op_count,
            "note": internals(debugger).record.notes.get(step) or "",
        }
        if step is None:
            return point
        check = internals(debugger).verification.known(step)
        return point | {
            "pass": step.pass_name,
            "status": step.status,
            "effect": effect_of(step.delta),
            "where": step.names[0] if step.names else "",
            "reason": step.reason if step.status is Status.ERROR else "",
            "check": check and [check.verdict, check.reason],
        }

    def _shoot_point(self, last: Step | None, coming: Step | None) -> None:
        graph, match = self._debugger.graph, _match_of(coming) if coming else None
        changed: Iterable[int]
        if last is None:
            focus, changed = Focus(current=match), [node.id for node in graph]
        else:
            news = status_of_step(graph, last)
            marks = {last.anchor: "error"} if news.is_error else news.marks
            focus = Focus([match] if match else (), marks=marks, reveal=news.node)
            changed = sorted(last.delta.touched - self._fed_alike(last.delta))
        self._shoot(focus)
        self._frames[-1]["labels"] = list(self._new_labels(changed))

    def _shoot(self, focus: Focus) -> None:
        message = self._scene.show(focus)
        afresh = "part" not in message
        if afresh:
            message = self._scene.whole()
        kept = ("layout", "overlay", "current", "reveal", "part", "matched", "unmatched")
        self._frames.append({key: message[key] for key in kept} | {"afresh": afresh})

    def _fed_alike(self, delta: Delta) -> set[int]:
        """The rewired nodes that read the same facts as before. Inferring a wide one is slow."""
        facts, own = internals(self._debugger).facts, (*delta.added, *chain(*delta.changed))
        before = {edge[2:]: self._facts.get(edge.value) for edge in delta.removed_edges}
        after = {edge[2:]: facts(edge.value) for edge in delta.added_edges if edge.carries_data}
        unlike = {port[0] for port in before.keys() | after if before.get(port) != after.get(port)}
        return {node for node, _ in after} - unlike - {node.id for node in own}

    def _new_labels(self, changed: Iterable[int]) -> Iterator[tuple[str, str]]:
        """Follow a change downstream for as long as shapes or small values differ."""
        graph, facts = self._debugger.graph, internals(self._debugger).facts
        pending = [node for node in changed if node in graph][::-1]
        while pending:
            node = pending.pop()
            for port in range(len(graph[node].outputs)):
                value = Value(node, port)
                fact, before = facts(value), self._known.get(value)
                self._facts[value] = fact
                now = shape_text(readable(graph, value, fact)), value_text(fact)
                if now != before:
                    self._known[value] = now
                    pending += graph.successors(node) if before else ()
                    if before is None or before[0] != now[0]:
                        yield f"{node}:{port}", now[0]


def _match_of(step: Step) -> Outcome:
    return Outcome(step.pass_name, Verdict.MATCHES, step.anchor, step.nodes, step.names, step.roles)

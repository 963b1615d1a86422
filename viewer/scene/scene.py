"""Keeps the browser's picture in step with a debugger."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from passlens.core.debugger import Debugger
from passlens.core.graph import Delta, Value
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.focus import Focus, Frontier, Span
from passlens.viewer.scene.following import Follower
from passlens.viewer.scene.labels import Label, full_label, shape_label
from passlens.viewer.scene.merging import Merged
from passlens.viewer.scene.overlay import Overlay
from passlens.viewer.scene.sheet import Sheet
from passlens.viewer.scene.tensors import TensorDiagram
from passlens.viewer.scene.wire import encode_overlay, encode_part

_LONG_RUN_STEPS = 8
_LONG_RUN_NEW_NODES = 400


class Scene:
    """Messages are numbered. After a gap, or one with no `part`, a browser asks for `whole`."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._identity = uuid.uuid4().hex
        self._follower: Follower | None = None
        self._merged: Merged | None = None
        self._overlay: Overlay | None = None
        self._drawing: type[Diagram] = Diagram
        self._frontier: Frontier | None = None
        self._label_sources: tuple[object, ...] = ()
        self._labelled = 0
        self._last_reveal: tuple[int, int] | None = None
        self._untidy = False
        self._followed = 0
        self._layouts = 0
        self._number = 0
        self._matched: set[int] = set()
        self._header: dict[str, Any] = {}

    @property
    def sheet(self) -> Sheet:
        """What was last shown."""
        if self._merged is not None:
            return self._merged.sheet
        if self._follower is None:
            self.show(Focus())
        assert self._follower is not None
        return self._follower.sheet

    @property
    def draws_tensors(self) -> bool:
        return self._drawing is TensorDiagram

    def show(self, focus: Focus) -> dict[str, Any]:
        """The message that brings the browser up to date. Losing or repeating one is harmless."""
        if self._overlay is not None:
            self._overlay.lift()
        afresh = self._catch_up() if focus.span is None else self._merge(focus.span)
        self._layouts += afresh
        sheet = self.sheet
        self._overlay = overlay = Overlay(self._debugger.graph, sheet, focus, self._drawing)
        if self._merged is not None:
            self._merged.mark(overlay, focus.group)
        self._number += 1
        self._follow_labels(focus.frontier)
        if focus.reveal in sheet.placed:
            self._last_reveal = self._number, focus.reveal
        current = [box for box, classes in overlay.classes.items() if "current" in classes]
        self._header = {
            "scene": self._identity,
            "layout": self._layouts,
            "number": self._number,
            "labelled": self._labelled,
            "watching": focus.frontier is not None,
            "comparing": focus.span is not None,
            "tensors": self.draws_tensors,
            "overlay": encode_overlay(overlay),
            "current": current,
            "selected": focus.selected if focus.selected in sheet.placed else None,
            "reveal": focus.reveal if focus.reveal in sheet.placed else None,
        }
        before, self._matched = self._matched, self._boxes_matched(focus, overlay)
        message = dict(self._header)
        if not afresh:
            message["part"] = encode_part(sheet, sheet.changed_boxes, sheet.changed_rows)
            message["matched"] = list(self._matched - before)
            message["unmatched"] = list(before - self._matched)
        sheet.changed_boxes, sheet.changed_rows = set(), set()
        return message

    def whole(self) -> dict[str, Any]:
        """The last message, as it would be for a browser that has nothing.

        `lastReveal` is the number and box of the last request to move the camera, which the
        browser may have missed.
        """
        sheet = self.sheet
        part = encode_part(sheet, sheet.placed, sheet.keys)
        matches = {"matched": list(self._matched), "unmatched": []}
        return {**self._header, **matches, "part": part, "lastReveal": self._last_reveal}

    def pass_over(self, start: int) -> None:
        """Move nothing for the journal's deltas from `start` on, which cancel each other out."""
        if self._followed == start:
            self._followed = len(self._debugger.journal)

    def tidy(self) -> None:
        """Lay out afresh at the next `show`, keeping the selection where it is on screen."""
        self._untidy = True

    def switch_tensors(self) -> None:
        """Draw tensors as boxes between the operations, or as links again."""
        self._drawing = Diagram if self.draws_tensors else TensorDiagram
        self.tidy()

    def labels(self, values: Iterable[Value]) -> list[Label]:
        """What to write for these values. Nothing else in a scene waits for inference."""
        graph, facts, frontier = self._debugger.graph, self._debugger.facts, self._frontier
        label = full_label if frontier or self.draws_tensors else shape_label

        def is_known(node: int) -> bool:
            return node in graph and (frontier is None or frontier.has_passed(node))

        return [label(facts(value)) if is_known(value.node) else Label() for value in values]

    def _follow_labels(self, frontier: Frontier | None) -> None:
        """Note the message since which the labels have stayed the same."""
        debugger, self._frontier = self._debugger, frontier
        sources = debugger.graph.revision, debugger.facts, frontier, self._drawing
        if sources != self._label_sources:
            self._label_sources, self._labelled = sources, self._number

    def _merge(self, span: Span) -> bool:
        """Put the span's own sheet on show, and say whether it is new."""
        if self._merged is not None and self._merged.span is span and not self._untidy:
            return False
        if self._untidy:
            self._follower, self._untidy = None, False
        self._merged = Merged(self._debugger.graph, span, self._drawing)
        return True

    def _catch_up(self) -> bool:
        """Bring the sheet up to date, and say whether it is another than the last."""
        debugger = self._debugger
        was_merged, self._merged = self._merged is not None, None
        deltas, self._followed = debugger.journal[self._followed :], len(debugger.journal)
        if self._follower is None or self._untidy or _is_long_run(deltas):
            recorded = None if self._layouts else debugger.record.positions
            self._follower = Follower(debugger.graph, self._drawing(debugger.graph), recorded)
            self._untidy = False
            return True
        self._follower.follow(deltas, debugger.history.position)
        return was_merged

    def _boxes_matched(self, focus: Focus, overlay: Overlay) -> set[int]:
        placed = self.sheet.placed
        boxes: set[int] = set()
        for match in focus.matches:
            drawn = [node for node in match.nodes if node in placed]
            boxes.update(drawn or overlay.stand_ins(match.anchor))
        return boxes


def _is_long_run(deltas: Sequence[Delta]) -> bool:
    new_nodes = sum(len(delta.added) for delta in deltas)
    return len(deltas) > _LONG_RUN_STEPS or new_nodes > _LONG_RUN_NEW_NODES

"""Keeps the browser's picture in step with a debugger."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Delta, Value
from passlens.viewer.scene.closeup import CloseUp
from passlens.viewer.scene.diagram import Diagram, Drawing
from passlens.viewer.scene.focus import Focus, Frontier, Span
from passlens.viewer.scene.folding import FoldedDiagram, carried, heirs
from passlens.viewer.scene.folds import Folds
from passlens.viewer.scene.following import Follower
from passlens.viewer.scene.heat import heat_of_boxes
from passlens.viewer.scene.highlights import Highlights
from passlens.viewer.scene.labels import Label, full_label, readable, shape_label, with_encoding
from passlens.viewer.scene.merging import Merged
from passlens.viewer.scene.overlay import Overlay
from passlens.viewer.scene.sheet import Sheet
from passlens.viewer.scene.tensors import TensorDiagram
from passlens.viewer.scene.wire import encode_overlay, encode_part

_MOST_MARKS_EXPOSED = 60
_QUICK_LAYOUT = 400
"""With more boxes than this, a fold that a step opens is fitted in and moves nothing else."""
_LONG_RUN_STEPS = 8
_LONG_RUN_NEW_NODES = 400


class Scene:
    """Messages are numbered. After a gap, or one with no `part`, a browser asks for `whole`."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._identity = uuid.uuid4().hex
        self.folds = Folds(debugger)
        self._folds_drawn = 0
        self._pinned: int | None = None
        self._handover: dict[str, Any] = {}
        self._sheet: Sheet | None = None
        self._close_up: CloseUp | None = None
        self._follower: Follower | None = None
        self._merged: Merged | None = None
        self._overlay: Overlay | None = None
        self._drawing: type[Diagram] = Diagram
        self._frontier: Frontier | None = None
        self._label_sources: tuple[object, ...] = ()
        self._labelled = 0
        self._last_reveal: tuple[int, int] | None = None
        self._untidy = False
        self._exposed: set[int] = set()
        self._marked: set[int] = set()
        self._followed = 0
        self._layouts = 0
        self._number = 0
        self._highlights = Highlights()
        self._header: dict[str, Any] = {}
        self._heat: list[tuple[int, int, str]] | None = None

    @property
    def sheet(self) -> Sheet:
        """What was last shown."""
        if self._sheet is None:
            self.show(Focus())
        assert self._sheet is not None
        return self._sheet

    @property
    def is_close_up(self) -> bool:
        return self._close_up is not None

    @property
    def draws_tensors(self) -> bool:
        return self._drawing is TensorDiagram

    def show(self, focus: Focus) -> dict[str, Any]:
        """The message that brings the browser up to date. Losing or repeating one is harmless."""
        if self._overlay is not None:
            self._overlay.lift()
        former, followed, self._exposed = self._sheet, self._followed, set()
        sheet, drawing = self._choose_sheet(focus)
        self._sheet, afresh = sheet, sheet is not former
        alone = self._close_up is not None and sheet is self._close_up.sheet
        if afresh:
            self._layouts += 1
            self._highlights = Highlights()
        self._pinned = None
        self._overlay = overlay = Overlay(self._debugger.graph, sheet, focus, drawing)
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
            "alone": alone,
            "tensors": self.draws_tensors,
            "overlay": encode_overlay(overlay),
            "current": current,
            "selected": focus.selected if focus.selected in sheet.placed else None,
            "reveal": focus.reveal if focus.reveal in sheet.placed else None,
        }
        deltas = (
            () if afresh else internals(self._debugger).history.journal[followed : self._followed]
        )
        rewired = (edge.source for d in deltas for edge in (*d.removed_edges, *d.added_edges))
        outlines = self._highlights.follow(
            () if alone else focus.matches, chain(rewired, self._exposed), overlay.boxes_of
        )
        message = dict(self._header)
        heat, home = focus.heat, drawing(self._debugger.graph).home
        boxes = None if heat is None else heat_of_boxes(heat, home, sheet.placed)
        if boxes != self._heat:
            message["heat"] = self._heat = boxes
        if not afresh:
            message["part"] = encode_part(sheet, sheet.changed_boxes, sheet.changed_rows)
            message |= outlines
        sheet.changed_boxes, sheet.changed_rows, sheet.changed_links = set(), set(), {}
        return message

    def whole(self) -> dict[str, Any]:
        """The last message, as it would be for a browser that has nothing.

        `lastReveal` is the number and box of the last request to move the camera, which the
        browser may have missed. `heirs` and `pinned` say what took whose place in a fold.
        """
        sheet = self.sheet
        part = encode_part(sheet, sheet.placed, sheet.keys)
        rest = self._highlights.whole() | self._handover
        if self._heat is not None:
            rest["heat"] = self._heat
        return {**self._header, **rest, "part": part, "lastReveal": self._last_reveal}

    def pass_over(self, start: int) -> None:
        """Move nothing for the journal's deltas from `start` on, which cancel each other out."""
        if self._followed == start:
            self._followed = len(internals(self._debugger).history.journal)

    def tidy(self) -> None:
        """Lay out afresh at the next `show`, keeping the selection where it is on screen."""
        self._untidy = True

    def pin(self, box: int | None) -> None:
        """Keep this box, or what takes its place, where it is on screen through a fold."""
        self._pinned = box

    def switch_close_up(self) -> None:
        """Show only the current match and its neighbours, or the whole graph again."""
        self._close_up = None if self._close_up else CloseUp(self._debugger.graph)

    def switch_tensors(self) -> None:
        """Draw tensors as boxes between the operations, or as links again."""
        self._drawing = Diagram if self.draws_tensors else TensorDiagram
        self.tidy()

    def inferring(self, values: Iterable[Value]) -> Iterator[None]:
        """Infer a node at a time what `labels` will need. The graph may change in between."""
        debugger = self._debugger
        for node in internals(debugger).facts.lacking(carried(value).node for value in values):
            if node in debugger.graph:
                internals(debugger).facts.of_node(node)
            yield

    def labels(self, values: Iterable[Value]) -> list[Label]:
        """What to write for these values. Nothing else in a scene waits for inference."""
        graph, facts, frontier = (
            self._debugger.graph,
            internals(self._debugger).facts,
            self._frontier,
        )
        label = full_label if frontier or self.draws_tensors else shape_label

        def is_known(node: int) -> bool:
            return node in graph and (frontier is None or frontier.has_passed(node))

        return [
            with_encoding(label(readable(graph, v, facts(v))), graph, v)
            if is_known(v.node)
            else Label()
            for v in map(carried, values)
        ]

    def _follow_labels(self, frontier: Frontier | None) -> None:
        """Note the message since which the labels have stayed the same."""
        debugger, self._frontier = self._debugger, frontier
        sources = debugger.graph.revision, internals(debugger).facts, frontier, self._drawing
        if sources != self._label_sources:
            self._label_sources, self._labelled = sources, self._number

    def _choose_sheet(self, focus: Focus) -> tuple[Sheet, Drawing]:
        if focus.span is not None or self._close_up:
            self._handover = {}
        if focus.span is not None:
            return self._merge(focus.span), self._drawing
        self._merged = None
        if self._close_up and (sheet := self._close_up.follow(focus, self._drawing)):
            return sheet, self._drawing
        is_large = self._follower is not None and len(self._follower.sheet.placed) > _QUICK_LAYOUT
        self._exposed = self.folds.expose(self._must_see(focus), in_place=is_large)
        drawing: Drawing = self._drawing
        if self.folds:
            drawing = partial(FoldedDiagram, self.folds, self._drawing)
        return self._catch_up(drawing), drawing

    def _must_see(self, focus: Focus) -> Iterator[int]:
        graph, node, match = self._debugger.graph, focus.reveal, focus.current
        if delta := focus.preview:
            yield from (each.id for each in (*delta.removed, *(old for old, _ in delta.changed)))
        nodes = [] if node is None else [node]
        if match and (delta or node in match.nodes):
            nodes += match.nodes
        yield from nodes
        # Only new marks open a fold, so that the user can close it again.
        marked = {node for node, mark in focus.marks.items() if mark != "fault"}
        if marked != self._marked and len(marked) <= _MOST_MARKS_EXPOSED:
            yield from marked
        self._marked = marked
        while node is not None and node in graph and Diagram(graph).is_folded(node):
            yield (node := next(graph.out_edges(node)).target)

    def _merge(self, span: Span) -> Sheet:
        if self._merged is None or self._merged.span is not span or self._untidy:
            self._merged = Merged(self._debugger.graph, span, self._drawing)
        if self._untidy:
            self._follower, self._untidy = None, False
        return self._merged.sheet

    def _catch_up(self, drawing: Drawing) -> Sheet:
        """Bring the sheet of the whole graph up to date."""
        debugger, former = self._debugger, self._sheet
        deltas, self._followed = (
            internals(debugger).history.journal[self._followed :],
            len(internals(debugger).history.journal),
        )
        refolded, self._folds_drawn = self.folds.version != self._folds_drawn, self.folds.version
        if self._follower and not (self._untidy or refolded or _is_long_run(deltas)):
            self._follower.follow(deltas, internals(debugger).history.position, self._exposed)
            return self._follower.sheet
        recorded = None if self._layouts else internals(debugger).record.positions
        self._follower = Follower(debugger.graph, drawing(debugger.graph), recorded)
        self._untidy, self._handover = False, {}
        if refolded and former is not None:
            found = heirs(self.folds, former, self._follower.sheet)
            self._handover = {"heirs": list(found.items()), "pinned": self._pinned}
        return self._follower.sheet


def _is_long_run(deltas: Sequence[Delta]) -> bool:
    new_nodes = sum(len(delta.added) for delta in deltas)
    return len(deltas) > _LONG_RUN_STEPS or new_nodes > _LONG_RUN_NEW_NODES

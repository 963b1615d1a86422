"""The boxes that hold matches, kept up at a cost that depends only on what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.scene.geometry import FIRST_NEST
from passlens.viewer.scene.listing import Listing


class Highlights:
    """For one layout. A match outlines all its boxes, but counts only in the first."""

    def __init__(self) -> None:
        self._outlined: Counter[int] = Counter()
        self._held: Counter[int] = Counter()
        self._boxes: dict[int, list[int]] = {}
        self._matches: Sequence[Outcome] = ()
        self._read = 0

    def follow(
        self,
        matches: Sequence[Outcome],
        rewired: Iterable[int],
        boxes_of: Callable[[Outcome], list[int]],
    ) -> dict[str, Any]:
        """Give the part of a message that says what changed. `rewired` nodes have other readers."""
        wanted: dict[int, Outcome | None]
        if isinstance(matches, Listing) and matches is self._matches:
            wanted = {node: matches.at(node) for node in (*matches.log[self._read :], *rewired)}
        else:
            wanted = dict.fromkeys(self._boxes)
            wanted.update((match.anchor, match) for match in matches)
        self._matches = matches
        self._read = len(matches.log) if isinstance(matches, Listing) else 0
        before: dict[int, int] = {}
        for anchor, match in wanted.items():
            old = self._boxes.pop(anchor, [])
            new = self._boxes.setdefault(anchor, boxes_of(match)) if match else []
            for boxes, by in ((old, -1), (new, 1)):
                for at, box in enumerate(boxes):
                    before.setdefault(box, self._outlined[box])
                    self._outlined[box] += by
                    self._held[box] += by * (at == 0)
        return self._since(before)

    def whole(self) -> dict[str, Any]:
        return self._since(dict.fromkeys(+self._outlined, 0))

    def _since(self, before: dict[int, int]) -> dict[str, Any]:
        now = self._outlined
        return {
            "matched": [box for box, was in before.items() if now[box] and not was],
            "unmatched": [box for box, was in before.items() if was and not now[box]],
            "counted": [(box, self._held[box]) for box in before if box >= FIRST_NEST],
        }

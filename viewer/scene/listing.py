"""A pass's matches in file order, which says what has changed in it."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from typing import TypeAlias, overload

from passlens.core.rewrite.outcome import Outcome

Place: TypeAlias = tuple[int, int]
"""A node's `place`, which ends with its id."""


class Listing(Sequence[Outcome]):
    """`log` gets the anchor of each match that comes, goes or is replaced."""

    def __init__(self) -> None:
        self.log: list[int] = []
        self.places: list[Place] = []
        self._found: dict[int, tuple[Place, Outcome]] = {}

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Outcome]:
        return (self._found[anchor][1] for _, anchor in self.places)

    @overload
    def __getitem__(self, at: int) -> Outcome: ...
    @overload
    def __getitem__(self, at: slice) -> list[Outcome]: ...
    def __getitem__(self, at: int | slice) -> Outcome | list[Outcome]:
        if isinstance(at, slice):
            return [self._found[anchor][1] for _, anchor in self.places[at]]
        return self._found[self.places[at][1]][1]

    def at(self, anchor: int) -> Outcome | None:
        found = self._found.get(anchor)
        return found[1] if found else None

    def index_of(self, place: Place) -> int:
        """Of the first match at or after a place."""
        return bisect_left(self.places, place)

    def put(self, place: Place, match: Outcome) -> None:
        if self.at(match.anchor) is match:
            return
        self.drop(match.anchor)
        self._found[match.anchor] = place, match
        insort(self.places, place)
        self.log.append(match.anchor)

    def drop(self, anchor: int) -> None:
        if found := self._found.pop(anchor, None):
            del self.places[self.index_of(found[0])]
            self.log.append(anchor)

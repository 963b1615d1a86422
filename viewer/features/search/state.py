"""The search box's results."""

from __future__ import annotations

from dataclasses import dataclass, replace

from passlens.core.graph import Node


@dataclass(frozen=True, slots=True)
class Search:
    """`at` is the hit that Enter would go to. `gone` holds the ids of the removed hits."""

    text: str
    hits: list[Node]
    gone: frozenset[int] = frozenset()
    at: int = 0

    def moved(self, by: int) -> Search:
        return replace(self, at=(self.at + by) % len(self.hits)) if self.hits else self

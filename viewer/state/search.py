"""The search box's results."""

from __future__ import annotations

from dataclasses import dataclass, replace

from passlens.core.graph import Node


@dataclass(frozen=True, slots=True)
class Search:
    """`at` is the hit that Enter would go to."""

    text: str
    hits: list[Node]
    at: int = 0

    def moved(self, by: int) -> Search:
        return replace(self, at=(self.at + by) % len(self.hits)) if self.hits else self

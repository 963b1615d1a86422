"""What a dialect knows of the other tools that rewrite its models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.graph import Graph


class Adapters:
    def adopt(self, variables: Mapping[str, object]) -> Mapping[str, object]:
        """A file's variables, with passes in place of other libraries' rules."""
        return variables

    def defect(self, graph: Graph) -> str:
        """What the format's own checker has against a tool's result."""
        return ""

"""What a dialect knows of the other tools that rewrite its models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.graph import Graph
    from passlens.core.rewrite.passes import Pass


@dataclass(frozen=True)
class HostedFile:
    """`files` are those that were run. One that `has_rules` of ours too is to run here as well."""

    passes: Sequence[Pass]
    files: tuple[Path, ...]
    has_rules: bool


class Adapters:
    def host(self, path: Path, source: bytes, python: Path | None) -> HostedFile | None:
        """Run a file of rules in another process, if it is for a library that belongs there."""
        return None

    def adopt(self, variables: Mapping[str, object]) -> Mapping[str, object]:
        """A file's variables, with passes in place of other libraries' rules."""
        return variables

    def defect(self, graph: Graph) -> str:
        """What the format's own checker has against a tool's result."""
        return ""

"""What the child says of the objects that it holds, and what the parent says of its graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from passlens.core.adapters.commands import Program
from passlens.core.graph import Delta, Graph
from passlens.core.rewrite.outcome import Outcome


@dataclass(frozen=True)
class PassDescription:
    """`options` are the plain fields of the `Pass`. A tool's `program` is run by the parent."""

    options: Mapping[str, Any]
    doc: str
    source: str
    source_file: str
    source_line: int
    pattern_ops: frozenset[str]
    has_condition: bool
    is_black_box: bool
    program: Program | None


@dataclass(frozen=True)
class OpDescription:
    op: str
    is_kernel: bool


class Loaded(NamedTuple):
    """What one file adds to those before it, and the modules beside it that were imported."""

    things: list[PassDescription | OpDescription]
    is_empty: bool
    modules: list[str]


class Applied(NamedTuple):
    """In place of a delta there may be the name of the pass that has just offered it."""

    delta: Delta | str
    on_trial: bool


class Revisited(NamedTuple):
    pass_name: str
    anchor: int


class Start(NamedTuple):
    """`shapes` says of each op with a shape function whether that is one of the child's own."""

    graph: Graph
    shapes: Mapping[str, bool]
    failed: Sequence[Outcome]
    """The places where a rule has crashed, and is not to be tried again."""
    is_for_page: bool

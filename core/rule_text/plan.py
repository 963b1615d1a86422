"""A rule's text with its names resolved. It is what is interpreted, and written as Python."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from passlens.core.rewrite.pattern import Pattern
from passlens.core.rule_text.syntax import Call, Expression, RuleText


@dataclass(frozen=True, slots=True)
class Setting:
    """An attribute of the node that has a role."""

    role: str
    name: str


@dataclass(frozen=True, slots=True)
class Matched:
    """A tensor of the match. With a `port`, the role is a node's.

    `otherwise` is where a dialect keeps the operand when it is a plain number.
    """

    role: str
    port: int | None = None
    otherwise: Setting | None = None


@dataclass(frozen=True, slots=True)
class Further:
    """The inputs that `...` matched."""

    role: str
    first: int


@dataclass(frozen=True, slots=True)
class Made:
    """An output of one of the replacement's ops, by its place in `Plan.new_ops`."""

    index: int
    port: int = 0


Operand: TypeAlias = Matched | Further | Made | Expression


@dataclass(frozen=True, slots=True)
class OldOp:
    """An op of the pattern. `left_out` are the ports that it must not have."""

    call: Call
    op: str
    role: str
    further: Further | None
    left_out: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class NewOp:
    """An op of the replacement. `like` is the role of the node whose attributes it keeps."""

    call: Call
    op: str
    operands: tuple[Operand, ...]
    like: str
    outputs: int | None


@dataclass(frozen=True, slots=True)
class Plan:
    """Ops come after those that they read. `twins` are attributes that share a name."""

    source: RuleText
    pattern: Pattern
    root: Matched
    names: Mapping[str, Matched | Setting]
    old_ops: tuple[OldOp, ...]
    twins: tuple[tuple[Setting, Setting], ...]
    new_ops: tuple[NewOp, ...] = ()
    result: Operand | None = None
    is_one_output: bool = False  # the pattern picks an output, so others may stay in use

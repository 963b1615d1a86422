"""What comes back from an engine."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from passlens.core.graph import Array

Data: TypeAlias = Array | list[Array] | None
"""A tensor, a sequence of tensors, or an optional with nothing in it."""


class Cause(Enum):
    UNSUPPORTED = auto()  # the engine lacks an op or a type; the graph may well be right
    INVALID = auto()  # the graph is wrong, or wrong for these inputs
    UNDEFINED = auto()  # an op that its opset does not have, whatever the inputs
    CRASHED = auto()  # the engine died or ran out of time


@dataclass(frozen=True, slots=True)
class Failure:
    cause: Cause
    message: str

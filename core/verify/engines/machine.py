"""What the interpreter lends to a dialect that decides for itself which nodes run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from passlens.core.graph import Array, Node
from passlens.core.verify.engines.results import Cause, Data


@dataclass(frozen=True, slots=True)
class Machine:
    source: Callable[[Node], Data]
    compute: Callable[[Node, Sequence[Data]], Sequence[Array]]
    require_time: Callable[[], None]
    fail: Callable[[Cause, str], NoReturn]

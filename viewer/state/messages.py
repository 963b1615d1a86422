"""What the page puts over everything else."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto


class Dialog(Enum):
    OPEN = auto()
    SAVE = auto()
    INPUTS = auto()
    KEYS = auto()
    OP_COUNTS = auto()
    RULE = auto()
    SHARE = auto()


@dataclass(frozen=True, slots=True)
class Question:
    """Asked before something is lost. `yes` labels the button that calls `proceed`."""

    text: str
    yes: str
    proceed: Callable[[], None]


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    notes: tuple[str, ...] = ()
    is_error: bool = False

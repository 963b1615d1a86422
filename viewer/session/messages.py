"""What the page puts over everything else."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from passlens.core.errors import PasslensError, one_line

if TYPE_CHECKING:
    from passlens.viewer.session.action import Download


@dataclass(frozen=True, slots=True)
class Dialog:
    """A feature's `DIALOGS` says what it holds."""

    title: str


@dataclass(frozen=True, slots=True)
class Answer:
    label: str
    proceed: Callable[[], Download | None]


@dataclass(frozen=True, slots=True)
class Question:
    """Asked before something is lost. `yes` labels the button that calls `proceed`."""

    text: str
    yes: str
    proceed: Callable[[], Download | None]
    other: Answer | None = None
    """A second way to go on."""


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    notes: tuple[str, ...] = ()
    is_error: bool = False


def explain_failure(error: Exception, doing: str) -> str:
    """A line for the page. The traceback of a fault of our own goes to the log."""
    if isinstance(error, PasslensError):
        return str(error)
    logging.getLogger(__name__).error("%s failed", doing, exc_info=error)
    return f"passlens failed: {type(error).__name__}: {one_line(error)}"

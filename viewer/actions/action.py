"""A row of the table of actions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from passlens.viewer.state import Session


@dataclass(frozen=True, slots=True)
class Download:
    """Asks the tab that sent the action to fetch a file from the shelf."""

    key: str


@dataclass(frozen=True, slots=True)
class Action:
    """`perform` gets the session and the event's text. Without it, page.js does the job.

    An action that `waits` is held back until a run ends, so that the outcome of a series of
    clicks does not depend on how fast they came.
    """

    name: str
    perform: Callable[[Session, str], Download | None] | None
    label: str = ""
    keys: tuple[str, ...] = ()
    about: str = ""
    waits: bool = False

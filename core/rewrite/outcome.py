"""What a pass makes of one place in the graph, and the ways in which a rule says so."""

from __future__ import annotations

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NoReturn, TypeVar

from passlens.core.errors import PasslensError, one_line, reason_of
from passlens.core.graph import Delta

T = TypeVar("T")


class Verdict(StrEnum):
    MATCHES = "matches"
    REFUSED = "refused"
    NO_MATCH = "no-match"
    SKIPPED = "skipped"
    ERROR = "error"


ACTIONABLE = Verdict.MATCHES, Verdict.ERROR
"""The verdicts that make a step."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """`anchor` is the node that the pattern ends on, and the first of `nodes`.

    `delta` fits the graph only while `revision` is the graph's.
    """

    pass_name: str
    verdict: Verdict
    anchor: int
    nodes: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    roles: Mapping[str, int] = field(default_factory=dict)
    reason: str = ""
    delta: Delta | None = field(default=None, repr=False)
    revision: int = field(default=0, repr=False, compare=False)


class Stop(Exception):  # noqa: N818 - a rule that declines has not failed
    """Ends a rule early, with a verdict."""

    # With no __init__ in Python, raising one costs half as much, and most tries end so.
    @property
    def verdict(self) -> Verdict:
        verdict: Verdict = self.args[0]
        return verdict

    def __str__(self) -> str:
        return str(self.args[1])


def refuse(reason: str) -> NoReturn:
    """Decline a match, saying why in a sentence."""
    raise Stop(Verdict.REFUSED, reason)


def require(condition: object, reason: str) -> None:
    """Refuse unless the condition holds."""
    if not condition:
        refuse(reason)


def known(thing: T | None, reason: str) -> T:
    """Return a shape, constant or type, or refuse if it is not known."""
    if thing is None:
        refuse(reason)
    return thing


def no_match(reason: str) -> NoReturn:
    """Say that this is no match at all. Unlike a refusal, it is not listed or reported."""
    raise Stop(Verdict.NO_MATCH, reason)


def fail(reason: str) -> NoReturn:
    """Report an error in the model. It stops a run."""
    raise Stop(Verdict.ERROR, reason)


_UNREADABLE = "a node here has attributes or inputs that its op does not allow for"


def verdict_of(
    error: BaseException, source_file: str, *, built_in: bool = False
) -> tuple[Verdict, str]:
    """Turn what a pass raised into a verdict. A crash is located in the pass's own file."""
    if isinstance(error, Stop):
        return error.verdict, str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == source_file]
    where = f"{Path(source_file).name}, line {own[-1].lineno}: " if own else ""
    if built_in:  # its exceptions are of no use to anyone who did not write it
        return Verdict.ERROR, f"{where}{reason_of(error, _UNREADABLE)}"
    kind = "" if isinstance(error, PasslensError) else f"{type(error).__name__}: "
    return Verdict.ERROR, f"{where}{kind}{one_line(error)}"

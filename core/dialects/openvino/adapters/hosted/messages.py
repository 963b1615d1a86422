"""What the worker says. Each travels as a plain tuple, since its module has two names."""

from __future__ import annotations

from typing import Any, NamedTuple

TAG = "|"
"""A layer is sent under the name `NUMBER|NAME`, as names need not be unique."""


class Described(NamedTuple):
    """One pass. `roots` are the ops that a match can end on: None for a `ModelPass`, "" for any."""

    name: str
    enabled: bool
    doc: str
    source: str
    file: str
    line: int
    roots: tuple[str, ...] | None
    ops: tuple[str, ...]
    depth: int


class Change(NamedTuple):
    """What a pass did. Old layers go by their nodes' ids, and new ones by negative numbers.

    `xml` and `weights` hold the new and altered layers, with no edges. `inputs` is of those that
    are new or rewired. `beside` has an old layer of the same body for each new one in a body.
    `again` are the new layers that the pass asked to have matched.
    """

    xml: bytes
    weights: bytes
    inputs: dict[int, list[tuple[int, int]]]
    gone: list[int]
    beside: dict[int, int]
    scalars: list[tuple[int, int]]
    again: list[int]


class Tried(NamedTuple):
    """`verdict` is the value of a `Verdict`. `parts` and `refusal` have the fields of ours."""

    verdict: str
    reason: str = ""
    nodes: tuple[int, ...] = ()
    change: tuple[Any, ...] | None = None
    culprit: int | None = None
    parts: tuple[tuple[Any, ...], ...] = ()
    refusal: tuple[str, int, str, str, tuple[tuple[str, str, str], ...]] | None = None

"""What the user is looking at."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from passlens.core.graph import Delta
from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.scene.heat import Heat


@dataclass(frozen=True, slots=True)
class Frontier:
    """How far inference has come. A node with no turn, such as a constant, is always known."""

    turns: Mapping[int, int]
    at: int

    def has_passed(self, node: int) -> bool:
        return self.turns.get(node, 0) <= self.at


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """Two points of the history, each as the delta that leads there from the graph as it stands.

    `altered` are the nodes that differ in themselves or in their constants.
    """

    to_earlier: Delta
    to_later: Delta
    altered: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Focus:
    """Everything that is drawn over the graph. Ids that are not in the graph are passed over.

    `matches` are outlined, and `current` is labelled with its roles.
    `preview` must fit the graph as it stands.
    `marks` gives nodes a short tag: "fault", "error", "fits", "misfit" or any other word.
    `reveal` is brought on screen at a readable zoom, each time that it is sent, so set it only for
    the action that asks for it. A first picture opens on it, else on `current`, else at the top.
    With a `frontier`, links show values as well as shapes, and nothing beyond it.
    With a `span`, both its points are drawn as one, and `group` is the change on show.
    With `heat`, those nodes are coloured by it, and all others are plain.
    """

    matches: Sequence[Outcome] = ()
    current: Outcome | None = None
    preview: Delta | None = None
    selected: int | None = None
    marks: Mapping[int, str] = field(default_factory=dict)
    reveal: int | None = None
    frontier: Frontier | None = None
    span: Span | None = None
    group: tuple[int, ...] = ()
    picked: tuple[int, ...] = ()  # drawn as selected too
    heat: Mapping[int, Heat] | None = None

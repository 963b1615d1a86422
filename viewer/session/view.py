"""What the user is looking at, as one frozen value."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TypedDict

from passlens.core.debugger import Step
from passlens.viewer.features.comparison.state import Comparison
from passlens.viewer.features.inference.state import Walk
from passlens.viewer.features.search.state import Search
from passlens.viewer.scene.listing import Place


class Mode(Enum):
    """From the uppermost down. A preview can lie over a why-not, say, which is there afterwards."""

    COMPARING = auto()
    PREVIEWING = auto()
    EXPLAINING = auto()
    EDITING = auto()
    INFERRING = auto()
    BROWSING = auto()


class PassTab(StrEnum):
    MATCHES = "Matches"
    SOURCE = "Source"
    CHECK = "Check"
    MISSES = "Misses"
    WHY = "Why not"
    RULE = "Rule"


class NodeTab(StrEnum):
    DETAILS = "Details"
    TENSOR = "Tensor"
    LINEAGE = "Lineage"
    EDIT = "Edit"


@dataclass(frozen=True, slots=True)
class Preview:
    """Of the current match, or of an undone step that autoplay has `rehearsed`."""

    rehearsed: Step | None = None


@dataclass(frozen=True, slots=True)
class View:
    chosen: str | None = None
    """The pass that the user picked. Without one, the page follows the schedule."""
    place: Place = (0, 0)
    """Where in the file the chosen pass's current match is looked for."""
    is_pinned: bool = False
    """Whether the user went to that very match, which is then current even if it was skipped."""
    is_dismissed: bool = False
    """Whether the user has switched the chosen pass off since choosing it."""
    overlay: Preview | Comparison | None = None
    """What is drawn in place of the graph as it stands."""
    walk: Walk | None = None
    pass_tab: PassTab = PassTab.MATCHES
    node_tab: NodeTab = NodeTab.DETAILS
    inspected: int | None = None
    """The node that the user picked, even at a point in the history that lacks it."""
    port: int = 0
    picked_box: int | None = None
    """The folded box that the user picked instead."""
    search: Search | None = None
    open_group: Hashable = None
    """The likeness of the matches whose shared row is open."""
    lists_idle_passes: bool = False
    charts_ops: bool = False
    pages: Mapping[str, int] = field(default_factory=dict)
    """Where each long list has been turned to."""
    reveal: int | None = None
    """The node that the camera should go to with the next picture."""
    seeks_match: bool = True
    """Whether the camera should go to the first match that turns up."""

    @property
    def mode(self) -> Mode:
        """The uppermost."""
        return next(mode for mode in Mode if self.is_in(mode))

    @property
    def comparison(self) -> Comparison | None:
        return self.overlay if isinstance(self.overlay, Comparison) else None

    def is_in(self, mode: Mode) -> bool:
        """Whether or not another mode lies over it."""
        match mode:
            case Mode.COMPARING:
                return isinstance(self.overlay, Comparison)
            case Mode.PREVIEWING:
                return isinstance(self.overlay, Preview)
            case Mode.EXPLAINING:
                return self.pass_tab is PassTab.WHY and self.inspected is not None
            case Mode.EDITING:
                return self.node_tab is NodeTab.EDIT and self.inspected is not None
            case Mode.INFERRING:
                return self.walk is not None
            case Mode.BROWSING:
                return True


class ViewChanges(TypedDict, total=False):
    """The fields of `View`, so that the arguments of `Session.look` are checked."""

    chosen: str | None
    place: Place
    is_pinned: bool
    is_dismissed: bool
    overlay: Preview | Comparison | None
    walk: Walk | None
    pass_tab: PassTab
    node_tab: NodeTab
    inspected: int | None
    port: int
    picked_box: int | None
    search: Search | None
    open_group: Hashable
    lists_idle_passes: bool
    charts_ops: bool
    pages: Mapping[str, int]
    reveal: int | None
    seeks_match: bool

"""The parts of the page. To add one, write a module with a `render` and list it here.

`render` draws the panel from the session, and its root has an id. It is called after every action,
and only what differs is sent, to the nearest component with an id. So give ids to the small parts
that change often.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from dash.development.base_component import Component

from passlens.viewer.panels import (
    checks,
    dialogs,
    faults,
    folding,
    inference,
    inspector,
    match,
    narration,
    notes,
    notice,
    passes,
    playing,
    rules,
    search,
    timeline,
    toolbar,
)
from passlens.viewer.state import Session


class Slot(Enum):
    TOP = auto()
    LEFT = auto()
    ABOVE_GRAPH = auto()
    OVER_GRAPH = auto()
    RIGHT = auto()
    BOTTOM = auto()
    OVER_PAGE = auto()


@dataclass(frozen=True, slots=True)
class Panel:
    slot: Slot
    render: Callable[[Session], Component]

    def draw(self, session: Session) -> Component:
        root = self.render(session)
        # Otherwise Dash counts every click inside it, and draws it again before ours is sent.
        root.disable_n_clicks = True  # type: ignore[attr-defined]
        return root


PANELS = (
    Panel(Slot.TOP, toolbar.render_model),
    Panel(Slot.TOP, toolbar.render_stepping),
    Panel(Slot.TOP, search.render),
    Panel(Slot.TOP, toolbar.render_files),
    Panel(Slot.LEFT, faults.render),
    Panel(Slot.LEFT, passes.render),
    Panel(Slot.LEFT, rules.render),
    Panel(Slot.LEFT, checks.render),
    Panel(Slot.ABOVE_GRAPH, narration.render),
    Panel(Slot.OVER_GRAPH, toolbar.render_camera),
    Panel(Slot.OVER_GRAPH, folding.render),
    Panel(Slot.OVER_GRAPH, notes.render),
    Panel(Slot.OVER_GRAPH, notes.render_autosave),
    Panel(Slot.RIGHT, match.render),
    Panel(Slot.RIGHT, inspector.render),
    Panel(Slot.OVER_GRAPH, inference.render),
    Panel(Slot.BOTTOM, timeline.render),
    Panel(Slot.BOTTOM, playing.render),
    Panel(Slot.OVER_PAGE, dialogs.render),
    Panel(Slot.OVER_PAGE, notice.render),
)

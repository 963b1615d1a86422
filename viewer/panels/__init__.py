"""The parts of the page. To add one, write a module with a `render` and list it here.

`render` draws the panel from the session, and its root has the panel's id. It is called after
every action, and only what differs is sent, to the nearest component with an id. So give ids to the
small parts that change often.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from dash import html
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
from passlens.viewer.state.messages import explain_failure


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
    id: str
    slot: Slot
    render: Callable[[Session], Component]

    def draw(self, session: Session) -> Component:
        """A panel that fails says so in its own place, so that the work can still be saved."""
        try:
            root = self.render(session)
        except Exception as error:
            text = explain_failure(error, f"drawing the {self.id} panel")
            root = html.Div(html.P(text, className="problem"), id=self.id)
        # Otherwise Dash counts every click inside it, and draws it again before ours is sent.
        root.disable_n_clicks = True  # type: ignore[attr-defined]
        return root


PANELS = (
    Panel("model", Slot.TOP, toolbar.render_model),
    Panel("stepping", Slot.TOP, toolbar.render_stepping),
    Panel("search", Slot.TOP, search.render),
    Panel("files", Slot.TOP, toolbar.render_files),
    Panel("faults", Slot.LEFT, faults.render),
    Panel("passes", Slot.LEFT, passes.render),
    Panel("rules", Slot.LEFT, rules.render),
    Panel("checks", Slot.LEFT, checks.render),
    Panel("narration", Slot.ABOVE_GRAPH, narration.render),
    Panel("camera", Slot.OVER_GRAPH, toolbar.render_camera),
    Panel("folding", Slot.OVER_GRAPH, folding.render),
    Panel("note", Slot.OVER_GRAPH, notes.render),
    Panel("autosave", Slot.OVER_GRAPH, notes.render_autosave),
    Panel("match", Slot.RIGHT, match.render),
    Panel("inspector", Slot.RIGHT, inspector.render),
    Panel("inference", Slot.OVER_GRAPH, inference.render),
    Panel("timeline", Slot.BOTTOM, timeline.render),
    Panel("playing", Slot.BOTTOM, playing.render),
    Panel("dialog", Slot.OVER_PAGE, dialogs.render),
    Panel("notice", Slot.OVER_PAGE, notice.render),
)

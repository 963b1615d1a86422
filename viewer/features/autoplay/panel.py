"""The buttons beside the timeline for autoplay. autoplay.js keeps their state."""

from typing import Any

from dash import html

from passlens.viewer.features.autoplay.actions import halt_of
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button


def render(session: Session) -> html.Div:
    data: dict[str, Any] = {"data-halt": "" if session.running else halt_of(session).value}
    leave = button("present", "Leave")  # a presenter has no menus
    return html.Div([button("play"), button("pace"), leave], id="playing", **data)


PANELS = (Panel("playing", Slot.BOTTOM, render, rank=-1),)

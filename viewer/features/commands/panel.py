"""The menu bar. It carries the state of the commands, and scripts/commands/ draws the rest."""

import json
from typing import Any

from dash import html

from passlens.viewer.features.commands import table
from passlens.viewer.features.pipeline.state import choosable_passes
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot


def render(session: Session) -> html.Div:
    passes = [[each.name, each.summary] for each in choosable_passes(session)]
    data: dict[str, Any] = {
        "aria-label": "Menus",
        "data-disabled": " ".join(table.disabled(session)),
        "data-checked": " ".join(table.checked(session)),
        "data-passes": json.dumps(passes),
    }
    return html.Div(list(map(_title, table.menu_titles())), id="menus", role="menubar", **data)


def _title(title: str) -> html.Span:
    aria: dict[str, Any] = {"aria-haspopup": "menu", "aria-expanded": "false"}
    return html.Span(title, role="menuitem", tabIndex=0, disable_n_clicks=True, **aria)


PANELS = (Panel("menus", Slot.TOP, render, rank=-1),)

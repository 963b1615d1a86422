"""The Share dialog. sharing/share.js copies the link and fetches the pictures."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from passlens.core.wording import counted
from passlens.viewer.features.sharing.actions import SHARE_DIALOG
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import sends


def choices(session: Session) -> list[Component]:
    history, match = session.history, session.previewed
    node = " and the selected node" if session.selected is not None else ""
    steps = counted(len(history.steps), "step") if history.steps else "A whole run"
    replay = html.Button("Export HTML", **sends("export-replay"))
    if match is not None:
        rewrite = f"Before and after {match.pass_name}, as previewed."
    elif history.last is not None:
        rewrite = f"Before and after step {history.position}, {history.last.pass_name}."
    else:
        rewrite = "Preview a match or take a step first."
    return [
        _row("Link", f"Opens step {history.position}{node}.", _button("Copy link", "link")),
        _row("Replay", f"{steps} in one file, without weights.", replay),
        _row("View", "The graph as it is framed now.", *_formats("view")),
        _row("Rewrite", rewrite, *(_formats("rewrite") if match or history.last else ())),
    ]


def _formats(subject: str) -> list[Component]:
    return [
        _button(kind.upper(), subject, kind, f"{subject.capitalize()} as {kind.upper()}")
        for kind in ("svg", "png")
    ]


def _button(face: str, subject: str, kind: str = "", label: str = "") -> html.Button:
    data: dict[str, Any] = {"data-share": subject, "data-kind": kind, "aria-label": label or face}
    return html.Button(face, disable_n_clicks=True, **data)


def _row(title: str, about: str, *buttons: Component) -> html.Div:
    words = html.Div([html.Strong(title), html.Small(about)])
    return html.Div([words, html.Div(list(buttons), className="group")], className="share")


DIALOGS = {SHARE_DIALOG: choices}

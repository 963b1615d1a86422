"""The routes from which the page fetches its pictures as SVG."""

from __future__ import annotations

from collections.abc import Callable

import flask

from passlens.core.errors import PasslensError, UsageError
from passlens.viewer.export import Area, Theme, graph_svg, rewrite_svg
from passlens.viewer.session.session import Session


def add_picture_routes(server: flask.Flask, get_session: Callable[[], Session]) -> None:
    @server.get("/picture/<any(view, rewrite):subject>")
    def picture(subject: str) -> flask.Response:
        session, given = get_session(), flask.request.args
        theme = given.get("theme", Theme.LIGHT, Theme)
        try:
            with session.lock:
                if session.running is not None:
                    raise UsageError("wait for the run to end, or stop it")
                svg = _view(session, theme) if subject == "view" else _rewrite(session, theme)
        except PasslensError as error:
            return flask.Response(str(error), 400, mimetype="text/plain")
        return flask.Response(svg, mimetype="image/svg+xml", headers={"Cache-Control": "no-store"})


def _view(session: Session, theme: Theme) -> str:
    sides = (flask.request.args.get(name, 0.0, float) for name in ("x1", "y1", "x2", "y2"))
    return graph_svg(session.scene, Area(*sides), theme=theme)


def _rewrite(session: Session, theme: Theme) -> str:
    change = session.previewed or session.history.position
    return rewrite_svg(session.debugger, change, theme=theme)

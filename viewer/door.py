"""What every request passes first: the secret path, and in a class the visitor's cookie."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import flask

from passlens.viewer.classroom import Classroom, TurnedAwayError
from passlens.viewer.exchange import Exchange

_COOKIE = "passlens-visitor"
_HEADERS = [
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"),
]


def behind(prefix: str, token: str, app: WSGIApplication) -> WSGIApplication:
    """A proxy may strip its prefix or pass it on."""

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # WSGI gives a path's bytes as Latin-1.
        path = environ.get("PATH_INFO", "").removeprefix(f"{prefix.encode().decode('latin-1')}/")
        first, slash, rest = path.removeprefix("/").partition("/")
        if not secrets.compare_digest(first.encode(), token.encode()):
            start_response("404 Not Found", [("Content-Type", "text/plain")])
            return [b"Open the full address that passlens printed.\n"]
        if not slash:
            start_response("307 Temporary Redirect", [("Location", f"{token}/")])
            return []

        def respond(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            return start_response(status, headers + _HEADERS, exc_info)

        return app({**environ, "SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{rest}"}, respond)

    return guarded


def visitors_exchange(classroom: Classroom) -> Exchange:
    return classroom.exchange(flask.request.cookies.get(_COOKIE))


def admit_visitors(server: flask.Flask, classroom: Classroom) -> None:
    @server.after_request
    def give_cookie(response: flask.Response) -> flask.Response:
        if flask.request.path != "/":
            return response
        try:
            name = classroom.admit(flask.request.cookies.get(_COOKIE))
        except TurnedAwayError as error:
            return turn_away(error)
        # With no path, it belongs to the page's own folder, whatever a proxy has put before it.
        response.set_cookie(_COOKIE, name, path=None, httponly=True, samesite="Lax")
        response.headers["Cache-Control"] = "no-store"
        return response

    @server.errorhandler(TurnedAwayError)
    def turn_away(error: TurnedAwayError) -> flask.Response:
        return flask.Response(f"{error}\n", 503, mimetype="text/plain")

"""The cookie by which a class tells its visitors apart."""

from __future__ import annotations

import flask

from passlens.viewer.server.classroom import Classroom, TurnedAwayError
from passlens.viewer.server.events import Exchange

_COOKIE = "passlens-visitor"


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

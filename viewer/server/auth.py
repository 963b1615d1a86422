"""What every request passes first: the secret path."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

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

"""Serves the page under a secret path."""

from __future__ import annotations

import contextlib
import getpass
import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterable
from typing import Any, Self
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server

from passlens.core.debugger import Debugger
from passlens.core.errors import UsageError
from passlens.viewer.app import build_app, render
from passlens.viewer.exchange import Exchange
from passlens.viewer.state import Session
from passlens.viewer.state.rules import RulesWatcher

DEFAULT_PORT = 8471
LOOPBACK = "127.0.0.1"
_EVERY_ADDRESS = ("", "0.0.0.0", "::")
_LARGEST_UPLOAD = 64 << 30
_HEADERS = [
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"),
]


class Server:
    """Serves from a background thread, from the moment that it is made until `stop`.

    With no port it takes the default, or any free one if that is busy. `prefix` is the path that
    a proxy puts before ours and strips again, such as `/proxy/8471/`.
    """

    def __init__(
        self, debugger: Debugger, *, host: str = LOOPBACK, port: int | None = None, prefix: str = ""
    ) -> None:
        self.session = Session(debugger)
        token = secrets.token_urlsafe(16)
        self.path = "/".join(["", *filter(None, prefix.split("/")), token, ""])
        self._exchange = Exchange(self.session, render)
        app = _behind(token, build_app(self._exchange, self.path).server)
        listener = _listen(host, port)
        self.port: int = listener.getsockname()[1]
        self.host = socket.gethostname() if host in _EVERY_ADDRESS else host
        self.address = f"[{self.host}]" if ":" in self.host else self.host
        self.url = f"http://{self.address}:{self.port}/{token}/"
        # Waitress warns whenever a request has to wait, which a page load always causes.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._waitress: Any = create_server(
            app,
            self._channels,
            sockets=[listener],
            threads=8,
            max_request_body_size=_LARGEST_UPLOAD,
        )
        self._thread = threading.Thread(target=self._waitress.run, name="passlens", daemon=True)
        self._thread.start()
        self._watcher = RulesWatcher(
            debugger.extensions.files, self.session.reload_rules, self.session.lose_rules
        )

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(timeout=1)  # without a timeout, Windows would not see Ctrl-C

    def stop(self) -> None:
        self._watcher.close()
        self._waitress.task_dispatcher.shutdown(timeout=2)
        self._waitress.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join(timeout=2)
        self._exchange.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def serve(debugger: Debugger, *, host: str, port: int | None, open_browser: bool) -> None:
    """Print the page's address and serve it until Ctrl-C."""
    with contextlib.suppress(KeyboardInterrupt), Server(debugger, host=host, port=port) as server:
        announce(server, host, open_browser=open_browser)
        server.wait()


def announce(server: Server, host: str, *, open_browser: bool) -> None:
    print(server.url, flush=True)
    if not _has_display():
        if host not in _EVERY_ADDRESS:
            print(f"From another machine, first run: {_ssh_line(server)}", flush=True)
    elif open_browser:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()


def _behind(token: str, app: WSGIApplication) -> WSGIApplication:
    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        first, slash, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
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


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        try:
            return _listen(host, DEFAULT_PORT)
        except UsageError:
            return _listen(host, 0)
    if not 0 <= port <= 65535:
        raise UsageError(f"the port must be between 0 and 65535, not {port}")
    try:
        family, *_, address = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)[
            0
        ]
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise UsageError(f'cannot listen on "{host}": there is no such host') from error
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise UsageError(f"cannot listen on port {port} of {host}: {cause}") from error


def _has_display() -> bool:
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return True
    return sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ


def _ssh_line(server: Server) -> str:
    machine = socket.gethostname()
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        machine = f"{getpass.getuser()}@{machine}"
    return f"ssh -L {server.port}:{server.address}:{server.port} {machine}"

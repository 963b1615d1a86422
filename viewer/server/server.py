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
from collections.abc import Callable
from functools import partial
from typing import Any, Self
from urllib.parse import quote, unquote
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

from passlens.core.advice import serving_page
from passlens.core.debugger import Debugger, internals
from passlens.core.errors import UsageError
from passlens.viewer.notebook import hub_prefix
from passlens.viewer.scene import Focus
from passlens.viewer.server.auth import behind
from passlens.viewer.server.class_limits import Limits

DEFAULT_PORT = 8471
LOOPBACK = "127.0.0.1"
_EVERY_ADDRESS = ("", "0.0.0.0", "::")
_LARGEST_UPLOAD = 64 << 30
_LARGEST_GUEST_UPLOAD = 1 << 30
_MOST_CONNECTIONS = 500  # a browser keeps up to six, and Windows can watch 512
_THREADS = 8
_THREADS_A_VISITOR = 2  # a request keeps its thread while it waits for its turn
_CLASS_SWITCH_SECONDS = 0.0005
"""Beside a run, each read or write of a socket waits this long for the GIL, and one thread makes
those of all visitors."""


class Server:
    """Serves from a background thread, from the moment that it is made until `stop`.

    With no port it takes the default, or any free one if that is busy. With no host it serves one
    user, on loopback. With one it serves a class, within `limits`.

    `prefix` is the path that a proxy puts before ours, such as `/proxy/{port}/`. Under JupyterHub
    it defaults to that of jupyter-server-proxy.

    `on_listening` is called once the address is known, so a browser can start as Dash loads.
    """

    def __init__(
        self,
        debugger: Debugger,
        *,
        host: str | None = None,
        port: int | None = None,
        prefix: str | None = None,
        limits: Limits | None = None,
        on_listening: Callable[[Server], None] = lambda server: None,
    ) -> None:
        prefix = hub_prefix() if prefix is None else prefix
        if "://" in prefix:
            raise UsageError(f'the prefix is a path, such as /proxy/{{port}}/, not "{prefix}"')
        listener = _listen(LOOPBACK if host is None else host, port)
        self.port: int = listener.getsockname()[1]
        self.host = socket.gethostname() if host in _EVERY_ADDRESS else host or LOOPBACK
        self.address = f"[{self.host}]" if ":" in self.host else self.host
        folders = unquote(prefix).replace("{port}", str(self.port)).split("/")
        self.prefix = "".join(f"/{folder}" for folder in folders if folder)
        token = secrets.token_urlsafe(16)
        self.path = f"{quote(self.prefix, safe='/@')}/{token}/"
        self.url = f"http://{self.address}:{self.port}{self.path}"
        self.limits = None if host is None else limits or Limits()
        try:
            on_listening(self)  # requests wait in the socket's queue until serving starts
            self._start_serving(listener, behind(self.prefix, token, self._seat_audience(debugger)))
        except BaseException:  # in a notebook, an interrupted start would keep the port
            listener.close()
            raise

    def _seat_audience(self, debugger: Debugger) -> WSGIApplication:
        """Dash is imported only here, after the address has been given out."""
        from passlens.viewer.features.rules.watcher import RulesWatcher
        from passlens.viewer.server.app import build_app, render
        from passlens.viewer.server.classroom import Classroom
        from passlens.viewer.server.events import Exchange
        from passlens.viewer.server.visitors import admit_visitors, visitors_exchange
        from passlens.viewer.session.session import Session
        from passlens.viewer.session.turns import Turns

        self.audience: Exchange | Classroom
        rules: Session | Classroom
        if self.limits is None:
            rules = self.session = Session(debugger)
            exchange = self.audience = Exchange(self.session, render)
            app = build_app(lambda: exchange, self.path)
        else:
            seat = partial(Exchange, render=render, turns=Turns())
            rules = self.audience = Classroom(debugger, seat, self.limits)
            app = build_app(partial(visitors_exchange, rules), self.path)
            admit_visitors(app, rules)
        self._watcher = RulesWatcher(
            internals(debugger).finders.extensions.files, rules.reload_rules, rules.lose_rules
        )
        return app

    def _start_serving(self, listener: socket.socket, app: WSGIApplication) -> None:
        # Waitress warns whenever a request has to wait, which a page load always causes.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        visitors = self.limits.visitors if self.limits else 0
        self._channels: dict[int, Any] = {}
        self._waitress: Any = create_server(
            app,
            self._channels,
            sockets=[listener],
            threads=min(_THREADS + _THREADS_A_VISITOR * visitors, _MOST_CONNECTIONS),
            connection_limit=_MOST_CONNECTIONS,
            asyncore_use_poll=True,
            max_request_body_size=_LARGEST_GUEST_UPLOAD if self.limits else _LARGEST_UPLOAD,
        )
        self._thread = threading.Thread(target=self._waitress.run, name="passlens", daemon=True)
        self._end_serving = serving_page()
        self._thread.start()

    def __repr__(self) -> str:
        return f"<passlens on port {self.port}; stop() ends it>"

    def lay_out(self) -> None:
        """Lay out the first picture now, while the browser loads the page's scripts."""
        if self.limits is None:
            with self.session.lock, self.session.reporting():
                self.session.scene.show(Focus())

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(timeout=1)  # without a timeout, Windows would not see Ctrl-C

    def stop(self) -> None:
        self._watcher.close()
        self._waitress.task_dispatcher.shutdown(timeout=2)
        self._close_connections()
        self.audience.close()
        self._end_serving()

    def _close_connections(self) -> None:
        pulled = threading.Event()

        def close() -> None:
            pulled.wait(2)  # a request may wake the loop first, and this closes the trigger too
            wasyncore.close_all(self._channels)

        self._waitress.trigger.pull_trigger(close)
        pulled.set()
        self._thread.join(timeout=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def serve(
    debugger: Debugger,
    *,
    host: str | None,
    port: int | None,
    open_browser: bool,
    prefix: str | None = None,
    limits: Limits | None = None,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Print the page's address and serve it until Ctrl-C."""
    tell = partial(announce, host=host, open_browser=open_browser)
    if host is not None:
        sys.setswitchinterval(_CLASS_SWITCH_SECONDS)
    with (
        contextlib.suppress(KeyboardInterrupt),
        Server(
            debugger, host=host, port=port, prefix=prefix, limits=limits, on_listening=tell
        ) as server,
    ):
        server.lay_out()
        on_ready()
        try:
            server.wait()
        finally:
            if limits is None and (task := server.session.slow_task):
                print(f"interrupted: {ascii(str(task))[1:-1]}", file=sys.stderr, flush=True)


def announce(server: Server, host: str | None, *, open_browser: bool) -> None:
    print(server.url, flush=True)
    if server.limits is not None:
        print(server.limits, file=sys.stderr, flush=True)
    if server.prefix:
        print(f"Through the proxy, open {server.path}", flush=True)
    elif not _has_display():
        if host not in _EVERY_ADDRESS:
            print(f"From another machine, first run: {_ssh_line(server)}", flush=True)
    elif open_browser:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        try:
            return _listen(host, DEFAULT_PORT)
        except UsageError:
            return _listen(host, 0)
    if not 0 <= port <= 65535:
        raise UsageError(f"the port must be between 0 and 65535, not {port}")
    try:
        addresses = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, *_, address = addresses[0]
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

"""Serves the empty page and its scripts without Dash, so a browser loads them as Dash imports."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from passlens.viewer.examples import ASSETS

REACT = ("dash/deps/react@18.3.1.min.js", "dash/deps/react-dom@18.3.1.min.js")
CYTOSCAPE = "dash_cytoscape/dash_cytoscape.min.js"
LIBRARIES = (
    *REACT,
    "dash/dash-renderer/build/react-shim.min.js",
    "dash/deps/prop-types@15.8.1.min.js",
    CYTOSCAPE,
    "dash/dash-renderer/build/dash_renderer.min.js",
    "dash/html/dash_html_components.min.js",
)
"""What Dash would send, less its polyfills and the components that the page does not use."""
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}


class Shell:
    """Every other request waits until `open` has been given the application."""

    def __init__(self) -> None:
        self._opened = threading.Event()

    def open(self, app: WSGIApplication) -> None:
        self._app = app
        self._opened.set()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        route = environ["PATH_INFO"]
        if not (files := _files_at(route)):
            self._opened.wait()
            return self._app(environ, start_response)
        body = b"\n".join(file.read_bytes() for file in files)
        # The address is new for each start, so a library cannot go stale under it.
        keeping = "private, max-age=86400" if route == "/libraries.js" else "no-store"
        kind = f"{_TYPES[files[0].suffix]}; charset=utf-8"
        start_response("200 OK", [("Content-Type", kind), ("Cache-Control", keeping)])
        return [body]


def library_file(name: str) -> Path:
    """Find a file such as `dash/deps/react.js` without importing its package."""
    package, _, within = name.partition("/")
    spec = find_spec(package)
    assert spec is not None
    return Path(str(spec.origin)).parent / within


def _files_at(route: str) -> list[Path]:
    match route:
        case "/":
            return [ASSETS / "page.html"]
        case "/libraries.js":
            return [library_file(name) for name in LIBRARIES]
        case "/bundle.js" | "/bundle.css":
            return sorted(ASSETS.glob(f"*{Path(route).suffix}"))
    return []

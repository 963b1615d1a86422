"""Sends the page's scripts as one file and its styles as another, so that it loads quickly."""

from __future__ import annotations

import re
from typing import Any

import flask
from dash import Dash

from passlens.viewer.examples import ASSETS

_TYPES = {"js": "text/javascript", "css": "text/css"}
_UNUSED_SCRIPTS = re.compile(r'<script src="[^"]*/dash/(deps/polyfill|dash_table/)[^"]*"></script>')


class BundledDash(Dash):
    """It leaves out Dash's table, and its polyfills for browsers that could not run the page."""

    def __init__(self, prefix: str, **options: Any) -> None:
        super().__init__(
            __name__,
            assets_folder=str(ASSETS),
            include_assets_files=False,
            external_scripts=[f"{prefix}bundle.js"],
            external_stylesheets=[f"{prefix}bundle.css"],
            routes_pathname_prefix="/",
            requests_pathname_prefix=prefix,
            **options,
        )
        self.server.add_url_rule("/bundle.<any(js, css):kind>", view_func=_bundle)

    def interpolate_index(self, *given: Any, **parts: Any) -> str:
        parts["scripts"] = _UNUSED_SCRIPTS.sub("", parts["scripts"])
        return str(super().interpolate_index(*given, **parts))  # type: ignore[no-untyped-call]


def _bundle(kind: str) -> flask.Response:
    files = sorted(ASSETS.glob(f"*.{kind}"))
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return flask.Response(text, mimetype=_TYPES[kind])

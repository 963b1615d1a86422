"""One HTML file that holds a film, and the page's own canvas to show it on."""

from __future__ import annotations

import base64
import gzip
import json
from importlib.util import find_spec
from pathlib import Path
from string import Template

from passlens.viewer.examples import ASSETS
from passlens.viewer.export.frames import Film
from passlens.viewer.export.markup import plain
from passlens.viewer.scripts import modules_from

_OWN = ASSETS / "replay"
_ENTRY = "scripts/replay/main.js"


def replay_html(film: Film) -> str:
    styles = [ASSETS / "page.css", ASSETS / "canvas.css", _OWN / "replay.css"]
    packed = gzip.compress(json.dumps(film.plain, separators=(",", ":")).encode(), 6, mtime=0)
    return Template((_OWN / "replay.html").read_text(encoding="utf-8")).substitute(
        title=plain(film.title),
        styles="\n".join(style.read_text(encoding="utf-8") for style in styles),
        film=base64.b64encode(packed).decode(),
        libraries="\n".join(f"<script>{text}</script>" for text in _libraries()),
        import_map=json.dumps({"imports": _module_addresses()}, indent=1),
        entry=_ENTRY,
    )


def _module_addresses() -> dict[str, str]:
    """A `data:` address holds its module, so the replay needs no other file."""
    addresses = {}
    for name, text in modules_from(_ENTRY).items():
        kind = "application/json" if name.endswith(".json") else "text/javascript"
        addresses[name] = f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"
    return addresses


def _libraries() -> list[str]:
    """Cytoscape comes only inside its Dash component, which needs the React that Dash ships."""
    shipped = _folder_of("dash") / "deps"
    react = (max(shipped.glob(f"{name}@18.*.min.js")) for name in ("react", "react-dom"))
    files = (*react, _folder_of("dash_cytoscape") / "dash_cytoscape.min.js")
    return [file.read_text(encoding="utf-8") for file in files]


def _folder_of(package: str) -> Path:
    """Without importing it, which would take longer than a small export."""
    spec = find_spec(package)
    assert spec is not None
    return Path(str(spec.origin)).parent

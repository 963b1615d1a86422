"""One HTML file that holds a film, and the page's own canvas to show it on."""

from __future__ import annotations

import base64
import gzip
import json
from string import Template

from passlens.viewer.examples import ASSETS
from passlens.viewer.export.frames import Film
from passlens.viewer.export.markup import plain
from passlens.viewer.server.shell import CYTOSCAPE, REACT, library_file

_OWN = ASSETS / "replay"


def replay_html(film: Film) -> str:
    # Cytoscape comes only inside its Dash component, which needs React.
    libraries = map(library_file, (*REACT, CYTOSCAPE))
    scripts = [*libraries, *sorted(ASSETS.glob("canvas*.js")), *sorted(_OWN.glob("*.js"))]
    styles = [ASSETS / "page.css", ASSETS / "canvas.css", _OWN / "replay.css"]
    packed = gzip.compress(json.dumps(film.plain, separators=(",", ":")).encode(), 6, mtime=0)
    return Template((_OWN / "replay.html").read_text(encoding="utf-8")).substitute(
        title=plain(film.title),
        styles="\n".join(style.read_text(encoding="utf-8") for style in styles),
        film=base64.b64encode(packed).decode(),
        scripts="\n".join(f"<script>{s.read_text(encoding='utf-8')}</script>" for s in scripts),
    )

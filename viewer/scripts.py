"""The page's ES modules, and what they import."""

import posixpath
import re

from passlens.viewer.examples import ASSETS

_SPECIFIER = re.compile(r'^((?:import|export)\b[^;"]*")(\.\.?/[^"]+)', re.MULTILINE)


def modules_from(entry: str) -> dict[str, str]:
    """The text of a module and of all that it imports, by their paths within `assets`.

    In each text, imports name those paths, as an import map needs them to.
    """
    texts: dict[str, str] = {}

    def read(name: str) -> str:
        if name not in texts:
            texts[name] = ""  # in case imports form a cycle
            folder = posixpath.dirname(name)
            texts[name] = _SPECIFIER.sub(
                lambda found: found[1] + read(posixpath.normpath(f"{folder}/{found[2]}")),
                (ASSETS / name).read_text(encoding="utf-8"),
            )
        return name

    read(entry)
    return texts

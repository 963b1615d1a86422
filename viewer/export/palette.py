"""The page's colours, read from its stylesheet so that the two cannot drift apart."""

import re
from collections.abc import Mapping
from enum import StrEnum
from importlib.resources import files
from typing import TypeAlias

Palette: TypeAlias = Mapping[str, str]


class Theme(StrEnum):
    LIGHT = "light"
    DARK = "dark"


def read_palette(theme: Theme) -> Palette:
    stylesheet = (files("passlens.assets") / "canvas.css").read_text(encoding="utf-8")
    if theme == Theme.LIGHT:
        stylesheet = stylesheet.partition('[data-theme="dark"]')[0]
    return dict(re.findall(r"--canvas-([\w-]+): (#\w+);", stylesheet))

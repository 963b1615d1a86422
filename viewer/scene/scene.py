"""Keeps the browser's picture in step with a debugger."""

from __future__ import annotations

from typing import Any

from passlens.core.debugger import Debugger
from passlens.viewer.scene.focus import Focus


class Scene:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def show(self, focus: Focus) -> dict[str, Any]:
        """The message that brings the browser up to date. Losing or repeating one is harmless."""
        return {}

    def tidy(self) -> None:
        """Lay out afresh at the next `show`, keeping the selection where it is on screen."""

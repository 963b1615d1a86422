from passlens.core.debugger import Debugger
from passlens.viewer.scene import Focus


class Watch:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def over(self, focus: Focus) -> Focus:
        return focus

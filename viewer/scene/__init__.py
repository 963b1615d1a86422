"""The picture of a graph as plain data: what to draw, and where.

`Scene(debugger)` follows the debugger's journal. Making one costs nothing until it is shown.
`scene.show(focus)` gives the message for the canvas; call it after every action.
`scene.tidy()` lays out afresh at the next `show`, as a long run does by itself.
"""

from passlens.viewer.scene.focus import Focus, Frontier
from passlens.viewer.scene.scene import Scene

__all__ = ["Focus", "Frontier", "Scene"]

"""How a GraphDef refers to a tensor: `a`, `a:1`, or `^a` for a control input."""

from typing import NamedTuple

from passlens.core.graph import CONTROL


class Reference(NamedTuple):
    name: str
    port: int = 0

    @classmethod
    def parse(cls, text: str) -> "Reference":
        if text.startswith("^"):
            return cls(text[1:], CONTROL)
        name, colon, port = text.rpartition(":")
        return cls(name, int(port)) if colon and port.isdecimal() and len(port) < 10 else cls(text)

    def __str__(self) -> str:
        if self.port == CONTROL:
            return f"^{self.name}"
        return f"{self.name}:{self.port}" if self.port else self.name

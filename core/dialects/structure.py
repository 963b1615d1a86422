"""Where in its model a node lies: the modules around it, and the lines of code that made it.

A new node lies in the deepest module that holds all the nodes that it replaces, and has the frames
that they share. Metadata that a library gave it is kept. In a model with no metadata, it gets some
only if its name lies outside that module.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from passlens.core.dialects.registry import definition_of

if TYPE_CHECKING:
    from passlens.core.graph import Node

MAX_DEPTH = 16
_NAME_PARTS = re.compile(r"\.(?!\d)")


@dataclass(frozen=True, slots=True)
class Module:
    """`name` is what its parent calls it, such as `self_attn` for `layers.1.self_attn`."""

    name: str
    path: str
    class_name: str = ""

    @property
    def short_class(self) -> str:
        return self.class_name.rpartition(".")[2]


Modules = tuple[Module, ...]
"""From the outside in, without the model itself."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A line of code, as the model's file quotes it. The source file is never opened."""

    file: str
    line: int
    function: str
    code: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}"


class Structure:
    """Reads a node's metadata. By default there is none, and only names have scopes."""

    has_metadata = False
    """Whether nodes can have it. If not, a name with no scope puts its node at the top."""

    def modules(self, node: Node) -> Modules | None:
        """None if the metadata does not say. It is a stranger's text, and may have any form."""
        return None

    def weight_name(self, node: Node) -> str:
        """What the model calls a weight, if its node goes by another name."""
        return ""

    def stack(self, node: Node) -> tuple[Frame, ...]:
        """The calls that made the node, the outermost first."""
        return ()

    def is_framework(self, frame: Frame) -> bool:
        """Whether a frame is the framework's own code, and not the model's."""
        return False

    def placed(self, node: Node, modules: Modules, stack: Sequence[Frame]) -> Node:
        """The node with metadata that says this. Entries that it has already are kept."""
        return node


def scopes_of(node: Node) -> tuple[str, ...]:
    """From the outside in, as in `("layers.1", "self_attn")`."""
    return tuple([module.name for module in modules_of(node) or ()])


def modules_of(node: Node) -> Modules | None:
    """What the metadata says, or else the name. None if neither tells where the node lies."""
    structure = definition_of(node.dialect).structure
    if node.native and (stated := structure.modules(node)) is not None:
        return stated
    name = node.label
    if "/" in name:
        return _named(name.rpartition("/")[0], "/")
    if "." in name and (scopes := scopes_in(name)):
        return _named("/".join(scopes), ".")
    return None if structure.has_metadata else ()


def weight_name_of(node: Node) -> str:
    return definition_of(node.dialect).structure.weight_name(node)


def stack_of(node: Node) -> tuple[Frame, ...]:
    return definition_of(node.dialect).structure.stack(node)


def source_of(node: Node) -> Frame | None:
    """The node's line of model code: the innermost frame outside the framework."""
    structure = definition_of(node.dialect).structure
    return next((f for f in reversed(structure.stack(node)) if not structure.is_framework(f)), None)


def scopes_in(name: str) -> list[str]:
    """A number stays with the word before it, so `layer.0.conv` lies in `layer.0`."""
    parts = name.split("/") if "/" in name else _NAME_PARTS.split(name)
    return [part for part in parts[:-1] if part][:MAX_DEPTH]


def common_modules(places: Iterable[Modules]) -> Modules:
    """The modules that hold all of these places."""
    shared = []
    for level in zip(*places, strict=False):
        if any(module.name != level[0].name for module in level):
            break
        shared.append(level[0])
    return tuple(shared)


@lru_cache(maxsize=4096)
def _named(scopes: str, separator: str) -> Modules:
    names = scopes_in(f"{scopes}/")
    return tuple(Module(name, separator.join(names[: at + 1])) for at, name in enumerate(names))

"""A torch call's arguments, as attributes of its node and as JSON.

Every argument is an attribute under its name, in the order of the call. One that another node
computes is a slot, which names the port that it comes in by. So `view(x, [n, 4])` has two inputs,
and the attributes `self=%0` and `size=(%1, 4)`. Arguments that have no name are `arg0`, `arg1`...

In JSON a number, text, bool, null or list stands for itself. The rest are objects with one key:

    {"tensor": 0}, {"int": 1}, {"float": 1}, {"bool": 1}    a slot, by what its port brings
    {"torch": "float32"}                                    a dtype, layout or memory format
    {"device": "cpu"}, {"complex": [0.0, 1.0]}, {"ellipsis": null}
    {"tuple": [...]}, {"slice": [start, stop, step]}, {"dict": [[key, value], ...]}
    {"body": "true_graph_0"}                                one of the node's bodies
    {"op": "aten.add.Tensor"}                               an op, as another op's argument
    {"unknown": "<Config>"}                                 what has no such form, as text to show
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from passlens.core.graph import Opaque

SLOT_TYPES = ("tensor", "int", "float", "bool")


class Slot(NamedTuple):
    port: int
    type: str = "tensor"

    @property
    def attribute(self) -> Opaque:
        found: Opaque = to_attribute({self.type: self.port})
        return found


def to_attribute(plain: Any) -> Any:
    if isinstance(plain, list):
        return tuple(map(to_attribute, plain))
    if isinstance(plain, dict):
        return Opaque(json.dumps(plain, separators=(",", ":")).encode(), _text(plain))
    return plain


def to_plain(attribute: Any) -> Any:
    if isinstance(attribute, tuple | list):
        return [to_plain(item) for item in attribute]
    return json.loads(attribute.data) if isinstance(attribute, Opaque) else attribute


def slots(attribute: Any) -> list[Slot]:
    """The slots in an argument, at any depth."""
    return list(_slots(to_plain(attribute)))


def renumbered(attribute: Any, ports: Mapping[int, int]) -> Any:
    """The argument, once its slots' tensors come in by other ports."""

    def moved(plain: Any) -> Any:
        if isinstance(plain, list):
            return [moved(item) for item in plain]
        if isinstance(plain, dict):
            return {tag: ports[v] if tag in SLOT_TYPES else moved(v) for tag, v in plain.items()}
        return plain

    return to_attribute(moved(to_plain(attribute))) if slots(attribute) else attribute


def _slots(plain: Any) -> Iterator[Slot]:
    if isinstance(plain, list):
        for item in plain:
            yield from _slots(item)
    elif isinstance(plain, dict):
        for tag, held in plain.items():
            yield from [Slot(held, tag)] if tag in SLOT_TYPES else _slots(held)


def _text(plain: Any) -> str:
    match plain:
        case list():
            return f"[{', '.join(map(_text, plain))}]"
        case {"tuple": items}:
            return f"({', '.join(map(_text, items))})"
        case {"slice": parts}:
            ends = ("" if part is None else _text(part) for part in parts)
            return ":".join(ends).removesuffix(":")
        case {"dict": pairs}:
            return "{" + ", ".join(f"{_text(key)}: {_text(held)}" for key, held in pairs) + "}"
        case {"torch": name}:
            return f"torch.{name}"
        case {"complex": [real, imaginary]}:
            return str(complex(real, imaginary))
        case {"ellipsis": _}:
            return "..."
        case dict():
            ((tag, held),) = plain.items()
            # To the other dialects, text that starts with @ is a function's attribute.
            return f"%{held}" if tag in SLOT_TYPES else str(held).lstrip("@")
    return repr(plain)

"""A torch call's ports go by its arguments' names, and its box shows the telling literals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from passlens.core.dialects.captions import Captions
from passlens.core.dialects.torch.arguments import slots
from passlens.core.dialects.torch.behaviour import names
from passlens.core.graph import Node, Opaque

_ROUTINE = names(
    "cudnn_enable cudnn_enabled momentum pin_memory non_blocking layout device assert_msg"
)
_MOST_ROWS = 3


class TorchCaptions(Captions):
    def port_names(self, node: Node) -> list[str]:
        found: dict[int, str] = {}
        for name, value in node.attrs.items():
            items = value if isinstance(value, tuple) else [value]
            for at, item in enumerate(items):
                label = f"{name}[{at}]" if items is value else name
                found.update((slot.port, label) for slot in slots(item))
        return [found.get(port, str(port)) for port in range(len(found))]

    def input_labels(self, node: Node, count: int) -> list[str]:
        named = dict(enumerate(self.port_names(node)))
        return [f"{port} {named.get(port, '')}".strip() for port in range(count)]

    def attributes(self, node: Node) -> Mapping[str, Any]:
        return {name: value for name, value in node.attrs.items() if not _is_all_slots(value)}

    def attribute_rows(self, node: Node) -> list[str]:
        shown = self.attributes(node).items()
        rows = [
            _text(value) if name.removeprefix("arg").isdecimal() else f"{name} {_text(value)}"
            for name, value in shown
            if value is not None and name not in _ROUTINE
        ]
        return rows[:_MOST_ROWS]


def _is_all_slots(value: Any) -> bool:
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_all_slots, value))
    return isinstance(value, Opaque) and value.text.startswith("%") and bool(slots(value))


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(_text, value))}]"
    if isinstance(value, float):
        return f"{value:.4g}"
    if _is_all_slots(value):
        return "·"
    return "max" if value == 2**63 - 1 else str(value).removeprefix("torch.")

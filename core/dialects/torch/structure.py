"""The modules and stack in a node's `nn_module_stack` and `stack_trace`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from passlens.core.dialects.structure import Frame, Modules, Structure
from passlens.core.dialects.torch import metadata
from passlens.core.graph import Node

_FIELD = re.compile(r"(?:\([^()]{0,60}\)|[^,])+|(?<=,)(?=,)")  # a slice in a path has commas


class TorchStructure(Structure):
    has_metadata = True

    def modules(self, node: Node) -> Modules | None:
        text = _entry(node, "nn_module_stack")
        return _modules(text) if 0 < len(text) <= metadata.MAX_TEXT else None

    def weight_name(self, node: Node) -> str:
        target = _native(node).get("target") if node.data else None
        return target if isinstance(target, str) else ""

    def stack(self, node: Node) -> tuple[Frame, ...]:
        return metadata.parse_stack(_entry(node, "stack_trace"))

    def is_framework(self, frame: Frame) -> bool:
        return metadata.is_in_torch(frame)

    def placed(self, node: Node, modules: Modules, stack: Sequence[Frame]) -> Node:
        native = _native(node)
        given = native.get("metadata", {})
        if not isinstance(given, dict):
            return node
        calls = [("", "torch.nn.Module"), *((m.path, m.class_name) for m in modules)]
        entries = {"nn_module_stack": ";".join(f"L__self__{p},{p},{kind}" for p, kind in calls)}
        if stack:
            entries["stack_trace"] = metadata.spell_stack(stack)
        return replace(node, native=json.dumps(native | {"metadata": entries | given}).encode())


def _native(node: Node) -> dict[str, Any]:
    try:
        found = json.loads(node.native or b"{}")
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _entry(node: Node, key: str) -> str:
    entries = _native(node).get("metadata")
    found = entries.get(key) if isinstance(entries, dict) else None
    return found if isinstance(found, str) else ""


@lru_cache(maxsize=4096)
def _modules(text: str) -> Modules | None:
    """Each call is `key,path,class`."""
    calls = (_FIELD.findall(call) for call in text.split(";"))
    return metadata.modules_from((f[1], ",".join(f[2:])) for f in calls if len(f) > 1)

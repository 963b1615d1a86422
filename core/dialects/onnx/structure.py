"""The modules and stack that PyTorch's exporter leaves in a node's metadata."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, repeat

from passlens.core.dialects.structure import Frame, Modules, Structure
from passlens.core.dialects.torch import metadata
from passlens.core.graph import Kind, Node

_NAMESPACE = "namespace"
_SCOPES = "pkg.torch.onnx.name_scopes"
_CLASSES = "pkg.torch.onnx.class_hierarchy"
_STACK = "pkg.torch.onnx.stack_trace"
_ANY_KEY = re.compile(rb"namespace|pkg\.torch\.onnx\.")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


class OnnxStructure(Structure):
    """The lists in the metadata end with the node's own name and op, which are no module."""

    has_metadata = True

    def modules(self, node: Node) -> Modules | None:
        entries = _entries(node)
        if not entries:
            return None
        scopes, classes = (entries.get(key, "").rpartition(",")[0] for key in (_SCOPES, _CLASSES))
        listed = _listed(scopes, classes)
        if listed is not None:
            return listed
        return _in_namespace(entries.get(_NAMESPACE, "").rpartition("/")[0])

    def stack(self, node: Node) -> tuple[Frame, ...]:
        return metadata.parse_stack(_entries(node).get(_STACK, ""))

    def is_framework(self, frame: Frame) -> bool:
        return metadata.is_in_torch(frame)

    def placed(self, node: Node, modules: Modules, stack: Sequence[Frame]) -> Node:
        from onnx import NodeProto

        own = node.label.replace("/", "_").replace(",", "_"), node.op
        calls = [("", ""), *((module.path, module.class_name) for module in modules), own]
        entries = {
            _NAMESPACE: "/".join(f"{path.replace('/', '.')}: {kind}" for path, kind in calls),
            _CLASSES: repr([kind for _, kind in calls]),
            _SCOPES: repr([path for path, _ in calls]),
            _STACK: metadata.spell_stack(stack),
        }
        proto = NodeProto.FromString(node.native)
        given = {entry.key for entry in proto.metadata_props}
        for key, value in entries.items():
            if value and key not in given:
                proto.metadata_props.add(key=key, value=value)
        return replace(node, native=proto.SerializeToString())


def _entries(node: Node) -> dict[str, str]:
    is_node_proto = node.kind is not Kind.FUNCTION and node.op != "SparseInitializer"
    if not (is_node_proto and _ANY_KEY.search(node.native)):
        return {}
    from onnx import NodeProto

    pairs = ((each.key, each.value) for each in NodeProto.FromString(node.native).metadata_props)
    # protobuf gives bytes for text that is not UTF-8.
    return {
        key: text for key, text in pairs if type(text) is str and len(text) <= metadata.MAX_TEXT
    }


@lru_cache(maxsize=4096)
def _listed(scopes: str, classes: str) -> Modules | None:
    paths, kinds = ([a or b for a, b in _QUOTED.findall(text)] for text in (scopes, classes))
    return metadata.modules_from(zip(paths, chain(kinds, repeat("")), strict=False))


@lru_cache(maxsize=4096)
def _in_namespace(text: str) -> Modules | None:
    """Each call is `path: class`."""
    calls = (call.partition(": ") for call in text.split("/") if call)
    return metadata.modules_from((path, kind) for path, _, kind in calls)

"""What a .pt2 said beyond its graph, in traces, diffs and checks."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Hashable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.dialects.native import NativeData, SizeRange, Span
from passlens.core.dialects.torch.arguments import SLOT_TYPES
from passlens.core.dialects.torch.files.archive import Member
from passlens.core.dialects.torch.files.records import NodeRecord, ProgramRecord, ranges_of
from passlens.core.dialects.torch.files.values import Types, described
from passlens.core.dialects.torch.files.weights import PICKLES, Stored
from passlens.core.graph import ModelInfo, Node, Opaque, Tensor
from passlens.core.limits import MAX_NESTING
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields

if TYPE_CHECKING:
    from passlens.core.trace.archive import DataSink


class TorchData(NativeData):
    def check_info(self, info: ModelInfo) -> None:
        ProgramRecord.of(info.native)

    def check_node(self, node: Node) -> None:
        NodeRecord.of(node.native)
        try:
            for output in node.outputs:
                if output.native:
                    Types({}).fact(*described(output))
            for attribute in node.attrs.values():
                _check_attribute(attribute)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            raise DamageError("a type or an argument is invalid") from None

    def of_renamed_end(self, end: Node) -> bytes:
        return end.native

    def size_ranges(self, info: ModelInfo) -> Mapping[str, SizeRange]:
        return _size_ranges(info.native)

    def owns(self, origin: object) -> bool:
        return isinstance(origin, Stored)

    def is_whole(self, origin: Stored) -> bool:
        return bool(origin.pickle) or not origin.storage.content

    def fingerprint(self, origin: Stored) -> Hashable:
        digest = hashlib.sha256(bytes(origin.storage.content[origin.extent])).digest()
        return origin.dtype, origin.strides, digest

    def store(self, origin: Stored, sink: DataSink) -> dict[str, Any]:
        data = sink.add(origin.storage.content[origin.extent])
        layout = f.present(strides=list(origin.strides), pickle=origin.pickle)
        return {"scalar_type": origin.dtype, "data": data, **layout}

    def restore(self, fields: Fields, shape: tuple[int, ...], span: Span, trace: Path) -> Tensor:
        strides, pickle = fields.listed("strides", f.natural), fields.get("pickle", f.text, "")
        if pickle not in PICKLES and (pickle or len(strides) != len(shape)):
            raise DamageError("a tensor's strides do not fit its shape")
        storage, dtype = Member(fields.need("data", span)), fields.need("scalar_type", f.natural)
        return Stored(storage, dtype, shape, strides, pickle=pickle).tensor()


@lru_cache(maxsize=2)  # every check asks, and the sample inputs make it slow to parse
def _size_ranges(native: bytes) -> Mapping[str, SizeRange]:
    record = ProgramRecord.of(native)
    ranges = dict.fromkeys(record.examples, (None, None)) | ranges_of(record.program)
    return {
        name: SizeRange(max(low or 0, 0), high, record.examples.get(name))
        for name, (low, high) in ranges.items()
    }


def _check_attribute(attribute: object) -> None:
    if isinstance(attribute, tuple):
        for item in attribute:
            _check_attribute(item)
    elif isinstance(attribute, Opaque):
        _check_plain(json.loads(attribute.data), MAX_NESTING)


def _check_plain(plain: Any, depth: int) -> None:
    """Raises ValueError unless it has one of the forms that `arguments.py` lists."""
    if not depth:
        raise ValueError(plain)
    match plain:
        case list(items):
            for item in items:
                _check_plain(item, depth - 1)
        case dict() if len(plain) != 1:
            raise ValueError(plain)
        case {"tuple": list(items)} | {"slice": [_, _, _] as items}:
            _check_plain(items, depth - 1)
        case {"dict": list(pairs)}:
            _check_plain([[key, held] for key, held in pairs], depth - 1)
        case {"complex": [int() | float(), int() | float()]} | {"ellipsis": _}:
            pass
        case dict():
            ((tag, held),) = plain.items()
            (f.natural if tag in SLOT_TYPES else f.text)(held)

"""TFLite's own tables and buffers, in traces and diffs."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.dialects import definition_of
from passlens.core.dialects.native import NativeData, Span
from passlens.core.dialects.tflite.quantisation import meaning
from passlens.core.dialects.tflite.tables import Table, freeze, thaw
from passlens.core.dialects.tflite.tensors import Stored, constant
from passlens.core.graph import ModelInfo, Node, Output, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields

if TYPE_CHECKING:
    from passlens.core.trace.archive import DataSink


class TfliteData(NativeData):
    def check_info(self, info: ModelInfo) -> None:
        with _as_damage():
            thaw(info.native)

    def check_node(self, node: Node) -> None:
        """The writer reports what does not fit the schema. This tries what is read elsewhere."""
        captions = definition_of(node.dialect).captions
        with _as_damage():
            captions.attributes(node)
            for output in node.outputs:
                hash((meaning(output), thaw(output.native).type))
                captions.encoding_label(output)
                captions.encoding_text(output)

    def tensor_meaning(self, output: Output) -> Hashable:
        return meaning(output)

    def of_stand_in(self, output: Output) -> bytes:
        tensor = thaw(output.native)
        kept = Table("Tensor", type=tensor.type, quantization=tensor.quantization)
        return freeze(kept) if meaning(output) else b""

    def of_renamed_end(self, end: Node) -> bytes:
        return end.native

    def owns(self, origin: object) -> bool:
        return isinstance(origin, Stored)

    def fingerprint(self, origin: Stored) -> Hashable:
        return origin.type, hashlib.sha256(bytes(origin.content)).digest()

    def store(self, origin: Stored, sink: DataSink) -> dict[str, Any]:
        return {"type": origin.type, "data": sink.add(origin.content)}

    def restore(self, fields: Fields, shape: tuple[int, ...], span: Span, trace: Path) -> Tensor:
        stored = Stored(fields.need("type", f.text), fields.need("data", span))
        return constant(stored, shape, f"in {trace.name}")


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise DamageError("it holds an invalid TFLite table") from None

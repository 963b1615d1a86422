"""What only a dialect can read: `native` bytes, opaque attributes and its tensors' origins."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.dialects.registry import definitions
from passlens.core.graph import ModelInfo, Node, Output, Tensor
from passlens.core.trace.fields import DamageError, Fields

if TYPE_CHECKING:
    from passlens.core.dialects.definition import DialectDefinition
    from passlens.core.trace.archive import DataSink

Span = Callable[[object], memoryview]
"""Gives back the bytes that `DataSink.add` took."""


@dataclass(frozen=True, slots=True)
class SizeRange:
    """What a file says of a symbolic size. `example` is one at which the model is known to run."""

    low: int = 0
    high: int | None = None
    example: int | None = None

    def nearest(self, size: int) -> int:
        return max(self.low, size if self.high is None else min(size, self.high))


class NativeData:
    """By default `native` is kept and never looked into, and a trace holds tensors as arrays."""

    def check_info(self, info: ModelInfo) -> None:
        """Raise DamageError if what came from a trace would trip the writer or the engine."""

    def check_node(self, node: Node) -> None:
        """As `check_info`."""

    def significant_attrs(self, node: Node, opsets: Mapping[str, int]) -> Mapping[str, Any]:
        """The attributes that bear on what the node computes, for a diff."""
        return node.attrs

    def tensor_meaning(self, output: Output) -> Hashable:
        """What a tensor's `native` says of how to read its values, such as a scale."""
        return None

    def of_stand_in(self, output: Output) -> bytes:
        """The `native` of a new input's tensor, which takes this one's place."""
        return b""

    def of_renamed_end(self, end: Node) -> bytes:
        """An output node's `native` under a new name. The old one may list its old names."""
        return b""

    def size_ranges(self, info: ModelInfo) -> Mapping[str, SizeRange]:
        """The bounds of symbolic sizes, by name, within which checks stay."""
        return {}

    def owns(self, origin: object) -> bool:
        """Whether this is the `Tensor.origin` of one of its readers. If so, the rest is needed."""
        return False

    def is_whole(self, origin: Any) -> bool:
        """Whether a constant that has a problem can be stored all the same, as a pickle can."""
        return False

    def weights_file(self, origin: Any) -> Path | None:
        """The file beside the model that holds the values, if one does."""
        return None

    def fingerprint(self, origin: Any) -> Hashable:
        """Tells apart constants that numpy cannot hold, or that are too large to expand."""
        return None

    def store(self, origin: Any, sink: DataSink) -> dict[str, Any]:
        """The fields of a tensor in a trace."""
        raise NotImplementedError

    def restore(self, fields: Fields, shape: tuple[int, ...], span: Span, trace: Path) -> Tensor:
        raise DamageError("a tensor is in an encoding that its dialect does not have")


def owner_of(tensor: Tensor) -> DialectDefinition | None:
    """The dialect in whose own encoding a constant is held."""
    if tensor.origin is None:
        return None
    return next((each for each in definitions() if each.native.owns(tensor.origin)), None)


def weights_file(tensor: Tensor) -> Path | None:
    owner = owner_of(tensor)
    return owner.native.weights_file(tensor.origin) if owner else None


def parse_message(message: Any, data: bytes | memoryview) -> Any:
    """For the dialects whose files are protocol buffers."""
    from google.protobuf.message import DecodeError

    try:
        return message.FromString(bytes(data))
    except (DecodeError, ValueError):
        raise DamageError(f"it holds an invalid {message.__name__}") from None


def message_type(origin: object) -> str:
    """Empty if it is no protocol buffer."""
    return str(getattr(getattr(origin, "DESCRIPTOR", None), "full_name", ""))


def message_digest(message: Any) -> bytes:
    return hashlib.sha256(message.SerializeToString(deterministic=True)).digest()

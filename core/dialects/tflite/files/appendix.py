"""The zip of labels and vocabularies that the metadata tools append to a model."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from mmap import mmap

_END, _ENTRY = b"PK\x05\x06", b"PK\x01\x02"
_END_BYTES, _ENTRY_BYTES, _MOST_COMMENT_BYTES = 22, 46, 0xFFFF
_NUMBER = struct.Struct("<I")


def start_of(content: mmap | bytes) -> int | None:
    """Where a zip begins that ends with the file."""
    try:
        *entries, last = _offset_fields(content)
        (size,), (stated,) = (_NUMBER.unpack_from(content, at) for at in (last - 4, last))
        directory = last - 16 - size
        first = min((_NUMBER.unpack_from(content, at)[0] for at in entries), default=stated)
    except (struct.error, ValueError):
        return None
    start: int = first + directory - stated
    return start if 0 < start <= directory and content[start : start + 2] == b"PK" else None


def moved(archive: bytes, was_at: int, now_at: int) -> bytes:
    """A zip may count its offsets from the start of the model, and then they must follow it."""
    fields, result = list(_offset_fields(archive)), bytearray(archive)
    offsets = [_NUMBER.unpack_from(archive, at)[0] for at in fields]
    if min(offsets) == was_at:
        origin = now_at if now_at + len(archive) < 2**32 else 0
        for at, offset in zip(fields, offsets, strict=True):
            _NUMBER.pack_into(result, at, offset - was_at + origin)
    return bytes(result)


def _offset_fields(content: mmap | bytes) -> Iterator[int]:
    """Those of the directory's entries, and last that of the directory."""
    end = content.rfind(_END, max(len(content) - _END_BYTES - _MOST_COMMENT_BYTES, 0))
    count, size, _, comment = struct.unpack_from("<HIIH", content, end + 10)
    if end < size or end + _END_BYTES + comment != len(content):
        raise ValueError("there is no zip")
    at = end - size
    for _ in range(count):
        if content[at : at + 4] != _ENTRY:
            raise ValueError("the zip is damaged")
        yield at + 42
        at += _ENTRY_BYTES + sum(struct.unpack_from("<HHH", content, at + 28))
    yield end + 16

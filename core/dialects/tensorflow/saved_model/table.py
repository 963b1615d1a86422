"""The sorted table that indexes a checkpoint. It is LevelDB's, uncompressed."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence

_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER_BYTES = 48
_MAX_KEY_BYTES = 4096


def read_table(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each key with its value. Raises ValueError if the table is damaged."""
    if len(data) < _FOOTER_BYTES or not data.endswith(_MAGIC):
        raise ValueError("it does not end as an index does")
    footer = io.BytesIO(data[-_FOOTER_BYTES:])
    _, _, offset, size = (read_varint(footer) for _ in range(4))
    end = 0
    for _, place in _block(data, offset, size):
        stream = io.BytesIO(place)
        start, length = read_varint(stream), read_varint(stream)
        if start < end:  # or a small file could list one block without end
            raise ValueError("its blocks overlap")
        end = start + length
        yield from _block(data, start, length)


def _block(data: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    """A key is stored as what it adds to a prefix of the one before."""
    if size < 4 or offset + size >= len(data):
        raise ValueError("a block lies outside it")
    if data[offset + size]:
        raise ValueError("a block is compressed")
    restarts = int.from_bytes(data[offset + size - 4 : offset + size], "little")
    length = size - 4 * (restarts + 1)
    stream, key = io.BytesIO(data[offset : offset + max(length, 0)]), b""
    while stream.tell() < length:
        shared, own, value_size = (read_varint(stream) for _ in range(3))
        if own + value_size > length - stream.tell() or shared + own > _MAX_KEY_BYTES:
            raise ValueError("an entry is too long")
        key = key[:shared] + stream.read(own)
        yield key, stream.read(value_size)


def read_varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := stream.read(1)):
            break
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise ValueError("a number does not end")


def slice_key(name: bytes, extents: Sequence[tuple[int, int]]) -> bytes:
    """The key of part of a tensor. An extent is a start and a length, which is -1 for all."""
    escaped = b"".join({0: b"\0\xff", 255: b"\xff\0"}.get(byte, bytes([byte])) for byte in name)
    rank = bytes([1, len(extents)]) if extents else b"\0"
    numbers = (_ordered(number) for extent in extents for number in extent)
    return b"\0" + escaped + b"\0\1" + rank + b"".join(numbers)


def _ordered(number: int) -> bytes:
    """Bytes that sort as the numbers do: one leading bit is flipped for each byte."""
    length = max(number, ~number).bit_length() // 7 + 1
    flipped = ((1 << length) - 1) << 7 * length
    return (number % (1 << 8 * length) ^ flipped).to_bytes(length, "big")

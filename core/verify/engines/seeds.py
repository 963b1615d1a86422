"""Makes random ops repeatable."""

import zlib


def seed_for(place: object) -> int:
    """Scrambled, as simple generators start alike from close seeds. Never 0; fits a float."""
    return zlib.crc32(repr(place).encode()) % (2**24 - 1) + 1

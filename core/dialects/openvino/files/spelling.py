"""How IR writes types, shapes, names and attribute values as text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.errors import ModelError, one_line
from passlens.core.graph import UNKNOWN, Dim, DType, Shape

# A type has one name as an `element_type` and another as a port's `precision`.
_TYPES: list[tuple[str, str, DType]] = [
    ("boolean", "BOOL", np.dtype(bool)),
    ("string", "STRING", np.dtype(object)),
    ("bf16", "BF16", np.dtype(ml_dtypes.bfloat16)),
    ("f8e4m3", "F8E4M3", np.dtype(ml_dtypes.float8_e4m3fn)),
    ("f8e5m2", "F8E5M2", np.dtype(ml_dtypes.float8_e5m2)),
    ("i4", "I4", np.dtype(ml_dtypes.int4)),
    ("u4", "U4", np.dtype(ml_dtypes.uint4)),
    *((f"f{bits}", f"FP{bits}", np.dtype(f"float{bits}")) for bits in (16, 32, 64)),
    *((f"i{bits}", f"I{bits}", np.dtype(f"int{bits}")) for bits in (8, 16, 32, 64)),
    *((f"u{bits}", f"U{bits}", np.dtype(f"uint{bits}")) for bits in (8, 16, 32, 64)),
]
DTYPES = {name: dtype for *names, dtype in _TYPES for name in names}
PRECISIONS = {dtype: precision for _, precision, dtype in _TYPES}
_ELEMENT_TYPES = {dtype: name for name, _, dtype in _TYPES}


def element_type(dtype: DType) -> str:
    if dtype not in _ELEMENT_TYPES:
        raise ModelError(f"IR has no type {dtype}")
    return _ELEMENT_TYPES[dtype]


def is_count(text: str) -> bool:
    """Whether it is a whole number that fits in 63 bits."""
    return text.isdecimal() and len(text) <= 19 and int(text) < 2**63


def parse_dim(text: str) -> Dim:
    """A range such as `1..8` is as unknown as `?` and `-1`."""
    return int(text) if is_count(text.strip()) else UNKNOWN


def parse_shape(text: str) -> Shape | None:
    if text.strip() == "...":
        return None
    return Shape(map(parse_dim, text.split(","))) if text.strip() else Shape()


def parse_names(text: str) -> list[str]:
    return [name.replace("\\,", ",") for name in re.split(r"(?<!\\),", text) if name]


def spell_names(names: Iterable[str]) -> str:
    return ",".join(name.replace(",", "\\,") for name in names)


def spell_attribute(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case str() | int() | float():
            return str(value)
        case Shape():
            return ",".join(str(size) if isinstance(size, int) else "?" for size in value)
        case tuple():
            return ", ".join(map(spell_attribute, value))
        case np.dtype() | type():
            return element_type(np.dtype(value))
    raise ModelError(f"IR has no attribute like {one_line(repr(value), 60)}")

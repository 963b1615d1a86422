"""The types of values. A file's own description of one is kept in its `Output.native`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.dialects.torch.files.expressions import parse, solve
from passlens.core.graph import UNKNOWN, Dim, DType, Fact, Output, Shape
from passlens.core.graph.dims import anonymous, symbol
from passlens.core.limits import MAX_RANK
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError

_FIRST = "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool"
_LATER = """uint16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu
    uint32 uint64"""
_LAYOUTS = "sparse_coo sparse_csr sparse_csc sparse_bsr sparse_bsc _mkldnn strided"
_FORMATS = "contiguous_format channels_last channels_last_3d preserve_format"

ENUMS = {
    "as_scalar_type": dict(
        [*enumerate(_FIRST.split(), 1), (13, "bfloat16"), *enumerate(_LATER.split(), 28)]
    ),
    "as_layout": dict(enumerate(_LAYOUTS.split(), 1)),
    "as_memory_format": dict(enumerate(_FORMATS.split(), 1)),
}
DTYPES: dict[int, DType] = {
    code: np.dtype(getattr(ml_dtypes, name, name))
    for code, name in ENUMS["as_scalar_type"].items()
    if name != "complex32"
}
CODES = {dtype: code for code, dtype in DTYPES.items()}
STRIDED = 7
SCALARS: dict[str, DType] = {
    "int": np.dtype("int64"),
    "float": np.dtype("float64"),
    "bool": np.dtype("bool"),
}
TABLES = {
    "tensor": "tensor_values",
    "int": "sym_int_values",
    "float": "sym_float_values",
    "bool": "sym_bool_values",
    "object": "custom_obj_values",
}
"""Where a graph describes its values of each kind."""

dump = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def described(output: Output) -> tuple[str, Any]:
    """A value's kind and the file's description of it, or `("", None)`."""
    if not output.native:
        return "", None
    ((kind, description),) = json.loads(output.native).items()
    return kind, description


class Types:
    """Reads descriptions. `examples` gains the size that each symbol had when it was exported."""

    def __init__(self, ranges: Mapping[str, tuple[int | None, int | None]]) -> None:
        self.examples: dict[str, int] = {}
        self.atoms: dict[Dim, str] = {}
        self._ranges = ranges
        self._sizes: dict[str, Dim] = {}
        self._facts: dict[bytes, Fact] = {}

    def output(self, name: str, kind: str, description: Any) -> Output:
        if description is None:
            return Output(name, Fact.of(SCALARS[kind], ()) if kind in SCALARS else None)
        native = dump({kind: description}).encode()
        if native not in self._facts:
            self._facts[native] = self.fact(kind, description)
        return Output(name, self._facts[native], native)

    def fact(self, kind: str, description: Any) -> Fact:
        if kind == "tensor":
            sizes = f.items(description["sizes"])
            if len(sizes) > MAX_RANK:
                raise DamageError(f"a tensor has more than {MAX_RANK} dimensions")
            shape = Shape(map(self.size, sizes))
            if any(isinstance(size, int) and size < 0 for size in shape):
                raise DamageError("a tensor has a negative size")
            return Fact(DTYPES.get(f.natural(description["dtype"])), shape)
        if kind in ("object", "none"):
            return Fact(container=kind.encode())
        size = self.size(description) if kind == "int" else UNKNOWN
        is_followed = size != UNKNOWN and not isinstance(size, int)
        return Fact(SCALARS[kind], Shape(), symbolic=(size,) if is_followed else None)

    def size(self, spelled: Any) -> Dim:
        if "as_int" in spelled:
            return f.integer(spelled["as_int"])
        text = f.text(spelled["as_expr"]["expr_str"])
        if text not in self._sizes:
            self._sizes[text] = size = parse(text, self.named, self.atoms)
            hint = (spelled["as_expr"].get("hint") or {}).get("as_int")
            if hint is not None and (solved := solve(size, f.integer(hint))):
                self.examples.setdefault(*solved)
        return self._sizes[text]

    def named(self, name: str) -> Dim:
        """A number that is read out of a tensor may be negative, unlike a size."""
        low, _ = self._ranges.get(name, (None, None))
        may_be_negative = name.startswith("u") if low is None else low < 0
        return anonymous(f"{name};", signed=True) if may_be_negative else symbol(name)

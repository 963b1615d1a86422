"""Values as people type them. Nothing is evaluated."""

from __future__ import annotations

import ast
import math
import re
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.errors import EditError, one_line
from passlens.core.graph import UNKNOWN, Array, DType, Fact
from passlens.core.graph.dims import symbol

_WORDS = {"true": True, "false": False, "inf": math.inf, "nan": math.nan}
_NUMBERS = """bool complex64 complex128 double float16 float32 float64 int8 int16 int32 int64 uint8
    uint16 uint32 uint64"""
_TYPES = {
    **{name: np.dtype(name) for name in _NUMBERS.split()},
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    "float": np.dtype(np.float32),
    "string": np.dtype(object),
}
_NUMBERS_BY_X = re.compile(r"(\d+|\?|-1)([xX](\d+|\?|-1))+")
_UNPARSABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


@dataclass(frozen=True, slots=True)
class OpCall:
    op: str
    operands: tuple[Any, ...]
    attrs: dict[str, Any]


def parse_value(text: str) -> Any:
    """A number, a word, quoted text, or a list of them."""
    try:
        return _literal(ast.parse(text.strip(), mode="eval").body)
    except _UNPARSABLE:
        shown = one_line(text, 60)
        raise EditError(f'"{shown}" is not a value; write one like 2, 0.5 or [1, 0]') from None


def parse_call(text: str) -> OpCall:
    """An op with its other inputs and its attributes: `Clip(0, 6)` or `Softmax(axis=1)`."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        call = tree if isinstance(tree, ast.Call) else ast.Call(tree, [], [])
        op = ast.unparse(call.func)
        if not re.fullmatch(r"[\w.]+", op):
            raise ValueError(op)
        attrs = {keyword.arg or "**": _literal(keyword.value) for keyword in call.keywords}
        return OpCall(op, tuple(map(_literal, call.args)), attrs)
    except _UNPARSABLE:
        examples = "Relu, Mul(0.5) or Softmax(axis=1)"
        raise EditError(f'an op is written like {examples}, not "{one_line(text, 60)}"') from None


def parse_sizes(text: str) -> list[int | str]:
    """A shape such as 1x3x224x224 or [batch, ?, 3]. A size with no name becomes -1."""
    if not text.strip() or (sizes := _sizes(text)) is None:
        raise EditError(f'a shape is written like 1x3x224x224, [batch,?,3] or [], not "{text}"')
    return sizes


def parse_type(text: str) -> Fact:
    """A type such as float32[batch,3] or bool[]. With no brackets, its rank is left open."""
    name, bracket, sizes = text.strip().partition("[")
    if (dtype := _TYPES.get(name.strip())) is None:
        shown = one_line(text, 60)
        raise EditError(
            f'a type is written like float32[batch,3], int64[?] or bool[], not "{shown}"'
        )
    if not bracket:
        return Fact(dtype)
    shape = parse_sizes(bracket + sizes)
    return Fact.of(
        dtype, (symbol(n) if isinstance(n, str) else UNKNOWN if n < 0 else n for n in shape)
    )


def array_of(values: object, dtype: DType | None) -> Array:
    """The values in that type, which must hold them. Floats may be rounded."""
    shown = one_line(values, 60)
    try:
        given = np.asarray(values)
    except ValueError:
        raise EditError(f"the rows of {shown} differ in length") from None
    if dtype is not None and dtype.kind == "O" and given.dtype.kind == "U":
        return np.char.encode(given).astype(object)
    if given.dtype.kind in "OSU" or (dtype is not None and dtype.kind == "O"):
        raise EditError(f"{shown} is not a value of type {dtype or 'number'}")
    if dtype is None:
        return given.astype(np.float32) if given.dtype.kind == "f" else given
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
        whole = "int" in dtype.name or dtype.kind == "b"
        holds = array == given if whole else np.isfinite(array) == np.isfinite(given)
    if not np.all(holds):
        raise EditError(f"{dtype.name} cannot hold {shown}")
    return array


def spell(value: object) -> str | None:
    """The text that `parse_value` reads back, if there is any."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return spell(value[()])
    if isinstance(value, np.ndarray) or type(value) is tuple:
        items = [spell(item) for item in value]
        return None if None in items else f"[{', '.join(filter(None, items))}]"
    if isinstance(value, float):  # files keep attributes in single precision
        return str(value if isinstance(value, np.generic) else np.float32(value))
    if isinstance(value, int | np.number | np.bool_ | np.dtype):
        return str(value)
    return quoted(value) if isinstance(value, str) else None


def quoted(text: str) -> str:
    """A Python string literal, on one line."""
    literal = repr(text)
    return literal if '"' in text else f'"{literal[1:-1]}"'


def _sizes(text: str) -> list[int | str] | None:
    inner = text.strip(" []()")
    words = [word for word in re.split(r"[,×\s]+", inner) if word]
    takes_names = not re.search(r"[,×]", inner)
    sizes = [
        size
        for word in words
        for size in (_between_xs(word) if takes_names or _NUMBERS_BY_X.fullmatch(word) else [word])
    ]
    if not all(re.fullmatch(r"[0-9]{1,18}|-1|\?|[^\W\d][\w.]*", size) for size in sizes):
        return None
    return [-1 if s in ("?", "-1") else int(s) if s.isdecimal() else s for s in sizes]


def _between_xs(word: str) -> list[str]:
    """An x parts sizes beside a number, and between single capitals as in NxCxHxW."""
    parts = [part for part in re.split(r"(?<=[\d?])[xX]|x(?=[\d?-])", word) if part]
    sizes: list[str] = []
    for part in parts:
        if re.fullmatch(r"[A-Z](x[A-Z])+", part):
            sizes += part.split("x")
        elif len(parts) > 1 and re.search(r"[^\W_]x[^\W\d_]", part):
            raise EditError(
                f'"{one_line(part, 60)}" may be one size or several; '
                "put commas between the sizes, as in batch,seq,768"
            )
        else:
            sizes.append(part)
    return sizes


def _literal(tree: ast.expr) -> Any:
    match tree:
        case ast.Name(word):
            return _WORDS.get(word, word)
        case ast.List(items) | ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.UnaryOp(ast.USub(), operand):
            return -_literal(operand)
        case ast.Constant(value) if not isinstance(value, complex | bytes):
            return value
    raise ValueError(tree)

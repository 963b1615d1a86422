"""The inputs and attributes that an op takes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from passlens.core.editing.literals import array_of, parse_value
from passlens.core.errors import EditError, one_line
from passlens.core.graph import Node, Tensor, Value
from passlens.core.wording import noun_for

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_NO_WORD = re.compile(r"(?i)true|false|[-+.\s\[(]*\d[-+.,\de\s\])]*")


@dataclass(frozen=True, slots=True)
class Signature:
    """`attrs` holds a sample of each attribute's type. A new node starts with `defaults`."""

    inputs: range
    attrs: Mapping[str, Any] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    optional_inputs: tuple[int, ...] = ()
    outputs: int = 1
    version: str = ""
    where: str = ""
    is_open: bool = False  # the op may have attributes that are not listed

    def check(self, node: Node, inputs: Sequence[Value | None]) -> None:
        op = f"{node.full_op}{self.where}"
        if len(inputs) not in self.inputs:
            raise EditError(self.why_not_inputs(node.full_op, len(inputs)))
        for port, value in enumerate(inputs):
            if value is None and port not in self.optional_inputs:
                raise EditError(f"{op} cannot do without input {port}")
        if missing := [name for name in self.required if name not in node.attrs]:
            raise EditError(f"{op} needs the attribute {missing[0]}")

    def why_not_inputs(self, op: str, given: int) -> str:
        least, most = self.inputs[0], self.inputs[-1]
        count = str(least) if least == most else f"{least} to {most}"
        count = f"{least} or more" if most > 1000 else count
        return f"{op}{self.where} takes {count} {noun_for(most, 'input')}, not {given}"

    def attribute(self, op: str, name: str, value: Any) -> Any:
        """The value in the attribute's type. Text is parsed, unless the attribute is text."""
        if name not in self.attrs:
            names = ", ".join(name for name in self.attrs if not name.startswith("_"))
            raise EditError(f'{op}{self.where} has no attribute "{name}"; it has {names or "none"}')
        sample = self.attrs[name]
        if isinstance(value, str) and isinstance(sample, str):
            return _text(sample, name, value)
        value = parse_value(value) if isinstance(value, str) else value
        if isinstance(sample, Tensor):
            return Tensor.of(array_of(value, None))
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if type(sample) is not tuple:
            return _like(sample, name, value)
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_like(sample[0] if sample else 0, name, item) for item in items)


def _text(sample: str, name: str, typed: str) -> str:
    if len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "\"'":
        return str(parse_value(typed))
    # IR spells an empty list, or a shape, as text too, and those do take numbers.
    if sample[:1].isalpha() and _NO_WORD.fullmatch(typed):
        raise EditError(f"{name} takes text, not {one_line(typed, 60)}; quote it if it is text")
    return typed


def _like(sample: object, name: str, value: Any) -> Any:
    shown = one_line(value, 60)
    if isinstance(sample, np.dtype):
        try:
            return np.dtype(np.float32 if value == "float" else value)
        except (TypeError, ValueError, SyntaxError):
            raise EditError(f"{name} takes a type such as float16, not {shown}") from None
    kind: Any = type(sample)
    if kind not in _WANTED:
        raise EditError(f"{name} is of a kind that cannot be set by hand")
    if kind is str and isinstance(value, str):
        return value
    if kind is float and isinstance(value, int | float):
        return float(array_of(value, np.dtype(np.float32)))
    if kind is not str and isinstance(value, int):
        return kind(array_of(value, np.dtype(kind)))
    raise EditError(f"{name} takes {_WANTED[kind]}, not {shown}")

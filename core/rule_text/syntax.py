"""The tree that a rule's text is parsed into. `str` of any part is text that parses back to it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.errors import RuleTextError

OF_TENSORS = ("const", "rank", "readers", "shape", "type", "value")
FUNCTIONS = (*OF_TENSORS, "abs", "exp", "len", "log", "max", "min", "sqrt")
KEYWORDS = ("and", "as", "if", "in", "not", "or")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")
PRECEDENCE = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "//", "%"), 6),
    "**": 8,
}
NEGATION, ATOM = 7, 9
_TYPES = "bool float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
WORDS: Mapping[str, Any] = {
    "true": True,
    "false": False,
    "none": None,
    "inf": float("inf"),
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    **{name: np.dtype(name) for name in _TYPES.split()},
}
OP_NAME = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", re.ASCII)
ANYTHING = "_"


@dataclass(frozen=True)
class Expression:
    start: int = field(default=0, compare=False, kw_only=True)
    end: int = field(default=0, compare=False, kw_only=True)

    @property
    def parts(self) -> tuple[Expression, ...]:
        return ()

    @property
    def precedence(self) -> int:
        return ATOM

    def walk(self) -> Iterator[Expression]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True, eq=False)
class Literal(Expression):
    """A number, text, a type, true, false or none."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return json.dumps(self.value, ensure_ascii=not self.value.isprintable())
        return str(self.value).lower()


@dataclass(frozen=True)
class Name(Expression):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Rest(Expression):
    """Any further inputs."""

    def __str__(self) -> str:
        return "..."


@dataclass(frozen=True)
class Items(Expression):
    items: tuple[Expression, ...]

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.items

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class Attribute(Expression):
    """Its own span is that of its name."""

    name: str
    value: Expression

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.value,)

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


@dataclass(frozen=True)
class Call(Expression):
    """An op, or one of `FUNCTIONS`."""

    head: Name
    inputs: tuple[Expression, ...] = ()
    attrs: tuple[Attribute, ...] = ()

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (*self.inputs, *self.attrs)

    @property
    def has_rest(self) -> bool:
        return any(isinstance(each, Rest) for each in self.inputs)

    def __str__(self) -> str:
        name = self.head.name
        is_plain = OP_NAME.fullmatch(name) and name not in KEYWORDS
        return f"{name if is_plain else Literal(name)}({', '.join(map(str, self.parts))})"


@dataclass(frozen=True)
class Index(Expression):
    """An item of a list, or an output of an op."""

    of: Expression
    at: Expression

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.of, self.at

    def __str__(self) -> str:
        return f"{_within(self.of, ATOM)}[{self.at}]"


@dataclass(frozen=True)
class Named(Expression):
    """`Conv(x, w) as y`"""

    value: Expression
    name: Name

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.value,)

    def __str__(self) -> str:
        return f"{_within(self.value, ATOM)} as {self.name}"


@dataclass(frozen=True)
class Unary(Expression):
    operator: str
    operand: Expression

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.operand,)

    @property
    def precedence(self) -> int:
        return PRECEDENCE["not"] if self.operator == "not" else NEGATION

    def __str__(self) -> str:
        gap = " " * (self.operator == "not")
        return f"{self.operator}{gap}{_within(self.operand, self.precedence)}"


@dataclass(frozen=True)
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.left, self.right

    @property
    def precedence(self) -> int:
        return PRECEDENCE[self.operator]

    @property
    def needs(self) -> tuple[int, int]:
        """The precedence that each side must have to go without brackets."""
        own = self.precedence
        if self.operator == "**":
            return ATOM, NEGATION
        return own + (self.operator in COMPARISONS), own + 1

    def __str__(self) -> str:
        left, right = map(_within, self.parts, self.needs)
        return f"{left} {self.operator} {right}"


@dataclass(frozen=True)
class RuleText:
    """`text` is as it was typed. `name` is empty unless it gives one."""

    pattern: Expression
    replacement: Expression | None = None
    condition: Expression | None = None
    name: str = ""
    text: str = field(default="", compare=False)

    def mistake(self, part: Expression, sentence: str) -> RuleTextError:
        return RuleTextError(sentence, self.text, part.start, part.end)

    def __str__(self) -> str:
        name = f"{self.name}: " if self.name else ""
        replacement = f" => {self.replacement}" if self.replacement else ""
        condition = f" if {self.condition}" if self.condition else ""
        return f"{name}{self.pattern}{replacement}{condition}"


def _within(part: Expression, precedence: int) -> str:
    return f"({part})" if part.precedence < precedence else str(part)

"""Strict access to JSON from a stranger."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar

from passlens.core.errors import one_line

T = TypeVar("T")
E = TypeVar("E", bound=Enum)

LARGEST = 2**63 - 1


class DamageError(Exception):
    """A trace breaks the format. The message does not name the file."""


def _typed(value: object, kind: type[T], wanted: str) -> T:
    if type(value) is not kind:
        raise DamageError(f"expected {wanted}, not {one_line(ascii(value), 40)}")
    return value


def integer(value: object, low: int = -LARGEST, high: int = LARGEST) -> int:
    number = _typed(value, int, "a whole number")
    if not low <= number <= high:
        raise DamageError(f"{one_line(number, 30)} is out of range")
    return number


def natural(value: object) -> int:
    return integer(value, 0)


def real(value: object) -> float:
    number = float(integer(value)) if type(value) is int else _typed(value, float, "a number")
    if not math.isfinite(number):
        raise DamageError("a number is out of range")
    return number


def flag(value: object) -> bool:
    return _typed(value, bool, "true or false")


def text(value: object) -> str:
    """Half a surrogate pair cannot be printed, so it becomes a question mark."""
    string = _typed(value, str, "text")
    return string if string.isascii() else string.encode(errors="replace").decode()


def binary(value: object) -> bytes:
    try:
        return base64.b64decode(_typed(value, str, "base64"), validate=True)
    except ValueError:
        raise DamageError("expected base64") from None


def spell_binary(data: bytes) -> str:
    return base64.b64encode(data).decode()


def items(value: object, length: int | None = None) -> list[Any]:
    found: list[Any] = _typed(value, list, "a list")
    if length is not None and len(found) != length:
        raise DamageError(f"expected a list of {length}, not of {len(found)}")
    return found


def each(read: Callable[[Any], T]) -> Callable[[object], tuple[T, ...]]:
    return lambda value: tuple(map(read, items(value)))


def named(read: Callable[[Any], T]) -> Callable[[object], dict[str, T]]:
    return lambda value: {text(k): read(v) for k, v in _typed(value, dict, "an object").items()}


def member(choices: type[E]) -> Callable[[object], E]:
    def read(value: object) -> E:
        try:
            return choices(text(value))
        except ValueError:
            raise DamageError(f"{one_line(ascii(value), 40)} is not one of the choices") from None

    return read


def entry(table: list[T] | tuple[T, ...]) -> Callable[[object], T]:
    return lambda value: table[integer(value, 0, len(table) - 1)]


class Fields:
    """An object. A failure names the fields that lead to it."""

    __slots__ = ("_fields",)

    def __init__(self, value: object) -> None:
        self._fields: dict[str, Any] = _typed(value, dict, "an object")

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def need(self, name: str, read: Callable[[Any], T]) -> T:
        if name not in self._fields:
            raise DamageError(f'"{name}" is missing')
        try:
            return read(self._fields[name])
        except DamageError as error:
            raise DamageError(f"{name}: {error}") from None

    def get(self, name: str, read: Callable[[Any], T], default: T) -> T:
        return self.need(name, read) if name in self._fields else default

    def listed(self, name: str, read: Callable[[Any], T]) -> tuple[T, ...]:
        return self.need(name, each(read)) if name in self._fields else ()

    def by_name(self, name: str, read: Callable[[Any], T]) -> dict[str, T]:
        return self.need(name, named(read)) if name in self._fields else {}


def present(**fields: object) -> dict[str, Any]:
    """An object without the fields that are empty. A number is never empty."""
    return {name: value for name, value in fields.items() if value or type(value) in (int, float)}

"""A flatbuffer's tables as plain data, which `native` holds as JSON. It needs no LiteRT."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from functools import lru_cache
from typing import Any

import numpy as np


class Table:
    """Fields go by their names in LiteRT's object API, and one that is absent reads as None.

    A field is a number, an enum's name, bytes, an array, a table or a list. It never changes.
    """

    def __init__(self, kind: str = "", /, **fields: Any) -> None:
        self.kind = kind
        self.fields = {name: value for name, value in fields.items() if value is not None}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "fields":
            raise AttributeError(name)
        return self.fields.get(name)

    def but(self, **fields: Any) -> Table:
        return Table(self.kind, **{**self.fields, **fields})


def freeze(table: Table) -> bytes:
    return json.dumps(table, default=_spelled, separators=(",", ":"), sort_keys=True).encode()


@lru_cache(maxsize=4096)
def thaw(native: bytes) -> Table:
    table = json.loads(native, object_hook=_revived) if native else Table()
    if not isinstance(table, Table):
        raise ValueError("it is no table")
    return table


def text_of(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")


def name_for(text: str, stored: bytes | None) -> bytes | None:
    """The stored name if it still reads so, since it may be absent or not UTF-8."""
    return stored if text_of(stored) == text else text.encode()


def numbers(vector: Any) -> list[Any]:
    return [] if vector is None else np.ravel(vector).tolist()


def _spelled(value: Table | bytes | np.ndarray[Any, Any]) -> dict[str, Any]:
    if isinstance(value, Table):
        return {"$table": value.kind, **value.fields}
    if isinstance(value, bytes):
        return {"$bytes": b64encode(value).decode()}
    return {"$array": value.dtype.str, "$bytes": b64encode(value.tobytes()).decode()}


def _revived(spelled: dict[str, Any]) -> object:
    if "$table" in spelled:
        return Table(spelled.pop("$table"), **spelled)
    data = b64decode(spelled["$bytes"])
    return np.frombuffer(data, spelled["$array"]) if "$array" in spelled else data

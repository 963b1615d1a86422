"""Reads what the probe wrote."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passlens.core.debugger.provenance import Excerpt, PassRun, Place
from passlens.core.graph.storage import DataFile
from passlens.core.record.probe.turns import Turn


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A node, a weight or the like, in its dialect's encoding."""

    kind: str
    file: DataFile
    span: tuple[int, int]
    data_span: tuple[int, int]

    @property
    def encoded(self) -> bytes:
        return self.file.read(*self.span)


@dataclass(frozen=True, slots=True)
class Author:
    """The probe's `Author`, with its places looked up."""

    passes: tuple[PassRun, ...]
    turns: tuple[Turn, ...]
    rule: str
    stack: tuple[Place, ...]


@dataclass(frozen=True, slots=True)
class Birth:
    graph: int
    dialect: str
    origin: str
    parent: int | None
    items: list[Item]
    author: Author
    name: str = ""
    makers: Mapping[str, tuple[Place, ...]] | None = None
    origins: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Edit:
    """An `unseen` edit was found by comparing, so its author is only who was there by then."""

    graph: int
    gone: list[Item]
    new: list[Item]
    unseen: bool
    lines: tuple[Place, ...]
    author: Author
    why: str = ""


@dataclass(frozen=True, slots=True)
class Miss:
    graph: int
    rule: str
    names: list[str]
    reason: str
    place: Place | None


class ProcessLog:
    """All that one process recorded."""

    def __init__(self, path: Path) -> None:
        self.events: list[Birth | Edit | Miss] = []
        self.calls: dict[int, Item] = {}
        """By a graph's number, what a run of it showed of its inputs."""
        self.argv: tuple[str, ...] = ()
        self.notes: list[str] = []
        self.failure = ""
        self.failure_stack: tuple[Place, ...] = ()
        self._data = DataFile(path.with_suffix(".data"))
        self._items: list[Item] = []
        self._excerpts: dict[int, Excerpt] = {}
        for record in _records(path):
            self._take(record)

    def _take(self, record: dict[str, Any]) -> None:
        match record["event"]:
            case "process":
                self.argv = tuple(record["argv"])
            case "items":
                self._items += (
                    Item(kind, self._data, (at, size), (data_at, data_size))
                    for kind, at, size, data_at, data_size in record["items"]
                )
            case "code":
                where = record["file"], record["function"], record["first"]
                self._excerpts[record["id"]] = Excerpt(*where, tuple(record["lines"]))
            case "graph":
                about = record["graph"], record["dialect"], record["origin"], record["parent"]
                items, name = self.items_numbered(record["items"]), record["name"]
                makers = {node: self._places(own) for node, own in record["makers"].items()}
                self.events.append(
                    Birth(*about, items, self._by(record), name, makers, record["origins"])
                )
            case "call":
                self.calls[record["graph"]] = self._items[record["item"]]
            case "edit":
                gone, new = self.items_numbered(record["gone"]), self.items_numbered(record["new"])
                rest = record["unseen"], self._places(record["lines"]), self._by(record)
                self.events.append(Edit(record["graph"], gone, new, *rest, record["why"]))
            case "attempt":
                about = record["graph"], record["rule"], record["nodes"], record["reason"]
                self.events.append(Miss(*about, next(iter(self._places(record["places"])), None)))
            case "note":
                self.notes.append(record["text"])
            case "failure":
                self.failure, self.failure_stack = record["text"], self._places(record["places"])

    def items_numbered(self, numbers: list[int]) -> list[Item]:
        return [self._items[number] for number in numbers]

    def _places(self, places: list[list[int]]) -> tuple[Place, ...]:
        return tuple(Place(self._excerpts[excerpt], line) for excerpt, line in places)

    def _by(self, record: dict[str, Any]) -> Author:
        return Author(
            tuple(PassRun(*each) for each in record["passes"]),
            tuple(Turn(*each) for each in record["turns"]),
            record["rule"],
            self._places(record["places"]),
        )


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):  # a process that is killed may leave half a line
                yield json.loads(line)

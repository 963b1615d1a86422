"""Says what a stretch of ops became in another format."""

from __future__ import annotations

from passlens.core.accuracy.across.likeness import EXACT_DB
from passlens.core.accuracy.pairing import Counterpart, Pairing

_SHOWN = 3


def conversion_cause(pairing: Pairing, each: Counterpart, db: float | None) -> str:
    if db is None:
        return ""
    if db >= EXACT_DB:
        return "rounding alone" * (db < float("inf"))
    others = [pairing.before[op].label for op in each.ops if op != each.lead]
    nodes = [pairing.after[node] for node in dict.fromkeys([each.head, *each.nodes])]
    became = f"it became {_listed([f'{node.label} ({node.op})' for node in nodes])}"
    return f"with {_listed(others)}, " * bool(others) + f"{became}, with other results"


def _listed(names: list[str]) -> str:
    if len(names) > _SHOWN:
        names = [*names[: _SHOWN - 1], f"{len(names) - _SHOWN + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))

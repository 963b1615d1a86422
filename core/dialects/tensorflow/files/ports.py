"""Between the number of an output, and the `name:index` that it has inside a function."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from passlens.core.dialects.tensorflow.files.output_names import output_names
from passlens.core.dialects.tensorflow.files.signatures import MAX_OUTPUTS, output_count


def spellings(proto: Any, functions: Mapping[str, Sequence[str]]) -> list[str] | None:
    """Each output of a NodeDef, if its op is known. `functions` gives their results' names."""
    names, count = functions.get(proto.op, output_names().get(proto.op)), output_count(proto)
    if names is None or len(names) == 1:
        return None if count is None else [_at(names, at) for at in range(count)]
    found: list[str] = []
    for name, _, length in (each.partition("*") for each in names):
        size = 1
        if length:
            held = proto.attr.get(length, None)
            size = 0 if held is None else min(held.i or len(held.list.type), MAX_OUTPUTS)
        found += (f"{name}:{at}" for at in range(size))
    return found


def spelling(proto: Any, port: int, functions: Mapping[str, Sequence[str]]) -> str:
    known = spellings(proto, functions) or ()
    names = functions.get(proto.op, output_names().get(proto.op))
    return known[port] if port < len(known) else _at(names, port)


def with_used(known: list[str] | None, used: Collection[str]) -> list[str]:
    """A node's outputs, with those that only its readers tell of."""
    if known is None:
        names = {text.partition(":")[0] for text in used}
        places = [text.partition(":")[2] for text in used]
        known = []
        if len(names) == 1 and all(at.isdecimal() and len(at) < 5 for at in places):
            known = [_at(list(names), at) for at in range(max(map(int, places)) + 1)]
    return [*known, *sorted(set(used).difference(known))]


def _at(names: Sequence[str] | None, index: int) -> str:
    return f"{names[0] if names else 'output'}:{index}"

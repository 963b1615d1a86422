"""A call's target and arguments, between a file's spelling and that of `arguments.py`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from passlens.core.dialects.torch.files.values import ENUMS
from passlens.core.dialects.torch.targets import HIGHER_ORDER
from passlens.core.errors import one_line
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError

POSITIONAL, KEYWORD = 1, 2
OPS = "torch.ops."

_LITERALS: dict[str, Callable[[Any], Any]] = {
    "as_none": lambda _: None,
    "as_int": lambda number: f.integer(number, -(2**64), 2**64),
    "as_float": float,
    "as_bool": f.flag,
    "as_string": f.text,
}
_ITEMS = {
    **{f"{tag}s": tag for tag in (*_LITERALS, "as_tensor", "as_optional_tensor")},
    **{f"as_sym_{kind}s": f"as_sym_{kind}" for kind in ("int", "float", "bool")},
    "as_nested_tensors": "as_tensors",
    "as_int_lists": "as_ints",
    "as_float_lists": "as_floats",
}


def split_target(target: str) -> tuple[str, str, str]:
    """The domain, op and version."""
    parts = target.removeprefix(OPS).split(".")
    if target.startswith(OPS) and len(parts) == (2 if parts[0] == HIGHER_ORDER else 3):
        return parts[0], parts[1], "".join(parts[2:])
    module, _, name = target.rpartition(".")
    return "operator" if module == "_operator" else module, name, ""


def reference(argument: Any) -> tuple[str, str] | None:
    """The kind and name of the one value that an argument names, if it does."""
    match argument:
        case {"as_tensor": {"name": name}}:
            return "tensor", f.text(name)
        case {"as_custom_obj": {"name": name}}:
            return "object", f.text(name)
    for kind in ("int", "float", "bool"):
        if "as_name" in (held := argument.get(f"as_sym_{kind}", ())):
            return kind, f.text(held["as_name"])
    return None


def list_items(argument: Any) -> list[Any] | None:
    """The items of a list, each as an argument."""
    ((tag, held),) = argument.items()
    return [{_ITEMS[tag]: item} for item in f.items(held)] if tag in _ITEMS else None


def read_argument(
    argument: Any, slot: Callable[[str, str], Any], body: Callable[[Any], str]
) -> Any:
    """`slot` gives the plain form of a value, from its kind and name."""
    ((tag, held),) = argument.items()
    if tag in _LITERALS:
        return _LITERALS[tag](held)
    if (items := list_items(argument)) is not None:
        return [read_argument(item, slot, body) for item in items]
    if named := reference(argument):
        return slot(*named)
    match tag:
        case "as_sym_int" | "as_sym_float" | "as_sym_bool" | "as_optional_tensor":
            return read_argument(held, slot, body)
        case _ if tag in ENUMS and held in ENUMS[tag]:
            return {"torch": ENUMS[tag][held]}
        case "as_device":
            index = "" if held.get("index") is None else f":{f.natural(held['index'])}"
            return {"device": f.text(held["type"]) + index}
        case "as_complex":
            return {"complex": [float(held["real"]), float(held["imag"])]}
        case "as_graph":
            return {"body": body(held)}
        case "as_operator":
            return {"op": f.text(held).removeprefix(OPS)}
        case "as_string_to_argument":
            return {"dict": [[f.text(k), read_argument(v, slot, body)] for k, v in held.items()]}
    raise DamageError(f"an argument is an unknown {one_line(ascii(tag), 40)}")


def spell_argument(plain: Any, other: Callable[[str, Any], Any]) -> dict[str, Any] | None:
    """None if a file has no form for it. `other` spells slots and bodies, from their tags."""
    match plain:
        case None:
            return {"as_none": True}
        case bool():
            return {"as_bool": plain}
        case int():
            return {"as_int": plain}
        case float():
            return {"as_float": _float(plain)}
        case str():
            return {"as_string": plain}
        case list(items) | {"tuple": list(items)}:
            spelled = [spell_argument(item, other) for item in items]
            return None if None in spelled else spell_list([item for item in spelled if item])
        case {"torch": name}:
            codes = ({tag: n} for tag in ENUMS for n, each in ENUMS[tag].items() if each == name)
            return next(codes, None)
        case {"device": str(device)}:
            kind, _, index = device.partition(":")
            return {"as_device": {"type": kind, "index": int(index) if index.isdecimal() else None}}
        case {"complex": [real, imaginary]}:
            return {"as_complex": {"real": _float(real), "imag": _float(imaginary)}}
        case {"op": str(name)}:
            return {
                "as_operator": name if name.startswith(("torch.", "_operator.")) else OPS + name
            }
        case {"dict": list(pairs)}:
            entries = {key: spell_argument(held, other) for key, held in pairs}
            fits = all(isinstance(key, str) and held for key, held in entries.items())
            return {"as_string_to_argument": entries} if fits else None
        case dict():
            ((tag, held),) = plain.items()
            found: dict[str, Any] | None = other(tag, held)
            return found
    return None


def spell_list(items: list[dict[str, Any]]) -> dict[str, Any] | None:
    """A list is typed by its items."""
    tags = {tag for item in items for tag in item}
    held = [value for item in items for value in item.values()]
    if tags == {"as_int", "as_float"}:
        return {"as_floats": [float(n) if isinstance(n, int) else n for n in held]}
    if tags <= {"as_tensor", "as_none"} and "as_none" in tags:
        return {"as_optional_tensors": items}
    if len(tags) > 1 and all(named := [reference(item) for item in items]):
        return {"as_tensors": [{"name": each[1]} for each in named if each]}
    for kind in ("int", "float", "bool"):
        if tags == {f"as_{kind}", symbolic := f"as_sym_{kind}"}:
            return {f"{symbolic}s": [item.get(symbolic, item) for item in items]}
    lists = ({tag: held} for tag, item in _ITEMS.items() if tags == {item})
    return next(lists, None) if items else {"as_ints": []}


def _float(number: float) -> float | str:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"

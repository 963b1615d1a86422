"""Turns what an edit says into a valid call: an overload, and a name for every argument."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from passlens.core.dialects.builder import Builder
from passlens.core.dialects.torch.arguments import Slot, renumbered, slots, to_attribute
from passlens.core.dialects.torch.behaviour import SIZES, names
from passlens.core.dialects.torch.schemas import SCHEMAS, Parameter, Schema, schemas_of
from passlens.core.dialects.torch.targets import METHOD
from passlens.core.errors import EditError, one_line
from passlens.core.graph import Edge, ModelInfo, Node, Opaque, Tensor
from passlens.core.wording import counted

if TYPE_CHECKING:
    from passlens.core.rewrite.draft import Draft

INPUT_NAMES = "input_names"
"""The keyword that names the inputs of an op that is neither in the table nor in the model."""
_TAKE_A_NUMBER = names("add add_ sub mul mul_ div")
_WANTED: dict[str, tuple[str, tuple[type, ...]]] = {
    "T": ("a tensor", ()),
    "i": ("a whole number", (int,)),
    "f": ("a number", (int, float)),
    "n": ("a number", (int, float, bool)),
    "b": ("true or false", (bool,)),
    "s": ("text", (str,)),
}
_FORMATS = names("contiguous_format preserve_format channels_last channels_last_3d")
_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|b?float16|float(32|64)|complex(64|128)|float8_e\w+")


class TorchBuilder(Builder):
    def new_op(self, node: Node, info: ModelInfo) -> tuple[Node, ModelInfo]:
        """`aten.add.Tensor` names its overload."""
        domain, _, op = node.domain.removeprefix("torch.ops.").rpartition(".")
        if domain and not domain.startswith("torch"):
            return replace(node, domain=domain, op=op, version=node.op), info
        if not node.domain:
            raise EditError(f'a torch op is named with its namespace, as in "aten.relu": {node.op}')
        return replace(node, domain=node.domain.removeprefix("torch.ops.")), info

    def complete(self, draft: Draft, at: int) -> None:
        node, is_old = draft[at], at in draft.graph
        edges = {edge.target_port: edge for edge in draft.in_edges(at) if edge.carries_data}
        same = is_old and draft.graph[at].attrs == node.attrs
        if node.isolated or (same and edges.keys() == _ports(node.attrs)):
            return
        given = {port: Slot(port, _slot_type(draft, edge)) for port, edge in edges.items()}
        attrs = dict(_connected({n: _spelled(v, given) for n, v in node.attrs.items()}, given))
        taken = _ports(attrs)
        spare = [given.get(p) for p in range(max(given, default=-1) + 1) if p not in taken]
        version, attrs = _bound(draft, node, attrs, spare)
        order = dict.fromkeys(slot.port for slot in slots(tuple(attrs.values())))
        ports = {port: new for new, port in enumerate(order)}
        for port, edge in edges.items():
            if ports[port] != port:
                draft.cut(edge)
        for port, edge in edges.items():
            if ports[port] != port:
                draft.join(edge._replace(target_port=ports[port]))
        outputs = node.outputs
        if is_old:  # what the file stated was of another call
            outputs = tuple(replace(each, stated=None) for each in outputs)
        attrs = {name: renumbered(value, ports) for name, value in attrs.items()}
        draft.nodes[at] = replace(node, version=version, attrs=attrs, outputs=outputs)


def _ports(attrs: Mapping[str, Any]) -> set[int]:
    return {slot.port for slot in slots(tuple(attrs.values()))}


def _slot_type(draft: Draft, edge: Edge) -> str:
    """A size is no tensor, as its other readers know, or else the op that gives it."""
    graph, source = draft.graph, draft[edge.source]
    for other in graph.readers(edge.value) if source.id in graph else ():
        for slot in slots(tuple(graph[other.target].attrs.values())):
            if slot.port == other.target_port:
                return slot.type
    if source.domain == "operator":
        kinds = {slot.type for slot in slots(tuple(source.attrs.values()))}
        if kinds and "tensor" not in kinds:
            return "float" if "float" in kinds or source.op == "truediv" else "int"
    return "int" if source.op in SIZES and source.domain == "aten" else "tensor"


def _spelled(value: Any, given: Mapping[int, Slot]) -> Any:
    """`"%1"` stands for input 1, and a numpy type or one of torch's for the dtype of that name."""
    if isinstance(value, tuple):
        return tuple(_spelled(item, given) for item in value)
    if isinstance(value, str) and re.fullmatch(r"%\d{1,6}", value, re.ASCII):
        if int(value[1:]) not in given:
            raise EditError(f"{value} stands for input {value[1:]}, which is not given")
        return given[int(value[1:])].attribute
    if isinstance(value, Tensor):
        raise EditError("an array cannot be an argument; give it as an input, by edit.constant")
    if isinstance(value, np.dtype) or type(value).__module__ == "torch":
        tag = "device" if type(value).__name__ == "device" else "torch"
        return to_attribute({tag: str(value).removeprefix("torch.")})
    return value


def _connected(attrs: Mapping[str, Any], given: Mapping[int, Slot]) -> Iterable[tuple[str, Any]]:
    """The arguments, less the tensors that no longer come in."""

    def is_there(value: Any) -> bool:
        return all(slot.port in given for slot in slots(value))

    for name, value in attrs.items():
        if is_there(value):
            yield name, value
        elif name == "tensors":
            yield name, tuple(filter(is_there, value))
        elif re.fullmatch(r"arg\d+", name):
            yield name, None


def _bound(
    draft: Draft, node: Node, attrs: dict[str, Any], spare: list[Slot | None]
) -> tuple[str, dict[str, Any]]:
    """The overload, and the arguments with the `spare` inputs among them."""
    by_position = node.domain in (METHOD, "operator", "math") or node.domain.startswith("torch")
    if (called := attrs.pop(INPUT_NAMES, None)) is not None:
        version = node.version or ("" if by_position or node.domain == "nn" else "default")
        return version, {**_named(node, called, spare), **attrs}
    if by_position:
        free = (f"arg{at}" for at in range(len(attrs) + len(spare)) if f"arg{at}" not in attrs)
        attrs |= {name: slot and slot.attribute for name, slot in zip(free, spare, strict=False)}
        placed = sorted((n for n in attrs if re.fullmatch(r"arg\d+", n)), key=lambda n: int(n[3:]))
        return "", dict.fromkeys(placed) | attrs
    listed = any(node.version == each.overload for each in SCHEMAS.get(node.full_op, ()))
    if (node.version or node.id in draft.graph) and not listed and not any(spare):
        return node.version, attrs
    errors = []
    for schema in schemas_of(draft.graph, node.full_op):
        if node.version in ("", schema.overload):
            try:
                return schema.overload, _fitted(node, schema, attrs, list(spare))
            except EditError as error:
                unknown = attrs.keys() - {each.name for each in schema.parameters}
                errors.append((len(unknown), str(error)))
    if errors:
        raise EditError(min(errors, key=lambda error: error[0])[1])
    if not any(spare) and _ports(attrs):
        return node.version or "default", attrs
    raise EditError(
        f"the arguments of {node.full_op} are not known; "
        f'name its inputs, as in {INPUT_NAMES}=["self", "other"]'
    )


def _named(node: Node, called: Any, spare: list[Slot | None]) -> dict[str, Any]:
    """A name that is repeated stands for a list."""
    called = called if isinstance(called, tuple) else (called,)
    if len(called) != len(spare) or not all(isinstance(name, str) for name in called):
        raise EditError(
            f"{INPUT_NAMES} must name each of the {len(spare)} inputs of {node.full_op}"
        )
    grouped: dict[str, list[Any]] = {}
    for name, slot in zip(called, spare, strict=True):
        grouped.setdefault(name, []).append(slot and slot.attribute)
    return {name: tuple(held) if len(held) > 1 else held[0] for name, held in grouped.items()}


def _fitted(
    node: Node, schema: Schema, attrs: Mapping[str, Any], spare: list[Slot | None]
) -> dict[str, Any]:
    op, known = node.full_op, [each.name for each in schema.parameters]
    for name in attrs:
        if name not in known:
            raise EditError(f'{op} has no argument "{name}"; it has {", ".join(known)}')
    bound: dict[str, Any] = {}
    for each in schema.parameters:
        is_size = bool(spare and spare[0] and spare[0].type != "tensor")
        if each.name in attrs:
            bound[each.name] = _checked(node, each, attrs[each.name])
        elif spare and (each.type == "T" or (is_size and each.type in ("i", "f", "n"))):
            count = len(spare) if each.is_list else 1
            taken = tuple(slot and slot.attribute for slot in spare[:count])
            bound[each.name] = taken if each.is_list else _checked(node, each, taken[0])
            del spare[:count]
        elif each.nullable and not each.has_default:
            bound[each.name] = None
        elif not each.has_default:
            raise EditError(f"{op} needs the argument {each.name}")
    if any(spare):
        raise EditError(f"{op} has no argument for its last {len(spare)} of these inputs")
    if schema.results not in (None, len(node.outputs)):
        raise EditError(
            f"{op} has {counted(schema.results, 'result')}; give outputs={schema.results}"
        )
    return bound


def _checked(node: Node, parameter: Parameter, value: Any) -> Any:
    kind = parameter.type
    if not kind or (value is None and parameter.nullable):
        return value
    if parameter.is_list:
        item = replace(parameter, is_list=False, nullable=kind == "T")
        return tuple(_checked(node, item, v) for v in (value if type(value) is tuple else [value]))
    if isinstance(value, Opaque):
        is_tensor = any(slot.type == "tensor" for slot in slots(value))
        takes_size = node.op in _TAKE_A_NUMBER and parameter.name == "other"
        if is_tensor == (kind == "T") or takes_size:
            return value
    elif kind in _WANTED:
        as_number = kind == "T" and node.op in _TAKE_A_NUMBER and parameter.name == "other"
        if type(value) in _WANTED["n" if as_number else kind][1]:
            return float(value) if kind == "f" else value
    elif isinstance(value, str) and _is_a(kind, name := value.removeprefix("torch.")):
        return to_attribute({"device" if kind == "device" else "torch": name})
    wanted = _WANTED[kind][0] if kind in _WANTED else f"one of torch's {kind}s"
    raise EditError(f"{parameter.name} of {node.full_op} takes {wanted}, not {one_line(value, 60)}")


def _is_a(kind: str, name: str) -> bool:
    if kind == "dtype":
        return bool(_DTYPE.fullmatch(name))
    if kind == "device":
        return bool(re.fullmatch(r"[a-z]+(:\d+)?", name))
    return name in _FORMATS if kind == "format" else name == "strided"

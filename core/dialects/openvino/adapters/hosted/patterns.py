"""Holds a pattern to a layer part by part, to say where OpenVINO's matcher gave up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from openvino import passes

from .hooks import Hooks, Wanted
from .layers import Layers

_COMMUTATIVE = """Add BitwiseAnd BitwiseOr BitwiseXor Equal LogicalAnd LogicalOr LogicalXor Maximum
    Minimum Multiply NotEqual""".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Fitting:
    """A part of a pattern with the tensor that it was held to, if the walk got so far."""

    wanted: Wanted
    tensor: Any = None
    objection: str = ""
    inputs: tuple[Fitting, ...] = ()
    score: float = 0
    optional: bool = False
    absent: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        is_open = isinstance(self.wanted.node, passes.AnyInput)
        return " or ".join(self.wanted.ops) or (
            "any tensor" if is_open else self.wanted.node.get_type_name()
        )


class Walk:
    """OpenVINO itself answers each test of a type or of a predicate."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._known: dict[object, Fitting] = {}

    def fit(self, part: Any, tensor: Any, place: str = "") -> Fitting:
        key = part.get_instance_id(), _identity(tensor), place
        if key not in self._known:
            self._known[key] = self._fit(part, tensor, place)
        return self._known[key]

    def _fit(self, part: Any, tensor: Any, place: str) -> Fitting:
        inner = inputs_of(part)
        if isinstance(part, passes.Or):
            options = [self.fit(option, tensor, place) for option in inner]
            best = max(options, key=lambda each: (_matches(each.wanted.node, tensor), each.score))
            others = (each.title for each in options if each.title != best.title)
            return replace(best, alternatives=tuple(dict.fromkeys(others)))
        present = self._plain(self._hooks.wanted(part), inner, tensor, place)
        if not isinstance(part, passes.Optional):
            return present
        if inner and (present.objection or tensor is None):
            without = self.fit(inner[0], tensor, place)
            return replace(without, absent=(*without.absent, present.title))
        return replace(present, optional=True)

    def _plain(self, wanted: Wanted, inner: list[Any], tensor: Any, place: str) -> Fitting:
        objection = "" if tensor is None else _objection(wanted, len(inner), tensor, place)
        node = None if tensor is None else tensor.get_node()
        if node is None or (objection and not _is_of_type(wanted, tensor)):
            unreached = tuple(self.fit(each, None) for each in inner)
            return Fitting(wanted, tensor, objection, unreached, -bool(objection))
        sources = [
            (source, f" at port {port} of {node.get_friendly_name()}")
            for port, source in enumerate(node.input_values())
        ]
        sources += [(None, "")] * (len(inner) - len(sources))
        orders = [sources, sources[::-1]] if node.get_type_name() in _COMMUTATIVE else [sources]
        ways = (
            tuple(self.fit(each, *source) for each, source in zip(inner, order)) for order in orders
        )
        inputs = max(ways, key=lambda way: sum(each.score for each in way))
        own = -0.5 if objection else 1 if wanted.types else 0.125
        return Fitting(wanted, tensor, objection, inputs, own + sum(each.score for each in inputs))


def drawn(root: Fitting, layers: Layers) -> tuple[str, int | None, tuple[tuple[Any, ...], ...]]:
    """The first objection, the node that it is about, and the fields of each `Part`."""
    queue, index = [root], {root.wanted.node.get_instance_id(): 0}
    objections: dict[int, tuple[str, Any]] = {}
    links = []
    for at, each in enumerate(queue):
        if each.objection:
            objections.setdefault(at, (each.objection, each.tensor))
        ports = []
        for port, inner in enumerate(each.inputs):
            place = index.setdefault(inner.wanted.node.get_instance_id(), len(queue))
            if place == len(queue):
                queue.append(inner)
            both = inner.tensor, queue[place].tensor
            if all(t is not None for t in both) and _identity(both[0]) != _identity(both[1]):
                names = " and ".join(f'"{t.get_node().get_friendly_name()}"' for t in both)
                objections.setdefault(place, (f"wanted one tensor twice, found {names}", both[0]))
            ports.append((port, place))
        links.append(tuple(ports))
    first = next(iter(objections), None)
    parts = []
    for at, each in enumerate(queue):
        tensor = objections[at][1] if at in objections else each.tensor
        state = "unmatched" if at in objections or tensor is None else "fits"
        node = None if tensor is None else layers.number(tensor.get_node())
        swaps = any(op in _COMMUTATIVE for op in each.wanted.ops)
        tested = "" if each.wanted.predicate is None else _test_name(each.wanted.predicate)
        choices = each.optional, each.absent, each.alternatives
        state = "misfit" if at == first else state
        parts.append((each.title, state, node, links[at], swaps, *choices, tested))
    if first is None:
        return "", None, tuple(parts)
    return objections[first][0], parts[first][2], tuple(parts)


def inputs_of(part: Any) -> list[Any]:
    """An `AnyInput` has one that is no part of what the user wrote."""
    return [] if isinstance(part, passes.AnyInput) else [p.get_node() for p in part.input_values()]


def levels(pattern: Any) -> Iterator[list[Any]]:
    level = [pattern]
    while level:
        yield level
        level = list({p.get_instance_id(): p for each in level for p in inputs_of(each)}.values())


def root_ops(part: Any, hooks: Hooks) -> Iterator[str]:
    """An empty name stands for any op."""
    inner = inputs_of(part)
    if not isinstance(part, passes.Or):
        yield from hooks.wanted(part).ops or [""]
        inner = inner[:1] if isinstance(part, passes.Optional) else []
    for each in inner:
        yield from root_ops(each, hooks)


def type_text(tensor: Any) -> str:
    return f"{tensor.get_element_type().get_type_name()}{tensor.get_partial_shape()}"


def _objection(wanted: Wanted, input_count: int, tensor: Any, place: str) -> str:
    node = tensor.get_node()
    op, name = node.get_type_name(), node.get_friendly_name()
    found = f'{op} "{name}"{place}'
    if not _is_of_type(wanted, tensor):
        if op in wanted.ops:
            version = node.get_type_info().version_id
            return f"wanted {' or '.join(wanted.types)}, found {version}.{found}"
        return f"wanted {' or '.join(wanted.ops)}, found {found}{_remark(wanted, node)}"
    if wanted.predicate is not None and not _matches(passes.AnyInput(wanted.predicate), tensor):
        return f"{_test_name(wanted.predicate)} said no to {found}, which is {type_text(tensor)}"
    if input_count and input_count != node.get_input_size():
        return f"wanted {input_count} inputs, found {node.get_input_size()} on {found}"
    return ""


def _remark(wanted: Wanted, node: Any) -> str:
    if "Constant" in wanted.ops and node.get_type_name() == "Convert":
        source = node.input_value(0)
        if source.get_node().get_type_name() == "Constant":
            stored = source.get_element_type().get_type_name()
            return f"; the Constant is behind it, stored as {stored}"
    return ""


def _test_name(predicate: Any) -> str:
    code = getattr(predicate, "__code__", None)
    if code is None:
        return "the predicate"
    name = "" if code.co_name == "<lambda>" else f" {code.co_name}"
    return f"the predicate{name} ({Path(code.co_filename).name}:{code.co_firstlineno})"


def _is_of_type(wanted: Wanted, tensor: Any) -> bool:
    return not wanted.types or _matches(passes.WrapType(list(wanted.types)), tensor)


def _matches(part: Any, tensor: Any) -> bool:
    return tensor is not None and bool(passes.Matcher(part, "probe").match(tensor))


def _identity(tensor: Any) -> object:
    return None if tensor is None else (tensor.get_node().get_instance_id(), tensor.get_index())

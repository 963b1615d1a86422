"""Declarative patterns. A pattern describes a tensor by the nodes that lead up to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from passlens.core.advice import FREEZE_WEIGHTS
from passlens.core.dialects.registry import definition_of, definitions
from passlens.core.graph import Kind, Node
from passlens.core.rewrite.views import NodeView, ValueView

ANY_OP = "*"
ANY_NODE = "**"


@runtime_checkable
class OpFamily(Protocol):
    """Ops that are alike and go by a different name in each dialect: those with a trait."""

    @property
    def title(self) -> str: ...

    def op_names(self) -> frozenset[str]: ...

    def includes(self, node: Node) -> bool: ...


@dataclass(frozen=True, eq=False)
class Role:
    """A part of a pattern that binds one node or tensor, wherever it is used."""

    role: str

    @cached_property
    def key(self) -> Hashable:
        return self.role or id(self)


@dataclass(frozen=True, eq=False)
class OpPattern(Role):
    ops: tuple[str, ...]
    inputs: tuple[Pattern | None, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    where: Callable[[NodeView], object] | None = None
    either_order: bool = False
    family: OpFamily | None = None  # in place of `ops`
    input_count: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def output(self, port: int) -> PortPattern:
        """Ask for one particular output of a node that has several."""
        return PortPattern(self, port)

    @property
    def wanted(self) -> str:
        if self.family is not None:
            return self.family.title
        names = {ANY_OP: "any operation", ANY_NODE: "any node"}
        return " or ".join(names.get(name, name) for name in self.ops)

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Its ops, and whatever else some dialect calls them."""
        others = (each.conventions.synonyms(*self.ops) for each in definitions())
        return frozenset(self.ops).union(*others)

    @cached_property
    def orders(self) -> list[list[tuple[Pattern, int]]]:
        """Each way to pair the inputs' patterns with ports."""
        count = len(self.inputs)
        orders = [range(count), [1, 0, *range(2, count)]][: 1 + self.either_order]
        pairings = (zip(self.inputs, ports, strict=False) for ports in orders)
        return [[(part, port) for part, port in pairs if part] for pairs in pairings]

    def accepts(self, node: NodeView) -> bool:
        record, ops = node.record, self.ops
        if self.family is not None:
            return self.family.includes(record)
        if ANY_OP in ops and record.kind is Kind.OP:
            return True
        if ANY_NODE in ops or (full_op := record.full_op) in ops:
            return True
        if full_op not in self.spellings:
            return False
        return full_op in definition_of(record.dialect).conventions.synonyms(*ops)

    def objection(self, node: NodeView) -> str | None:
        """Say which test on its attributes a node of the right op fails."""
        if self.input_count is not None and (count := _input_count(node)) != self.input_count:
            return f"{node.name} has {count} input{'s' * (count != 1)}, not {self.input_count}"
        for name, wanted in self.settings.items():
            if not same_setting(node, name, wanted):
                shown = "not set" if (found := node.setting(name)) is None else show(found)
                return f"{name} of {node.name} is {shown}, not {show(wanted)}"
        for name, wanted in self.attrs.items():
            found = node.attr(name)
            if not (wanted(found) if callable(wanted) else _plain(found) == _plain(wanted)):
                shown = "not set" if found is None else show(found)
                verdict = "which fails the pattern's test" if callable(wanted) else ""
                return f"{name} of {node.name} is {shown}, {verdict or f'not {show(wanted)}'}"
        if self.where is not None and not self.where(node):
            return f"{node.name} fails {_test_name(self.where)}"
        return None


@dataclass(frozen=True, eq=False)
class ValuePattern(Role):
    constant: bool = False
    equal_to: ArrayLike | None = None
    where: Callable[[ValueView], object] | None = None

    @property
    def wanted(self) -> str:
        if self.equal_to is not None:
            return show(self.equal_to)
        return "a constant" if self.constant else "any tensor"

    def objection(self, found: ValueView) -> str | None:
        """Complete the sentence "port 1 of the node ...", if the tensor does not fit."""
        if self.constant:
            data = found.fact.data
            if data is None:
                source = found.producer
                has_default = source.kind is Kind.INPUT and source.record.data is not None
                advice = f"; it has a default value, and {FREEZE_WEIGHTS}" if has_default else ""
                return f"is {describe(source)}, not {self.wanted}{advice}"
            if self.equal_to is not None and not _equal(data.array, self.equal_to):
                return f"is {show(data.array)}, not {self.wanted}"
        if self.where is not None and not self.where(found):
            return f"is {found.name}, which fails {_test_name(self.where)}"
        return None


@dataclass(frozen=True, eq=False)
class PortPattern:
    node: OpPattern
    port: int


@dataclass(frozen=True, eq=False)
class Choice:
    options: tuple[Pattern, ...]
    optional: bool = False  # the second option is the first without its last node


Pattern: TypeAlias = OpPattern | ValuePattern | PortPattern | Choice


def op(
    types: str | Sequence[str] | OpFamily,
    *inputs: Pattern | None,
    role: str = "",
    attrs: Mapping[str, Any] | None = None,
    where: Callable[[NodeView], object] | None = None,
    either_order: bool = False,
    input_count: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> OpPattern:
    """A node of one of these types; "*" is any operation.

    `inputs` describe its ports from 0 on. None, and any port beyond them, may be anything.
    `attrs` maps a name to the value that it must have, or to a test of the value.
    With `either_order`, the first two inputs may be swapped. `input_count` is how many it has.
    `settings` is like `attrs`, but for `NodeView.setting`, which knows the op's defaults.
    """
    for port, pattern in enumerate(inputs):
        if pattern is not None and not isinstance(pattern, Pattern):
            raise TypeError(f"input {port} must be op(), const(), value() or None, not {pattern!r}")
    rest = OpPattern(
        role, (), inputs, attrs or {}, where, either_order, None, input_count, settings or {}
    )
    if not isinstance(types, str) and isinstance(types, OpFamily):
        return replace(rest, family=types)
    return replace(rest, ops=(types,) if isinstance(types, str) else tuple(types))


def value(role: str = "", *, where: Callable[[ValueView], object] | None = None) -> ValuePattern:
    """Any tensor. Use the same role twice to ask for the same tensor in both places."""
    return ValuePattern(role, where=where)


def const(
    equal_to: ArrayLike | None = None,
    *,
    role: str = "",
    where: Callable[[ValueView], object] | None = None,
) -> ValuePattern:
    """A tensor whose value is known. A single number also matches a tensor of just that number."""
    if isinstance(equal_to, str):
        raise TypeError(f'const takes a value first; to name it, write const(role="{equal_to}")')
    return ValuePattern(role, True, equal_to, where)


def either(*options: Pattern) -> Choice:
    """The first of these alternatives that fits."""
    if not options or not all(isinstance(option, Pattern) for option in options):
        raise TypeError('either takes patterns, as in either(op("Add"), op("Sub"))')
    return Choice(options)


def optional(node: OpPattern) -> Choice:
    """The node, or if it is not there, what its first input describes."""
    if not isinstance(node, OpPattern):
        raise TypeError('optional takes an op(), as in optional(op("Cast", value("x")))')
    return Choice((node, (node.inputs[0] if node.inputs else None) or value()), optional=True)


def parts(pattern: Pattern) -> tuple[Pattern, ...]:
    if isinstance(pattern, OpPattern):
        return tuple(part for part in pattern.inputs if part is not None)
    if isinstance(pattern, PortPattern):
        return (pattern.node,)
    return pattern.options if isinstance(pattern, Choice) else ()


def roles(pattern: Pattern) -> list[OpPattern | ValuePattern]:
    """Each part that binds something, once, from the root up."""
    found: dict[Hashable, OpPattern | ValuePattern] = {}
    seen, queue = {id(pattern)}, [pattern]
    for part in queue:
        if isinstance(part, OpPattern | ValuePattern):
            found.setdefault(part.key, part)
        queue += [inner for inner in parts(part) if id(inner) not in seen]
        seen.update(map(id, parts(part)))
    return list(found.values())


def roots(pattern: Pattern) -> Iterator[OpPattern | ValuePattern]:
    """The parts that a match can end on."""
    if isinstance(pattern, OpPattern | ValuePattern):
        yield pattern
    else:
        for part in parts(pattern):
            yield from roots(part)


def describe(node: NodeView) -> str:
    if node.kind is Kind.OP:
        return f'{node.op} "{node.name}"'
    return f'the {node.kind.value} "{node.name}"'


def show(thing: Any) -> str:
    """Write an attribute or a constant as messages do: `[0,3,1,2]`."""
    if isinstance(thing, str):
        return f'"{thing}"'
    if not isinstance(thing, np.ndarray | list | tuple):
        return str(thing)
    array = thing if isinstance(thing, np.ndarray) else np.array(thing, object)
    if array.size > 12:
        return f"a constant of shape {show(array.shape)}"
    return f"[{','.join(map(show, array))}]" if array.ndim else str(array[()])


def same_setting(node: NodeView, name: str, wanted: Any) -> bool:
    """A list of one item equals that item, since IR spells both alike."""
    sides = node.setting(name), definition_of(node.dialect).catalogue.plain(name, wanted)
    if any(each is None or isinstance(each, np.dtype | str) for each in sides):
        return str(sides[0]) == str(sides[1])
    lists = (each.reshape(-1).tolist() if isinstance(each, np.ndarray) else each for each in sides)
    found, wanted = (_plain(e if isinstance(e, list | tuple) else [e]) for e in lists)
    return bool(found == wanted)


def _input_count(node: NodeView) -> int:
    return max((port + 1 for port, found in enumerate(node.inputs) if found), default=0)


def _plain(thing: Any) -> Any:
    # Files keep float attributes in single precision, and users type them in double.
    if isinstance(thing, list | tuple):
        return tuple(map(_plain, thing))
    return float(np.float32(thing)) if isinstance(thing, float) else thing


def _equal(found: np.ndarray[Any, Any], wanted: ArrayLike) -> bool:
    target = np.asarray(wanted)
    if found.dtype.kind == "f" and target.dtype.kind == "f":
        target = target.astype(found.dtype)
    if target.ndim == 0:
        return found.size == 1 and bool(found.reshape(()) == target)
    return bool(np.array_equal(found, target))


def _test_name(test: Callable[..., object]) -> str:
    name = getattr(test, "__name__", "<lambda>")
    words = name.strip("_").replace("_", " ")
    return "the pattern's test" if name == "<lambda>" else f'the test "{words}"'

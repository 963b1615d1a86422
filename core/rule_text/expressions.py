"""Computes conditions and constants: a small interpreter over numpy, with bounded work."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from passlens.core.errors import one_line
from passlens.core.limits import MAX_RULE_COPIES, MAX_RULE_ELEMENTS, MAX_RULE_OUTPUTS
from passlens.core.rewrite import Match, ValueView, refuse, require
from passlens.core.rewrite.outcome import Stop
from passlens.core.rewrite.pattern import describe, show
from passlens.core.rule_text import functions
from passlens.core.rule_text.plan import Matched, Setting
from passlens.core.rule_text.syntax import (
    COMPARISONS,
    FUNCTIONS,
    OF_TENSORS,
    Binary,
    Call,
    Expression,
    Index,
    Items,
    Literal,
    Name,
    RuleText,
    Unary,
)

_SIGNS: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_GROWING = ("+", "-", "*", "**")
ABOUT = {"rank": functions.rank_of, "shape": functions.shape_of, "type": functions.type_of}
ON_ONE: Mapping[str, Callable[[Any], Any]] = {
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "max": np.max,
    "min": np.min,
    "sqrt": np.sqrt,
}
ON_TWO: Mapping[str, Callable[[Any, Any], Any]] = {"max": np.maximum, "min": np.minimum}


def is_closed(part: Expression) -> bool:
    """Whether it is a value that needs no match, such as `-1` or `sqrt(2)`."""
    if isinstance(part, Call):
        name, count = part.head.name, len(part.inputs)
        is_function = name in FUNCTIONS and name not in OF_TENSORS
        if not is_function or part.attrs or not 1 <= count <= 1 + (name in ON_TWO):
            return False
    elif not isinstance(part, Literal | Items | Unary | Binary | Index):
        return False
    is_search = isinstance(part, Binary) and part.operator == "in"
    return not is_search and all(map(is_closed, part.parts))


def closed_value(source: RuleText, part: Expression) -> Any:
    """As plain Python, so a list is a list."""
    try:
        found = Interpreter({}).value(part)
    except Stop as refusal:
        raise source.mistake(part, str(refusal)) from None
    return found.tolist() if isinstance(found, np.ndarray | np.generic) else found


def port_of(source: RuleText, part: Index) -> int:
    port = part.at.value if isinstance(part.at, Literal) else None
    if type(port) is not int or port >= MAX_RULE_OUTPUTS:
        sentence = f"an output is chosen by a number below {MAX_RULE_OUTPUTS}, as in TopK(x, k)[1]"
        raise source.mistake(part.at, sentence)
    return port


def conjuncts(condition: Expression | None) -> list[Expression]:
    if isinstance(condition, Binary) and condition.operator == "and":
        return [*conjuncts(condition.left), *conjuncts(condition.right)]
    return [] if condition is None else [condition]


def tensor_of(match: Match, found: Matched) -> ValueView | None:
    """None if the operand is a plain number."""
    held = match[found.role]
    if found.port is None:
        return held  # type: ignore[no-any-return]
    require(found.port < len(held.outputs), f"{held.name} has no output {found.port}")
    return ValueView(held, found.port)


class Interpreter:
    """For one match. What cannot be computed is a refusal."""

    def __init__(self, names: Mapping[str, Matched | Setting], match: Match | None = None) -> None:
        self._names, self._match = names, match
        self._largest = self._spent = 0
        self._seen: list[tuple[Expression, Any]] = []

    def require(self, condition: Expression | None) -> None:
        for part in conjuncts(condition):
            self._seen.clear()
            if not self._holds(part):
                refuse(self._why_not(part))

    def value(self, part: Expression) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self._value(part)
        except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError) as error:
            refuse(f"{one_line(part, 80)} cannot be computed: {one_line(error, 120)}")

    def _why_not(self, part: Expression) -> str:
        found = (f"{one_line(e, 60)} is {_shown(v)}" for e, v in self._seen if not is_closed(e))
        values = ", ".join(dict.fromkeys(found))
        return f"{one_line(part, 120)} does not hold{f': {values}' if values else ''}"

    def _holds(self, part: Expression) -> bool:
        found = self.value(part)
        if isinstance(part, Name):
            self._seen.append((part, found))
        return bool(np.all(found))

    def _value(self, part: Expression) -> Any:
        match part:
            case Literal(value):
                return value
            case Name(name):
                return self._named(self._names[name])
            case Items(items):
                values = [self._value(item) for item in items]
                self._spend(sum(map(_broadcast_size, values)), part)
                return np.array(values)
            case Index(of, at):
                return self._item(part, np.asarray(self._value(of)), self._numbers(at))
            case Call(Name(function), inputs):
                return self._call(part, function, inputs)
            case Unary("not", operand):
                return not self._holds(operand)
            case Unary(_, operand):
                self._spend(np.size(found := self._numbers(operand)), part)
                return -found
            case Binary("and", left, right):
                return self._holds(left) and self._holds(right)
            case Binary("or", left, right):
                return self._holds(left) or self._holds(right)
            case Binary(sign, left, right) if sign in COMPARISONS:
                return self._compare(part, sign, left, right)
            case Binary(sign, left, right):
                hint = f"{sign} computes on constants; name an op for other tensors"
                sides = (self._constant(each, hint) for each in (left, right))
                return self._arithmetic(part, sign, *sides)
        raise AssertionError(part)

    def _named(self, found: Matched | Setting) -> Any:
        assert self._match is not None
        if isinstance(found, Setting):
            value = functions.attribute_of(self._match[found.role], found.name)
        elif tensor := tensor_of(self._match, found):
            value = functions.value_of(tensor)
        else:
            assert found.otherwise is not None
            return self._named(found.otherwise)
        self._largest = max(self._largest, np.size(value))
        return value

    def _call(self, part: Expression, function: str, inputs: tuple[Expression, ...]) -> Any:
        if function == "value":
            return self._value(inputs[0])
        if function in OF_TENSORS:
            return self._about(function, inputs[0])
        if function == "len":
            return len(self._value(inputs[0]))
        hint = f"{function} computes on constants, unlike the op of that name"
        values = [self._constant(each, hint) for each in inputs]
        self._spend(_broadcast_size(*values), part)
        return ON_ONE[function](*values) if len(values) == 1 else ON_TWO[function](*values)

    def _about(self, function: str, name: Expression) -> Any:
        found = self._names[str(name)]
        assert self._match is not None and isinstance(found, Matched)  # noqa: PT018
        if (tensor := tensor_of(self._match, found)) is None:
            return True  # a number is constant, and is asked nothing else
        if function == "const":
            self._seen.append((name, tensor))
            return tensor.fact.data is not None
        return len(tensor.readers) if function == "readers" else ABOUT[function](tensor)

    def _constant(self, part: Expression, hint: str) -> Any:
        found = self._names[part.name] if isinstance(part, Name) else None
        if self._match and isinstance(found, Matched) and (tensor := tensor_of(self._match, found)):
            require(tensor.fact.data is not None, f"{tensor.name} is not a constant, and {hint}")
        return self._numbers(part)

    def _numbers(self, part: Expression) -> Any:
        found = self._value(part)
        is_word = found is None or isinstance(found, np.dtype)
        if is_word or np.asarray(found).dtype.kind in "SU":
            refuse(f"{one_line(part, 60)} is not a number")
        return functions.numbers(found)

    def _item(self, part: Expression, of: Any, at: Any) -> Any:
        self._spend(_size(np.shape(at) + of.shape[1:]), part)
        return functions.item(of, at)

    def _compare(self, part: Expression, sign: str, left: Expression, right: Expression) -> bool:
        ours = self._numbers(left) if sign in _SIGNS else self._value(left)
        self._seen.append((left, ours))
        if sign == "in":
            self._spend(np.size(ours), part, times=len(right.parts))
            return any(functions.equal(ours, self._value(each)) for each in right.parts)
        theirs = self._numbers(right) if sign in _SIGNS else self._value(right)
        self._seen.append((right, theirs))
        if sign in _SIGNS:
            self._spend(_broadcast_size(ours, theirs), part)
            return bool(np.all(_SIGNS[sign](ours, theirs)))
        self._spend(max(np.size(ours), np.size(theirs)), part)
        return (functions.equal if sign == "==" else functions.unequal)(ours, theirs)

    def _arithmetic(self, part: Expression, sign: str, left: Any, right: Any) -> Any:
        self._spend(_broadcast_size(left, right), part)
        if sign in _GROWING and (dtype := np.result_type(left, right)).kind in "iu":
            # Python's integers would grow without end, and numpy's would wrap round.
            rough = _SIGNS[sign](np.asarray(left, float), np.asarray(right, float))
            bounds = np.iinfo(dtype)
            fits = np.all((rough >= bounds.min) & (rough <= bounds.max))
            require(fits, f"{one_line(part, 80)} does not fit in {dtype}")
        found = _SIGNS[sign](left, right)
        require(not isinstance(found, complex), f"{one_line(part, 80)} is not a real number")
        return found

    def _spend(self, elements: int, part: Expression, times: int = 1) -> None:
        """Called before the work is done."""
        if elements > max(MAX_RULE_ELEMENTS, self._largest):
            refuse(
                f"{one_line(part, 80)} would have {elements:,} elements; a rule may compute "
                f"{MAX_RULE_ELEMENTS:,}, or as many as a constant that it reads"
            )
        self._spent += elements * times
        if self._spent > 4 * MAX_RULE_ELEMENTS + MAX_RULE_COPIES * self._largest:
            refuse(f"one match may compute at most {MAX_RULE_COPIES} times its largest constant")


def _broadcast_size(*values: Any) -> int:
    return _size(np.broadcast_shapes(*map(np.shape, values)))


def _size(shape: tuple[int, ...]) -> int:
    """An empty list counts as an element, since a billion of them take memory too."""
    return math.prod(max(size, 1) for size in shape)


def _shown(value: Any) -> str:
    if isinstance(value, ValueView):
        is_constant = value.fact.data is not None
        return "a constant" if is_constant else f"from {describe(value.producer)}"
    return show(value)

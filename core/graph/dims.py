"""Sizes that are known only by name, and arithmetic on them.

Two sizes compare equal only if they are equal for every input, so `==` is a proof.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

_Factors: TypeAlias = tuple[str, ...]

# A control character cannot clash with the names that models give their dimensions.
_ANONYMOUS = "\x01"
_SIGNED = "\x02"
_MAX_TERMS = 8
_MAX_TEXT = 120
_ORDINARY = 2**10


@dataclass(frozen=True, slots=True)
class Symbolic:
    """A polynomial over named sizes, in a canonical form."""

    terms: tuple[tuple[_Factors, int], ...]

    def __add__(self, other: Dim) -> Dim:
        if UNKNOWN in (self, other):
            return UNKNOWN
        total = Counter(dict(self.terms))
        total.update(dict(_terms(other)))
        return _from_terms(total)

    def __mul__(self, other: Dim) -> Dim:
        if UNKNOWN in (self, other):
            return UNKNOWN
        total: Counter[_Factors] = Counter()
        for left, a in self.terms:
            for right, b in _terms(other):
                total[tuple(sorted(left + right))] += a * b
        return _from_terms(total)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __repr__(self) -> str:
        text = spelled(self)
        if self == UNKNOWN or _ANONYMOUS in text:
            return "?"
        if "(" not in text and "{" not in text:
            return text
        from passlens.core.graph.size_text import shortened

        return shortened(text)


Dim: TypeAlias = int | Symbolic

UNKNOWN = Symbolic(())
"""What an inference function gives for a size that it cannot work out.

The cache of facts replaces each one by an anonymous symbol, so it never occurs in an input.
"""


class Shape(tuple[Dim, ...]):
    """A tuple of sizes that prints as `[batch,3,?,?]`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"[{','.join(map(str, self))}]"

    @property
    def static(self) -> tuple[int, ...] | None:
        """The sizes, if all are numbers."""
        sizes = tuple(size for size in self if isinstance(size, int))
        return sizes if len(sizes) == len(self) else None


def symbol(name: str) -> Symbolic:
    """The size that a model calls `name`."""
    return Symbolic((((name,), 1),))


def anonymous(key: str, *, signed: bool = False) -> Symbolic:
    """A size, or if `signed` any integer, that equals only itself and prints as `?`."""
    return symbol(f"{_ANONYMOUS}{_SIGNED * signed}{key}")


def name_of(dim: Dim) -> str | None:
    """How a file should name a size, or None if it has no name to give."""
    return None if str(dim) == "?" else spelled(dim)


def derived(function: str, *arguments: Dim) -> Dim:
    """A size that depends on the arguments alone, so equal calls give equal sizes."""
    if UNKNOWN in arguments:
        return UNKNOWN
    return _atom(f"{function}({','.join(map(spelled, arguments))})")


def is_derived(dim: Dim, function: str, first: Dim) -> bool:
    """Whether it is what `derived` gives for this function and first argument."""
    match _terms(dim):
        case [[[name], 1]]:
            return bool(name.startswith(f"{function}({spelled(first)},"))
    return False


def product(sizes: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for size in sizes:
        total = total * size
    return total


def evaluate(dim: Dim, size_named: Callable[[str], int]) -> int:
    """The size, given that of each symbol in it."""
    return sum(weight * math.prod(map(size_named, factors)) for factors, weight in _terms(dim))


def magnitude(dim: Dim) -> float:
    """How far from 0 the number can be, if the sizes in it are ordinary.

    Of the sizes in a product, one may be as large as 2**20, and the others 2**10.
    """
    return sum(
        abs(weight) * math.prod(map(_magnitude, factors)) * (_ORDINARY if factors else 1)
        for factors, weight in _terms(dim)
    )


def _magnitude(name: str) -> float:
    if _SIGNED in name:
        return math.inf
    if "//" not in name:
        return _ORDINARY
    # A quotient is one symbol, whose name spells the numbers that went into it.
    numbers = re.findall(r"(?<![\w./\x01])(\d+)(\*?)", name)
    scale = math.prod(int(number) for number, times in numbers if times)
    return (
        _ORDINARY * scale + sum(int(number) for number, times in numbers if not times) / _ORDINARY
    )


def is_size(dim: Dim) -> bool:
    """Whether the number is proved not to be negative."""
    return dim != UNKNOWN and all(
        weight >= 0 and not any(_SIGNED in factor for factor in factors)
        for factors, weight in _terms(dim)
    )


def is_size_given(dim: Dim, size: Dim) -> bool:
    """Like `is_size`, knowing that `size` is not negative: 2*n-1 is a size only if n-1 is."""
    if is_size(dim):
        return True
    if not isinstance(size, Symbolic) or size == UNKNOWN:
        return False
    if is_size(dim - size):
        return True
    offset = dict(size.terms).get((), 0)
    common = math.gcd(*(weight for factors, weight in size.terms if factors))
    tightest = exact_div(size - offset, common)
    return tightest is not None and is_size(dim - tightest - offset // common)


def is_positive(dim: Dim) -> bool:
    """Whether the number is proved to be 1 or more."""
    return is_size(dim - 1)


def vanishes_with(dim: Dim, cause: Dim) -> bool:
    """Whether `dim` is proved to be 0 whenever `cause` is."""
    if exact_div(dim, cause) is not None:
        return True
    if not isinstance(cause, Symbolic) or len(cause.terms) != 1:
        return False
    return all(exact_div(dim, symbol(name)) is not None for name in cause.terms[0][0])


def are_related(a: Dim, b: Dim) -> bool:
    """Whether the two may be computed from a common symbol."""
    left, right = ({name for factors, _ in _terms(dim) for name in factors} for dim in (a, b))
    return any(one in other or other in one for one in left for other in right)


def exact_div(dividend: Dim, divisor: Dim) -> Dim | None:
    """The quotient, if it is a polynomial."""
    if UNKNOWN in (dividend, divisor) or divisor == 0:
        return None
    if dividend == divisor:
        return 1
    if len(_terms(divisor)) != 1:
        return _long_division(dividend, divisor)
    ((common, scale),) = _terms(divisor)
    quotient: dict[_Factors, int] = {}
    for factors, weight in _terms(dividend):
        if weight % scale or Counter(common) - Counter(factors):
            return None
        quotient[tuple(sorted((Counter(factors) - Counter(common)).elements()))] = weight // scale
    return _from_terms(quotient)


def _long_division(dividend: Dim, divisor: Dim) -> Dim | None:
    def leading(dim: Dim) -> Dim:
        return _from_terms(dict([max(_terms(dim), key=lambda term: (len(term[0]), term[0]))]))

    quotient: Dim = 0
    for _ in range(_MAX_TERMS):
        if dividend in (0, UNKNOWN):
            break
        if (part := exact_div(leading(dividend), leading(divisor))) is None:
            return None
        quotient, dividend = quotient + part, dividend - part * divisor
    return quotient if dividend == 0 else None


def floor_div(dividend: Dim, divisor: Dim) -> Dim:
    """Divide, rounding down. The caller must know that the result is not negative."""
    if UNKNOWN in (dividend, divisor) or divisor == 0:
        return UNKNOWN
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend // divisor
    if (quotient := exact_div(dividend, divisor)) is not None:
        return quotient
    if isinstance(divisor, int):
        offset = dict(_terms(dividend)).get((), 0)
        if (quotient := exact_div(dividend - offset, divisor)) is not None:
            return quotient + offset // divisor
        common = math.gcd(divisor, *(weight for _, weight in _terms(dividend)))
        dividend, divisor = floor_div(dividend, common), divisor // common
    return _atom(f"({_operand(dividend)}//{_operand(divisor)})")


def broadcast(*shapes: tuple[Dim, ...]) -> Shape:
    """Apply numpy's broadcasting. Raises ValueError for sizes that cannot agree."""
    rank = max(map(len, shapes), default=0)
    result: list[Dim] = []
    for axis in range(-rank, 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        numbers = [size for size in sizes if isinstance(size, int)]
        if len(numbers) > 1:
            listed = " and ".join(str(Shape(shape)) for shape in shapes[:4])
            raise ValueError(f"shapes {listed} do not broadcast")
        if numbers or len(sizes) <= 1:
            result.append(next(iter(numbers or sizes), 1))
        else:
            # Either symbol may turn out to be 1, so the result is neither of them.
            result.append(_widest(sizes))
    return Shape(result)


def _widest(sizes: set[Dim]) -> Dim:
    if UNKNOWN in sizes:
        return UNKNOWN
    names: set[str] = set()
    for text in map(spelled, sizes):
        nested = text.startswith("max{") and text.endswith("}") and text.count("{") == 1
        names.update(text[4:-1].split("|") if nested else [text])
    # A table cut to a length broadcasts with that length only where the two are equal.
    cut = (re.fullmatch(r"min\((.+),(\d+)\)", name) for name in list(names))
    names -= {found[0] for found in cut if found and found[1] in names and int(found[2]) > 1}
    if len(names) == 1:
        return next((size for size in sizes if spelled(size) in names), UNKNOWN)
    return _atom(f"max{{{'|'.join(sorted(names))}}}")


def _atom(text: str) -> Dim:
    return symbol(text) if len(text) <= _MAX_TEXT else UNKNOWN


def _terms(dim: Dim) -> tuple[tuple[_Factors, int], ...]:
    return dim.terms if isinstance(dim, Symbolic) else (((), dim),)


def _from_terms(weights: Mapping[_Factors, int]) -> Dim:
    terms = sorted((item for item in weights.items() if item[1]), reverse=True)
    if not any(factors for factors, _ in terms):
        return sum(weight for _, weight in terms)
    if len(terms) > _MAX_TERMS or any(len(factors) > _MAX_TERMS for factors, _ in terms):
        return UNKNOWN
    return Symbolic(tuple(terms))


def spelled(dim: Dim) -> str:
    """The whole formula, which `str` may shorten."""
    parts = []
    for factors, weight in _terms(dim):
        number = [] if factors and abs(weight) == 1 else [str(abs(weight))]
        parts.append(("-" if weight < 0 else "+") + "*".join([*number, *factors]))
    return "".join(parts).removeprefix("+")


def _operand(dim: Dim) -> str:
    text = spelled(dim)
    return f"({text})" if any(sign in text[1:] for sign in "+-*") else text

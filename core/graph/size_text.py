"""Short forms of long sizes. They are for reading: only `Symbolic`'s own equality is a proof."""

from __future__ import annotations

import re
import zlib
from dataclasses import replace
from functools import lru_cache

from passlens.core.graph import dims
from passlens.core.graph.dims import Dim, Shape
from passlens.core.graph.fact import Fact

ABOUT = "≈"
_LONGEST = 40
_LONGEST_READ = 2000
_TOKENS = re.compile(r"//|[-+*(){}|,]|[^-+*(){}|,/]+|/")


@lru_cache(maxsize=1024)
def shortened(formula: str) -> str:
    """What the size comes to if no size is 0, or failing that an alias."""
    usual = formula
    if "nonzero(" in formula and len(formula) <= _LONGEST_READ:
        try:
            usual = ABOUT + dims.spelled(_Reader(formula).whole())
        except (ValueError, IndexError, RecursionError):  # a model's own name may hold anything
            usual = formula
    if len(usual) <= _LONGEST or ("(" not in usual and "{" not in usual):
        return usual
    return f"size#{zlib.crc32(formula.encode(errors='replace')) % 16**4:04x}"


def is_shortened(size: Dim) -> bool:
    return not isinstance(size, int) and str(size) not in ("?", dims.spelled(size))


def as_stated(fact: Fact, stated: Fact | None) -> Fact:
    """For display: the sizes that are too long to show go by what the file calls them."""
    if not (fact.shape and stated and stated.shape and stated.rank == fact.rank):
        return fact
    sizes = (
        dims.symbol(f"{ABOUT}{name}")
        if is_shortened(size) and str(name) != "?" and not is_shortened(name)
        else size
        for size, name in zip(fact.shape, stated.shape, strict=True)
    )
    return replace(fact, shape=Shape(sizes))


class _Reader:
    """Reads a size as `dims` spells it, taking `nonzero(a,b)` for `a`."""

    def __init__(self, formula: str) -> None:
        self._tokens = ["", *reversed(_TOKENS.findall(formula))]

    def whole(self) -> Dim:
        (size,) = self._listed("", "")
        if size == dims.UNKNOWN:
            raise ValueError("too long")
        return size

    def _takes(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found

    def _listed(self, separator: str, end: str) -> list[Dim]:
        sizes = [self._sum()]
        while not self._takes(end):
            if not self._takes(separator):
                raise ValueError("not a formula")
            sizes.append(self._sum())
        return sizes

    def _sum(self) -> Dim:
        total = 0 if self._tokens[-1] == "-" else self._product()
        while self._tokens[-1] in ("+", "-"):
            total += (1 if self._tokens.pop() == "+" else -1) * self._product()
        return total

    def _product(self) -> Dim:
        size = self._factor()
        while self._takes("*"):
            size *= self._factor()
        return size

    def _factor(self) -> Dim:
        if self._takes("("):
            first, *divisor = self._listed("//", ")")
            return dims.floor_div(first, divisor[0]) if divisor else first
        word = self._tokens.pop()
        if self._takes("{"):
            return dims.broadcast(*((size,) for size in self._listed("|", "}")))[0]
        if self._takes("("):
            arguments = self._listed(",", ")")
            return arguments[0] if word == "nonzero" else dims.derived(word, *arguments)
        return int(word) if word.isdecimal() else dims.symbol(word)

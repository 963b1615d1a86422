"""Symbolic sizes, which a file spells as sympy's `srepr` does. They are parsed, never evaluated."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import reduce

from passlens.core.graph import UNKNOWN, Dim, Symbolic
from passlens.core.graph.dims import derived, floor_div, product

MAX_LENGTH = 10_000
MAX_DEPTH = 40
_MAX_POWER = 8
_LARGEST = 2**63 - 1

SYMBOL = re.compile(r"Symbol\('(\w{1,40})'(?:, \w+=\w+)*\)", re.ASCII)

_OPERATORS = {ast.Add: "Add", ast.Mult: "Mul", ast.FloorDiv: "FloorDiv", ast.Pow: "Pow"}


def parse(text: str, named: Callable[[str], Dim], atoms: dict[Dim, str] | None = None) -> Dim:
    """UNKNOWN if it is no integer that we can follow. `atoms` gains the text of each part."""

    def size(node: ast.expr, depth: int) -> Dim:
        found = _size(node, named, lambda part: size(part, depth - 1)) if depth else UNKNOWN
        weights = [found] if isinstance(found, int) else [weight for _, weight in found.terms]
        if any(abs(weight) > _LARGEST for weight in weights):
            return UNKNOWN
        if atoms is not None and isinstance(found, Symbolic) and found != UNKNOWN:
            atoms.setdefault(found, text[node.col_offset : node.end_col_offset])
        return found

    if len(text) > MAX_LENGTH or not (text.isascii() and text.isprintable()) or "\\" in text:
        return UNKNOWN
    try:
        return size(ast.parse(text, mode="eval").body, MAX_DEPTH)
    except (SyntaxError, RecursionError, MemoryError):
        return UNKNOWN


def _size(node: ast.expr, named: Callable[[str], Dim], size: Callable[[ast.expr], Dim]) -> Dim:
    match node:
        case ast.Constant(int(number)):
            return int(number)
        case ast.Name(name) if re.fullmatch(r"[su]\d+", name):  # as torch 2.5 prints it
            return named(name)
        case ast.UnaryOp(ast.USub(), operand):
            return -size(operand)
        case ast.BinOp(left, ast.Sub(), right):
            return size(left) - size(right)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _apply(_OPERATORS[type(operator)], [size(left), size(right)])
        case ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
            return named(name) if name.isidentifier() else UNKNOWN
        case ast.Call(ast.Name(function), [_, *_] as arguments, []):
            return _apply(function, [size(argument) for argument in arguments])
    return UNKNOWN


def _apply(function: str, sizes: list[Dim]) -> Dim:
    numbers = [size for size in sizes if isinstance(size, int)]
    match function, sizes:
        case "Integer" | "Identity", [only]:
            return only
        case "Add", _:
            return reduce(lambda total, size: total + size, sizes)
        case "Mul", _:
            return product(sizes)
        case "Pow" | "PowByNatural", [base, int(power)] if 0 <= power <= _MAX_POWER:
            return product([base] * power)
        case "FloorDiv" | "CleanDiv", [dividend, divisor]:
            return floor_div(dividend, divisor)
        case "Mod" | "PythonMod", [dividend, divisor]:
            if len(numbers) == len(sizes):
                return numbers[0] % numbers[1] if divisor else UNKNOWN
            return derived("mod", dividend, divisor)
        case "Max" | "Min", _:
            if len(numbers) == len(sizes):
                return max(numbers) if function == "Max" else min(numbers)
            return derived(function.lower(), *sizes)
    return UNKNOWN


def solve(size: Dim, number: int) -> tuple[str, int] | None:
    """The symbol, and its value, that makes a size such as `2*s0+1` equal to the number."""
    weights = {} if isinstance(size, int) else dict(size.terms)
    offset = weights.pop((), 0)
    match list(weights.items()):
        case [((name,), weight)] if name.isidentifier() and (number - offset) % weight == 0:
            return name, (number - offset) // weight
    return None

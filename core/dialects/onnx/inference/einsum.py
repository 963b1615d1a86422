"""Einsum. onnx's inference misses that a named axis of 1 broadcasts, and hangs on some mistakes."""

from __future__ import annotations

import re
from collections import defaultdict

from passlens.core.graph import Dim, Fact
from passlens.core.graph.dims import broadcast
from passlens.core.inference.call import Call, InferenceError
from passlens.core.wording import counted

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
_REST = "..."


def equation_error(call: Call) -> str:
    if call.node.full_op != "Einsum":
        return ""
    equation = call.node.attrs.get("equation")
    if not isinstance(equation, str):
        return "Einsum needs an equation"
    terms, result = _parse(equation)
    wrong = f'the equation "{equation}"'
    for term in (*terms, result):
        if not _TERM.fullmatch(term):
            return f'{wrong} is malformed: "{term}" is not letters with at most one "..."'
    if len(terms) != len(call.inputs):
        return f"{wrong} is for {counted(len(terms), 'input')}, not {len(call.inputs)}"
    for letter in result.replace(_REST, ""):
        if result.count(letter) > 1:
            return f"{wrong} repeats {letter} in its result"
        if not any(letter in term for term in terms):
            return f"{wrong} has {letter} in its result but in no input"
    return ""


def einsum(call: Call) -> Fact:
    """The equation must be well formed."""
    terms, result = _parse(call.node.attrs["equation"])
    dtype = call.input(0).dtype
    found: defaultdict[str, list[tuple[Dim, ...]]] = defaultdict(list)
    for port, term in enumerate(terms):
        if (shape := call.input(port).shape) is None:
            return Fact(dtype)
        spare = len(shape) - len(term.replace(_REST, ""))
        if spare < 0 or (spare and _REST not in term):
            raise InferenceError(f'"{term}" does not fit input {port}, which is {shape}')
        at = 0
        for label in _labels(term):
            width = spare if label == _REST else 1
            found[label].append(shape[at : at + width])
            at += width
    sizes = {}
    for label, parts in found.items():
        try:
            sizes[label] = broadcast(*parts)
        except ValueError as error:
            raise InferenceError(f'at "{label}", {error}') from error
    return Fact.of(dtype, (size for label in _labels(result) for size in sizes.get(label, ())))


def _parse(equation: str) -> tuple[list[str], str]:
    left, arrow, result = equation.replace(" ", "").partition("->")
    if not arrow:
        once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
        result = _REST + "".join(once)
    return left.split(","), result


def _labels(term: str) -> list[str]:
    return re.findall(r"\.\.\.|\w", term)

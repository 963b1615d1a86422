"""Writes a rule's text as the source of a Python file that does the same, with public names."""

from __future__ import annotations

import builtins
import inspect
import keyword
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from passlens.core.editing.literals import quoted
from passlens.core.rewrite.pattern import Choice, OpPattern, Pattern, PortPattern
from passlens.core.rule_text import functions
from passlens.core.rule_text.expressions import ON_TWO, closed_value, conjuncts, is_closed
from passlens.core.rule_text.plan import Further, Made, Matched, Operand, Plan, Setting
from passlens.core.rule_text.rule import TextRule
from passlens.core.rule_text.syntax import (
    ATOM,
    COMPARISONS,
    PRECEDENCE,
    Binary,
    Call,
    Expression,
    Index,
    Items,
    Literal,
    Name,
    Unary,
)

_WIDTH = 88
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PUBLIC = [
    "Edit",
    "Match",
    "NodeView",
    "ValueView",
    "const",
    "either",
    "known",
    "no_match",
    "op",
    "require",
    "rule",
    "value",
]
_HELPERS = {
    name: function
    for name, function in vars(functions).items()
    if inspect.isfunction(function) and function.__module__ == functions.__name__
}
_STRING = re.compile(r"""(?s)\"\"\".*?\"\"\"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def python_source(rule: TextRule) -> str:
    writer = _Writer(rule.plan)
    root = writer.pattern(rule.plan.pattern)
    function = rule.name.lower().replace("-", "_")
    taken = (*_PUBLIC, *_HELPERS, *vars(builtins), *keyword.kwlist, "np")
    function = f"rule_{function}" if function in taken or function[0].isdigit() else function
    named = [] if function.replace("_", "-") == rule.name else [f"name={quoted(rule.name)}"]
    code = "\n".join(
        [
            *writer.patterns,
            "\n",
            _statement("@rule", [root, *named]),
            f"def {function}(m: Match, edit: Edit) -> None:",
            textwrap.indent("\n".join([_docstring(rule.doc), *writer.body()]), "    "),
        ]
    )
    used: list[str] = []
    while more := [name for name in _HELPERS if name in _names_in(code) and name not in used]:
        used += more
        code = "\n\n\n".join([code, *(inspect.getsource(_HELPERS[n]).strip() for n in more)])
    names = _names_in(code)
    imports = ["from typing import Any"] * ("Any" in names) + ["import numpy as np"] * (
        "np" in names
    )
    public = [name for name in _PUBLIC if name in names]
    ours = f"from passlens import {', '.join(public)}"
    ours = ours if len(ours) <= _WIDTH else _statement("from passlens import ", public, 0)
    header = '"""Load this rule with `passlens MODEL --rules FILE`."""'
    return "\n\n".join([header, *imports, ours, code]) + "\n"


def _names_in(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[A-Za-z_]\w*(?![\w=])", _STRING.sub("", code)))


def _docstring(text: str) -> str:
    lines = textwrap.wrap(text, _WIDTH - 10, break_long_words=False)
    escaped = "\n".join(lines).replace("\\", "\\\\").replace('""', '"\\"')
    is_long = len(lines) > 1 or escaped.endswith('"')
    return f'""" {escaped}\n"""'.replace(" ", "", text[0] != '"') if is_long else f'"""{escaped}"""'


def _statement(start: str, arguments: Sequence[str], width: int = _WIDTH - 4) -> str:
    line = f"{start}({', '.join(arguments)})"
    if len(line) <= width:
        return line
    return "\n".join([f"{start}(", *(f"    {each}," for each in arguments), ")"])


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, np.dtype):
        return f'np.dtype("{value}")'
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return quoted(value) if isinstance(value, str) else repr(value)


class _Writer:
    def __init__(self, plan: Plan) -> None:
        self.patterns: list[str] = []
        self._plan = plan
        self._variables: dict[int, str] = {}
        self._made: list[str] = []

    def pattern(self, part: Pattern | None) -> str:
        """How to refer to it. An op gets a statement of its own."""
        if part is None:
            return "None"
        if isinstance(part, PortPattern):
            return f"{self.pattern(part.node)}.output({part.port})"
        if isinstance(part, Choice):
            return f"either({', '.join(map(self.pattern, part.options))})"
        if isinstance(part, OpPattern):
            return self._variables.get(id(part)) or self._op(part)
        if part.constant:
            return f"const({_literal(part.equal_to)})"
        return f"value({quoted(part.role) if part.role else ''})"

    def _op(self, part: OpPattern) -> str:
        arguments = [quoted(part.ops[0]), *map(self.pattern, part.inputs)]
        arguments += [f"role={quoted(part.role)}", *["either_order=True"] * part.either_order]
        if part.input_count is not None:
            arguments.append(f"input_count={part.input_count}")
        if part.settings:
            pairs = (f"{quoted(name)}: {_literal(each)}" for name, each in part.settings.items())
            arguments.append(f"settings={{{', '.join(pairs)}}}")
        stem = part.role.upper() if len(part.role) > 1 else f"OP_{part.role.upper()}"
        name = self._variables[id(part)] = _unused(stem, [*self._variables.values()])
        self.patterns.append(_statement(f"{name} = op", arguments, _WIDTH))
        return name

    def body(self) -> Iterator[str]:
        plan = self._plan
        yield from self._tests()
        for part in conjuncts(plan.source.condition):
            yield _statement("require", [self._truth(part), quoted(f"{part} does not hold")])
        for new in plan.new_ops:
            arguments = [quoted(new.op), *map(self._operand, new.operands)]
            arguments += [f"like=m.{new.like}"] * bool(new.like)
            arguments += [f"outputs={new.outputs}"] * bool(new.outputs)
            for each in new.call.attrs:
                is_name = each.name.isidentifier() and not keyword.iskeyword(each.name)
                value = self._operand(each.value)
                spread = f"**{{{quoted(each.name)}: {value}}}"
                arguments.append(f"{each.name}={value}" if is_name else spread)
            word = re.sub(r"\W", "_", new.op.rpartition(".")[2].lower(), flags=re.ASCII)
            self._made.append(_unused(f"new_{word}", self._made))
            yield _statement(f"{self._made[-1]} = edit.call", arguments)
        assert plan.result is not None
        old = self._tensor(plan.root) if plan.is_one_output else "m.root"
        yield _statement("edit.swap", [old, self._operand(plan.result)])

    def _tests(self) -> Iterator[str]:
        plan, tests = self._plan, []
        for old in plan.old_ops:
            for port in old.left_out:
                test = f"m.{old.role}.optional_input({port}) is not None"
                tests.append((test, f"{old.role} has an input on port {port}"))
        for first, second in plan.twins:
            sides = (f"m.{each.role}.setting({quoted(each.name)})" for each in (first, second))
            reason = f"{first.name} of {first.role} is not {second.name} of {second.role}"
            tests.append((f"not np.array_equal({', '.join(sides)})", reason))
        if plan.is_one_output:
            port = plan.root.port or 0
            tests.append((f"len(m.root.outputs) <= {port}", f"there is no output {port}"))
        for test, reason in tests:
            yield f"if {test}:\n    no_match({quoted(reason)})"

    def _operand(self, operand: Operand) -> str:
        match operand:
            case Matched(_, _, Setting(role, name)):
                return f"{self._tensor(operand)} or m.{role}.setting({quoted(name)})"
            case Matched():
                return self._tensor(operand)
            case Further(role, first):
                return f"*m.{role}.inputs[{first}:]"
            case Made(index, port):
                return f"{self._made[index]}{f'.outputs[{port}]' if port else ''}"
            case Items() if is_closed(operand):
                return _literal(closed_value(self._plan.source, operand))
        return self._value(operand)

    def _tensor(self, found: Matched) -> str:
        if found.port is None:
            return f"m.{found.role}"
        return f"m.{found.role}.{f'outputs[{found.port}]' if found.port else 'output'}"

    def _truth(self, part: Expression, least: int = 0) -> str:
        is_test = part.precedence <= PRECEDENCE["=="] or str(part).startswith("const(")
        return self._value(part, least) if is_test else f"np.all({self._value(part)})"

    def _value(self, part: Expression, least: int = 0) -> str:
        code, precedence = self._spelled(part)
        return f"({code})" if precedence < least else code

    def _number(self, part: Expression, least: int = 0) -> str:
        """A shape may hold symbols, with which there is no arithmetic."""
        calls = (each.head.name for each in part.walk() if isinstance(each, Call))
        if isinstance(part, Call | Index | Items) and "shape" in calls and not _is_count(part):
            return f"numbers({self._value(part)})"
        return self._value(part, least)

    def _spelled(self, part: Expression) -> tuple[str, int]:
        own = part.precedence
        match part:
            case Literal(value):
                return _literal(value), ATOM
            case Name(name):
                return self._named(self._plan.names[name]), ATOM
            case Items(items):
                return f"np.array([{', '.join(map(self._value, items))}])", ATOM
            case Index(of, at):
                return f"item({self._value(of)}, {self._number(at)})", ATOM
            case Call():
                return self._call(part)
            case Unary("not", operand):
                return f"not {self._truth(operand, own)}", own
            case Unary(_, operand):
                return f"-{self._number(operand, own)}", own
            case Binary("and" | "or" as sign, left, right):
                return f"{self._truth(left, own)} {sign} {self._truth(right, own + 1)}", own
            case Binary(sign, left, right) if sign in COMPARISONS:
                return self._comparison(sign, left, right)
            case Binary(sign):
                ours, theirs = map(self._number, part.parts, part.needs)
                return f"{ours} {sign} {theirs}", own
        raise AssertionError(part)

    def _named(self, found: Matched | Setting) -> str:
        if isinstance(found, Setting):
            return f"attribute_of(m.{found.role}, {quoted(found.name)})"
        tensor = self._tensor(found)
        if found.otherwise:
            return f"(value_of({tensor}) if {tensor} else {self._named(found.otherwise)})"
        return f"value_of({tensor})"

    def _call(self, call: Call) -> tuple[str, int]:
        name, first = call.head.name, call.inputs[0]
        found = self._plan.names.get(str(first))
        if name == "value":
            return self._spelled(first)
        if name == "len":
            return f"len({self._value(first)})", ATOM
        if name in ("const", "readers", "rank", "shape", "type") and isinstance(found, Matched):
            tensor = self._tensor(found)
            if name != "const":
                return (
                    f"len({tensor}.readers)" if name == "readers" else f"{name}_of({tensor})",
                    ATOM,
                )
            if found.otherwise:
                return f"{tensor} is None or {tensor}.const is not None", PRECEDENCE["or"]
            return f"{tensor}.const is not None", PRECEDENCE["=="]
        name = ON_TWO[name].__name__ if len(call.inputs) == 2 else name
        return f"np.{name}({', '.join(map(self._number, call.inputs))})", ATOM

    def _comparison(self, sign: str, left: Expression, right: Expression) -> tuple[str, int]:
        own = PRECEDENCE[sign]
        if sign == "in":
            options = ", ".join(map(self._value, right.parts))
            return f"any(equal({self._value(left)}, each) for each in [{options}])", ATOM
        if is_closed(left) and not is_closed(right):
            left, sign, right = right, _MIRRORED.get(sign, sign), left
        are_single = all(map(_is_count, (left, right)))
        if are_single or sign not in ("==", "!="):
            code = f"{self._number(left, own + 1)} {sign} {self._number(right, own + 1)}"
            return (code, own) if are_single else (f"np.all({code})", ATOM)
        function = "equal" if sign == "==" else "unequal"
        return f"{function}({self._value(left)}, {self._value(right)})", ATOM


def _is_count(part: Expression) -> bool:
    """Whether it is surely one plain number."""
    if isinstance(part, Call):
        return part.head.name in ("len", "rank", "readers")
    return isinstance(part, Literal) and type(part.value) in (int, float)


def _unused(stem: str, taken: Sequence[str]) -> str:
    names = (stem if count == 1 else f"{stem}_{count}" for count in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)

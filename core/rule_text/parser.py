"""Reads a rule's text into a tree. It knows nothing of any model."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from passlens.core.errors import RuleTextError, one_line
from passlens.core.limits import MAX_RULE_LENGTH, MAX_RULE_NESTING
from passlens.core.rule_text.syntax import (
    COMPARISONS,
    KEYWORDS,
    NEGATION,
    OP_NAME,
    PRECEDENCE,
    WORDS,
    Attribute,
    Binary,
    Call,
    Expression,
    Index,
    Items,
    Literal,
    Name,
    Named,
    Rest,
    RuleText,
    Unary,
)

# What editors, slides and other languages turn our signs into.
_SAME_AS = {
    **dict.fromkeys(("->", "-->", "==>", "→", "⟶", "⇒", "⟹", "↦"), "=>"),
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{MULTIPLICATION SIGN}": "*",
    "…": "...",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
    "&&": "and",
    "||": "or",
}
_SIGNS = sorted(
    {*_SAME_AS, *["=>", "...", "**", "//", "==", "!=", "<=", ">="], *"()[],=<>+-*/%"}, key=len
)[::-1]
_CURLY = "\u201c\u201d\u2018\u2019"
_GAP = r"(?:[\s\u200b\ufeff]|#[^\n]*)*+"
_TOKEN = re.compile(
    rf"""{_GAP}(?:
        (?P<NUMBER>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<WORD>(?a:{OP_NAME.pattern}))
      | (?P<TEXT>"(?:[^"\\\n]|\\.)*+"|'[^'\n]*'|[{_CURLY}][^{_CURLY}\n]*[{_CURLY}])
      | (?P<SIGN>{"|".join(map(re.escape, _SIGNS))})
      | (?P<END>\Z)
      | (?P<STRAY>.))""".replace("#", r"\#"),
    re.VERBOSE,
)
_PASS_NAME = re.compile(rf"{_GAP}([A-Za-z][A-Za-z0-9_-]{{0,59}})[ \t]*:(?!:)")
_STRAY_ADVICE = {
    ":": 'a rule\'s name stands first, as in "my-rule: Relu(x) => x", and a domain ends in a dot',
    "^": "a power is written x ** 2",
    "&": 'conditions are joined by "and"',
    "|": 'conditions are joined by "or"',
    "!": 'write "not", or != to compare',
    ";": "give one rule at a time",
    ".": "write rank(x), shape(x) or type(x) to ask about a tensor",
    **dict.fromkeys(f"\"'{_CURLY}", "this quote is never closed"),
}
_EXAMPLE = "Mul(x, 1) => x"


class _Kind(Enum):
    NUMBER = auto()
    WORD = auto()
    TEXT = auto()
    SIGN = auto()
    END = auto()


class _Token(NamedTuple):
    kind: _Kind
    text: str
    start: int
    end: int


def parse(text: str) -> RuleText:
    """Raises RuleTextError."""
    if len(text) > MAX_RULE_LENGTH:
        sentence = f"a rule may have at most {MAX_RULE_LENGTH:,} characters"
        raise RuleTextError(sentence, text, MAX_RULE_LENGTH, len(text))
    named = _PASS_NAME.match(text)
    return _Parser(text, named.end() if named else 0).rule(named[1] if named else "")


def _tokens(text: str, at: int) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text, at):
        group = found.lastgroup or ""
        word, (start, end) = found[group], found.span(group)
        if group == "STRAY":
            advice = _STRAY_ADVICE.get(word)
            raise RuleTextError(advice or f"{word!r} has no meaning in a rule", text, start, end)
        kind = _Kind.SIGN if word in KEYWORDS else _Kind[group]
        yield _Token(kind, _SAME_AS.get(word, word), start, end)


class _Parser:
    def __init__(self, text: str, at: int) -> None:
        self._text = text
        self._tokens = list(_tokens(text, at))
        self._at = self._depth = self._parts = 0

    def rule(self, name: str) -> RuleText:
        if self._next.kind is _Kind.END:
            raise self._mistake(self._next, f"write a pattern or a rule, such as {_EXAMPLE}")
        pattern = self._expression()
        condition = self._expression() if self._skip("if") else None
        replacement = self._expression() if self._skip("=>") else None
        if condition is None and self._skip("if"):
            condition = self._expression()
        if (extra := self._next).kind is not _Kind.END:
            raise self._mistake(extra, self._why_extra(extra, replacement, condition))
        for part in filter(None, (pattern, replacement, condition)):
            self._require_small(part, 1)
        return RuleText(pattern, replacement, condition, name, self._text)

    def _why_extra(
        self, extra: _Token, replacement: Expression | None, condition: Expression | None
    ) -> str:
        if extra.text in (")", "]"):
            return f'this "{extra.text}" closes nothing'
        if extra.text == "=":
            return "write == to compare" if condition else "write => before the replacement"
        if extra.text == "=>":
            return "a rule has one =>; give one rule at a time"
        if "\n" in self._text[self._tokens[self._at - 1].end : extra.start] and replacement:
            return "the rule has ended before this; give one rule at a time"
        if condition:
            return f'expected "and", "or" or the end, not {_shown(extra)}'
        return f'expected {"" if replacement else "=>, "}"if" or the end, not {_shown(extra)}'

    def _require_small(self, part: Expression, depth: int) -> None:
        """A long sum is deep too, though it is read by a loop. `a < b < c` holds b twice."""
        self._parts += 1
        if self._parts > MAX_RULE_LENGTH:
            raise self._mistake(part, 'too much is compared twice here; join the tests with "and"')
        if depth > MAX_RULE_NESTING:
            raise self._too_deep(part)
        for inner in part.parts:
            self._require_small(inner, depth + 1)

    def _expression(self, least: int = 0) -> Expression:
        self._depth += 1
        if self._depth > MAX_RULE_NESTING:
            raise self._too_deep(self._next)
        left, compared = self._operand(), None
        while (sign := self._next).kind is _Kind.SIGN and PRECEDENCE.get(sign.text, -1) >= least:
            if sign.text == "not" and self._tokens[self._at + 1].text != "in":
                break
            negated, operator = self._skip("not"), self._take().text
            right = self._expression(NEGATION if operator == "**" else PRECEDENCE[operator] + 1)
            start, end = left.start, right.end
            if compared and operator in COMPARISONS:  # 0 < a < 1
                second = Binary(operator, compared, right, start=compared.start, end=end)
                left = Binary("and", left, second, start=start, end=end)
            else:
                left = Binary(operator, left, right, start=start, end=end)
            if negated:
                left = Unary("not", left, start=start, end=end)
            compared = right if operator in COMPARISONS else None
        self._depth -= 1
        return left

    def _operand(self) -> Expression:
        first = self._next
        if self._skip("-") or self._skip("not"):
            inner = self._expression(NEGATION if first.text == "-" else PRECEDENCE["not"])
            return Unary(first.text, inner, start=first.start, end=inner.end)
        found = self._atom()
        while True:
            opening = self._next
            if self._skip("["):
                at = self._expression()
                found = Index(found, at, start=found.start, end=self._close(opening, "]"))
            elif self._skip("as"):
                if not isinstance(name := self._atom(), Name):
                    raise self._mistake(name, '"as" is followed by a name, as in Relu(x) as y')
                found = Named(found, name, start=found.start, end=name.end)
            else:
                return found

    def _atom(self) -> Expression:
        token = self._take()
        kind, word, start, end = token
        if kind in (_Kind.WORD, _Kind.TEXT) and self._next.text == "(":
            name = word if kind is _Kind.WORD else self._unquoted(token)
            return self._call(Name(name, start=start, end=end))
        if kind is _Kind.WORD:
            return self._word(token)
        if kind is _Kind.NUMBER:
            return Literal(self._number(token), start=start, end=end)
        if kind is _Kind.TEXT:
            return Literal(self._unquoted(token), start=start, end=end)
        if word == "...":
            return Rest(start=start, end=end)
        if word in ("[", "("):
            items, end = self._listed(token, "]" if word == "[" else ")", self._expression)
            if word == "(" and len(items) == 1 and self._tokens[self._at - 2].text != ",":
                return replace(items[0], start=start, end=end)
            return Items(items, start=start, end=end)
        if kind is _Kind.END:
            last = self._tokens[self._at - 1]
            raise self._mistake(last, f"something must follow {_shown(last)}")
        raise self._mistake(token, f"expected an op, a name or a number, not {_shown(token)}")

    def _word(self, token: _Token) -> Expression:
        _, word, start, end = token
        known = word.lower() if word in ("True", "False", "None") else word
        known = re.sub(r"^(np|numpy|tf|torch)\.", "", known)
        if known in WORDS:
            return Literal(WORDS[known], start=start, end=end)
        if "." in word:
            advice = f"an op needs brackets, as in {one_line(word, 40)}(x)"
            is_question = word.endswith((".rank", ".ndim", ".shape", ".dtype", ".type"))
            raise self._mistake(token, _STRAY_ADVICE["."] if is_question else advice)
        return Name(word, start=start, end=end)

    def _call(self, head: Name) -> Call:
        parts, end = self._listed(self._take(), ")", self._argument)
        inputs = tuple(part for part in parts if not isinstance(part, Attribute))
        attrs = tuple(part for part in parts if isinstance(part, Attribute))
        for at, each in enumerate(attrs):
            if any(earlier.name == each.name for earlier in attrs[:at]):
                raise self._mistake(each, f"{each.name} is given twice")
        for early in inputs[:-1]:
            if isinstance(early, Rest):
                raise self._mistake(early, "... stands for the last inputs, so none may follow it")
        return Call(head, inputs, attrs, start=head.start, end=end)

    def _argument(self) -> Expression:
        name = self._next
        if name.kind is not _Kind.WORD or self._tokens[self._at + 1].text != "=":
            return self._expression()
        self._at += 2
        return Attribute(name.text, self._expression(), start=name.start, end=name.end)

    def _listed(
        self, opening: _Token, closing: str, item: Callable[[], Expression]
    ) -> tuple[tuple[Expression, ...], int]:
        items = []
        while self._next.text not in (closing, ""):
            items.append(item())
            if not self._skip(","):
                break
        return tuple(items), self._close(opening, closing)

    def _close(self, opening: _Token, closing: str) -> int:
        found = self._next
        if self._skip(closing):
            return found.end
        if found.text in ("", "=>", "if"):
            raise self._mistake(opening, f'this "{opening.text}" is never closed')
        raise self._mistake(found, f'expected a comma or "{closing}", not {_shown(found)}')

    def _number(self, token: _Token) -> int | float:
        number = int(token.text) if token.text.isdecimal() else float(token.text)
        if number >= (2**63 if isinstance(number, int) else math.inf):
            raise self._mistake(token, "this number does not fit in 64 bits")
        return number

    def _unquoted(self, token: _Token) -> str:
        if token.text[0] != '"':
            return token.text[1:-1]
        try:
            return str(json.loads(token.text, strict=False))
        except ValueError:
            raise self._mistake(token, r"a backslash in text is written \\") from None

    @property
    def _next(self) -> _Token:
        return self._tokens[self._at]

    def _take(self) -> _Token:
        token = self._next
        self._at += token.kind is not _Kind.END
        return token

    def _skip(self, sign: str) -> bool:
        found = self._next.kind is _Kind.SIGN and self._next.text == sign
        self._at += found
        return found

    def _too_deep(self, place: _Token | Expression) -> RuleTextError:
        return self._mistake(place, f"a rule may nest at most {MAX_RULE_NESTING} levels deep")

    def _mistake(self, place: _Token | Expression, sentence: str) -> RuleTextError:
        return RuleTextError(sentence, self._text, place.start, place.end)


def _shown(token: _Token) -> str:
    text = one_line(token.text, 40)
    return text if token.kind is _Kind.TEXT else f'"{text}"'

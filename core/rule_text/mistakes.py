"""Finds what a rule gets wrong about a model's ops, before it is tried anywhere."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.editing.signature import Signature
from passlens.core.errors import PasslensError, RuleTextError
from passlens.core.graph import Graph
from passlens.core.rule_text.expressions import closed_value, is_closed
from passlens.core.rule_text.plan import NewOp, OldOp, Plan
from passlens.core.rule_text.syntax import (
    ANYTHING,
    Attribute,
    Call,
    Expression,
    Literal,
    Name,
)


def check_against(plan: Plan, graph: Graph) -> None:
    """Raises RuleTextError at the first mistake."""
    checker = _Checker(plan, graph)
    for old in sorted(plan.old_ops, key=lambda each: each.call.start):
        if old.op != ANYTHING:
            checker.check_old(old)
    for new in sorted(plan.new_ops, key=lambda each: each.call.start):
        checker.check_new(new)


class _Checker:
    def __init__(self, plan: Plan, graph: Graph) -> None:
        self._plan, self._source, self._graph = plan, plan.source, graph
        self._catalogue = definition_of(graph.info.format).catalogue

    def check_old(self, old: OldOp) -> None:
        call, graph = old.call, self._graph
        if not self._catalogue.knows(graph, old.op):
            raise self._unknown(call, old.op)
        if signature := self._catalogue.specified(graph, old.op):
            self._check_count(call, old.op, signature, "; write ... for any others")
        for each in call.attrs:
            self._check_name(old.op, each, signature)
            if signature:
                self._check_value(old.op, each, signature)
                self._check_is_used(each, signature)

    def check_new(self, new: NewOp) -> None:
        call, op, graph, catalogue = new.call, new.op, self._graph, self._catalogue
        if not catalogue.knows(graph, op):
            raise self._unknown(call, op)
        specified = catalogue.specified(graph, op)
        for each in call.attrs:
            self._check_name(op, each, specified)
        if new.like and specified is None and op not in catalogue.listed:
            return  # each node that it copies says what the op takes
        if not catalogue.can_add(graph, op):
            sentence = f"the inputs and attributes of {op} are not known, and the model has none"
            raise self._source.mistake(call.head, sentence)
        with self._blaming(call.head):
            signature = catalogue.new_signature(graph, op)
        self._check_count(call, op, signature)
        for word in call.inputs if specified or op in catalogue.listed else ():
            if isinstance(word, Literal) and isinstance(word.value, str | np.dtype):
                sentence = f"{word} is no tensor; an attribute is given by name"
                raise self._source.mistake(word, sentence)
        for each in call.attrs:
            if each.name in signature.attrs:
                self._check_value(op, each, signature)
        given = {each.name for each in call.attrs} | signature.defaults.keys()
        if (missing := [name for name in signature.required if name not in given]) and not new.like:
            raise self._source.mistake(call, f"{op} needs the attribute {missing[0]}")

    def _check_count(self, call: Call, op: str, signature: Signature, advice: str = "") -> None:
        count = len(call.inputs) - call.has_rest
        if count > signature.inputs[-1] or (count < signature.inputs[0] and not call.has_rest):
            advice *= count < signature.inputs[0]
            raise self._source.mistake(call, f"{signature.why_not_inputs(op, count)}{advice}")

    def _check_name(self, op: str, given: Attribute, signature: Signature | None) -> None:
        names = signature.attrs if signature else self._catalogue.attribute_names(self._graph, op)
        if names is not None and given.name not in names:
            listed = sorted(name for name in names if name[:1] != "_")
            close = difflib.get_close_matches(given.name, listed, n=1)
            hint = (
                f'did you mean "{close[0]}"?' if close else f"it has {', '.join(listed) or 'none'}"
            )
            where = signature.where if signature else ""
            raise self._source.mistake(
                given, f'{op}{where} has no attribute "{given.name}"; {hint}'
            )

    def _check_value(self, op: str, given: Attribute, signature: Signature) -> None:
        if (
            is_closed(given.value)
            and (value := closed_value(self._source, given.value)) is not None
        ):
            with self._blaming(given.value):
                self._catalogue.given_attribute(signature, op, given.name, value)

    def _check_is_used(self, given: Attribute, signature: Signature) -> None:
        """`mode=nearest` would only give the mode a name, and so match every mode."""
        word, source = given.value, self._source
        sides = filter(None, (source.pattern, source.replacement, source.condition))
        uses = sum(each == word for side in sides for each in side.walk())
        is_text = isinstance(signature.attrs.get(given.name), str)
        if isinstance(word, Name) and is_text and uses == 1 and len(word.name) > 1:
            raise source.mistake(word, f'text goes in quotes: {given.name}="{word}"')

    def _unknown(self, call: Call, op: str) -> RuleTextError:
        graph = self._graph
        # Of ops that are one word, the last wins: the model's own, or else aten's and not torch's.
        known = sorted(self._catalogue.known_ops(graph), key=str.lower, reverse=True)
        by_word = {_word(each): each for each in (*known, *filter(graph.with_op, known))}
        word = _word(op)
        longer = [each for each in by_word if each.startswith(word)] if len(word) > 2 else []
        close = sorted(longer, key=len) or difflib.get_close_matches(word, by_word, n=1)
        hint = f'; did you mean "{by_word[close[0]]}"?' if close else ""
        sentence = self._catalogue.why_absent(graph, op) or f'no op named "{op}" is known{hint}'
        return self._source.mistake(call.head, sentence)

    @contextmanager
    def _blaming(self, part: Expression) -> Iterator[None]:
        try:
            yield
        except PasslensError as error:
            raise self._source.mistake(part, str(error)) from None


def _word(op: str) -> str:
    return op.rpartition(".")[2].lower().replace("_", "")

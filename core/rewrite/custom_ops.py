"""What users can tell us about operations of their own."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from passlens.core.graph import Array, Fact, Node, Tensor
from passlens.core.inference.call import Call, InferenceError, Inferred
from passlens.core.rewrite.outcome import Verdict, verdict_of


@dataclass(frozen=True)
class _OpFunction:
    op: str
    function: Callable[..., Any]

    def _call(self, inputs: Sequence[object], attrs: Mapping[str, Any]) -> list[Any]:
        """Inputs go by position, and the attributes that the function names by keyword."""
        parameters = list(inspect.signature(self.function).parameters.values())
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        named = {
            p.name
            for at, p in enumerate(parameters)
            if at >= len(inputs) or p.kind is p.KEYWORD_ONLY
        }
        keywords = {
            name: value.array if isinstance(value, Tensor) else value
            for name, value in attrs.items()
            if takes_all or name in named
        }
        result = self.function(*inputs, **keywords)
        return list(result) if isinstance(result, list | tuple) else [result]


class ShapeFunction(_OpFunction):
    def __call__(self, call: Call) -> Inferred:
        try:
            facts = self._call(call.inputs, call.node.attrs)
        except Exception as error:
            verdict, reason = verdict_of(error, self.function.__code__.co_filename)
            if verdict is Verdict.ERROR:
                raise InferenceError(reason) from error
            return Inferred(notes=(("note", reason),))
        if not all(isinstance(fact, Fact) for fact in facts):
            name = self.function.__name__
            raise InferenceError(f"{name} must return Fact.of(dtype, shape) for each output")
        # Returning an input says "the same type and shape", not "the same value".
        dtypes = (None if fact.dtype is None else np.dtype(fact.dtype) for fact in facts)
        return Inferred(tuple(map(Fact.of, dtypes, (fact.shape for fact in facts))))


class Kernel(_OpFunction):
    def __call__(self, node: Node, inputs: Sequence[Array | None]) -> list[Array]:
        return [np.asarray(result) for result in self._call(inputs, node.attrs)]


def shape_function(op: str) -> Callable[[Callable[..., Any]], ShapeFunction]:
    """Give an op its inference. The function takes a `Fact` an input and returns one an output."""
    _check_op("shape_function", op)
    return lambda function: ShapeFunction(op, function)


def kernel(op: str) -> Callable[[Callable[..., Any]], Kernel]:
    """Give an op its numpy implementation, which takes and returns arrays."""
    _check_op("kernel", op)
    return lambda function: Kernel(op, function)


def _check_op(decorator: str, op: object) -> None:
    if not isinstance(op, str):
        raise TypeError(f'@{decorator} needs an op, as in @{decorator}("acme.Swish")')

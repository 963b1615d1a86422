"""Finds the code to show for a callable that another library holds."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial


def written_function(callable_: Callable[..., object]) -> Callable[..., object]:
    """The Python function behind a partial, a decorated function or a callable object."""
    while isinstance(callable_, partial):
        callable_ = callable_.func
    for each in (inspect.unwrap(callable_), type(callable_).__call__):
        if hasattr(each, "__code__"):
            return each
    raise TypeError(f"{callable_!r} is not written in Python; call it from a function that is")

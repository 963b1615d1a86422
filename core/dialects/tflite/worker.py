"""Runs a model on LiteRT. It is the worker of a child process; see `core/process/serving.py`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

# A delegate may fuse ops or keep wider types, and would hide what a rewrite changes.
_KERNELS = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def answer(path: str, feeds: Sequence[Sequence[Any] | None]) -> list[Any]:
    """The outputs for each feed, or else what went wrong. None only loads the model."""
    rows: list[Any] = []
    for feed in feeds:
        try:
            rows.append(_run(path, feed))
        except (RuntimeError, ValueError) as error:
            rows.append(str(error))
    return rows


def _run(path: str, feed: Sequence[Any] | None) -> list[Any]:
    """Each run has an interpreter of its own, so that it starts with fresh state."""
    interpreter = Interpreter(path, experimental_op_resolver_type=_KERNELS)
    inputs = [each["index"] for each in interpreter.get_input_details()]
    for index, array in zip(inputs, feed or (), strict=False):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    if feed is None:
        return []
    for index, array in zip(inputs, feed, strict=True):
        if array.size:
            interpreter.set_tensor(index, np.array(array, order="C"))
    interpreter.invoke()
    return [_result(interpreter, each) for each in interpreter.get_output_details()]


def _result(interpreter: Any, output: Any) -> Any:
    if 0 in output["shape"]:
        return np.zeros(output["shape"], output["dtype"])
    array = np.asarray(interpreter.get_tensor(output["index"]))
    return array.astype(object) if array.dtype.kind == "S" else array

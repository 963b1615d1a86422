"""onnxruntime in a child process."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from passlens.core.errors import one_line
from passlens.core.process.child import Child

# Status codes, and the places in C++ that the message passed through.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|\S+\.(?:cc|h|cpp):\d+ (?:[^()]*\(.*?\)(?: const)?(?: \[with .*?\])? (?=[^ ]))?"
)


class IsolatedRuntime(Child):
    def __init__(self, timeout: float, python: Path | None = None) -> None:
        super().__init__("onnxruntime", Path(__file__).with_name("runtime.py"), timeout, python)

    def run(
        self, model: onnx.ModelProto, feeds: Sequence[Mapping[str, Any]], fresh: bool = False
    ) -> list[list[Any] | str]:
        """The outputs for each feed, or onnxruntime's complaint. Raises as `ask` does."""
        packed = [{name: _packed(data) for name, data in feed.items()} for feed in feeds]
        return [
            one_line(_NOISE.sub("", row), 2000) if isinstance(row, str) else [*map(_unpacked, row)]
            for row in self.ask(model.SerializeToString(), packed, fresh)
        ]


def _packed(data: Any) -> Any:
    if data is None:
        return None
    if isinstance(data, list):
        items = [_packed(item) for item in data]
        if any(isinstance(item, tuple) for item in items):
            raise TypeError(f"sequences of {data[0].dtype} are not supported")
        return items
    array = np.asarray(data)
    if array.dtype.type.__module__ == "numpy":
        return array
    proto = numpy_helper.from_array(array)
    return proto.data_type, list(array.shape), proto.raw_data


def _unpacked(data: Any) -> Any:
    if not isinstance(data, tuple):
        return data
    element_type, shape, raw = data
    return numpy_helper.to_array(onnx.TensorProto(data_type=element_type, dims=shape, raw_data=raw))

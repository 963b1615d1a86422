"""The items that every ONNX library's graph is written as.

| Kind | Encoding |
| --- | --- |
| model | A ModelProto without its functions, whose graph holds none of the kinds below |
| function | A FunctionProto |
| input, output | A GraphProto that holds only the whole list of those, since their order matters |
| weight | A TensorProto. If its values are raw, they are the item's data instead. |
| node | A NodeProto |
| type | A ValueInfoProto |
| values | The location by which a tensor inside a node refers to the item's data |
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx

from ..log import Log

_LISTED = ("node", "initializer", "input", "output", "value_info")


def model_item(log: Log, model: Any) -> int:
    rest = _without(model, ("graph", "functions"))
    rest.graph.CopyFrom(_without(model.graph, _LISTED))
    return log.item("model", rest.SerializeToString())


def ends_item(log: Log, kind: str, ends: Iterable[Any]) -> int:
    listing = onnx.GraphProto()
    getattr(listing, kind).extend(ends)
    return log.item(kind, listing.SerializeToString())


def weight_item(log: Log, name: str, data_type: int, dims: Iterable[int], data: Any) -> int:
    header = onnx.TensorProto(name=name, data_type=data_type, dims=dims)
    return log.item("weight", header.SerializeToString(), data)


def tensor_item(log: Log, tensor: Any, folder: Path) -> int:
    """`folder` is where the values are, if they are in a file."""
    if tensor.data_location == onnx.TensorProto.EXTERNAL and not tensor.HasField("raw_data"):
        where = {entry.key: entry.value for entry in tensor.external_data}
        try:
            with (folder / where["location"]).open("rb") as file:
                file.seek(int(where.get("offset", 0)))
                data = file.read(int(where.get("length", -1)))
        except (OSError, KeyError, ValueError):  # the trace marks it as missing
            data = b""
    else:
        data = tensor.raw_data
    if data:
        return weight_item(log, tensor.name, tensor.data_type, tensor.dims, data)
    return log.item("weight", tensor.SerializeToString())


def difference(before: Iterable[int], after: Iterable[int]) -> tuple[list[int], list[int]]:
    """The items that went and those that came. A broken graph may hold one twice."""
    old, new = Counter(before), Counter(after)
    return list((old - new).elements()), list((new - old).elements())


def _without(message: Any, names: tuple[str, ...]) -> Any:
    return type(message)(**{f.name: v for f, v in message.ListFields() if f.name not in names})

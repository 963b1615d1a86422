"""Writes the parts of an onnx-ir graph as the items of `onnx_items.py`.

onnx-ir wires nodes by objects, and items are wired by names, which its values may lack or share.
Its own serializer would write those as they are, and it renames tensors as it goes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import onnx
import onnx_ir as ir

from ..log import Log
from .onnx_items import ends_item, tensor_item, weight_item

Namer = Callable[[Any], str]

_SET_APART_FROM = 256
"""A body's tensor of this many elements is an item of its own, so that edits do not repeat it."""


class Names:
    """Gives each value that the main graph defines a name of its own, its real one if it can.

    A value that nothing defines keeps its name, and so reads its namesake, as in the saved file.
    """

    def __init__(self) -> None:
        self._claimed: dict[Any, str] = {}
        self._claimants: dict[str, dict[Any, None]] = {}
        self._shared: set[str] = set()
        self._displaced: set[Any] = set()
        self._blank: dict[Any, str] = {}
        self._serials: dict[Any, int] = {}

    def __call__(self, value: Any) -> str:
        return self.alias(value) if value in self._displaced else self.plain(value)

    def plain(self, value: Any) -> str:
        """An empty name is that of an output which is left out, unless something reads it."""
        is_left_out = value.name == "" and not value.uses() and not value.is_graph_output()
        return value.name or ("" if is_left_out else self.alias(value))

    def alias(self, value: Any) -> str:
        serial = self._serials.setdefault(value, len(self._serials) + 1)
        return f"{value.name or 'unnamed'}~{serial}"

    def update(self, values: Iterable[Any], is_defined: Callable[[Any], bool]) -> set[Any]:
        """Look again at these values, and return all that have taken or lost an alias."""
        for value in values:
            was, name = self._claimed.get(value), value.name if is_defined(value) else None
            if name == "":
                self._blank.setdefault(value, "")
            else:
                self._blank.pop(value, None)
            if was and was != name:
                del self._claimed[value], self._claimants[was][value]
            if name and was != name:
                self._claimed[value] = name
                self._claimants.setdefault(name, {})[value] = None
                self._shared.add(name)
        self._shared = {name for name in self._shared if len(self._claimants[name]) > 1}
        before, self._displaced = self._displaced, set()
        for name in self._shared:
            rivals = self._claimants[name]
            keeper = max(rivals, key=lambda each: (each.is_graph_input(), each.is_graph_output()))
            self._displaced.update(each for each in rivals if each is not keeper)
        blank, self._blank = self._blank, {value: self.plain(value) for value in self._blank}
        return (before ^ self._displaced) | {v for v in blank if blank[v] != self._blank[v]}


class Writer:
    """Each method gives the items of one part. `folder` is where the model's file is."""

    def __init__(self, names: Names, folder: Path) -> None:
        self._names, self._folder = names, folder
        self._weights: dict[Any, tuple[Any, str, int]] = {}
        self._apart: dict[int, tuple[Any, str, int]] = {}
        self._stated: dict[tuple[object, ...], Any] = {}
        self._items: list[int] = []
        self._log: Log

    def begin(self, log: Log, *, afresh: bool) -> None:
        """`afresh` reads the weights again, since an array may have been changed in place."""
        self._log = log
        if afresh:  # but a file may have been overwritten or removed since
            self._weights = {k: v for k, v in self._weights.items() if _is_in_a_file(v[0])}
            self._apart = {k: v for k, v in self._apart.items() if _is_in_a_file(v[0])}

    def forget(self, value: Any) -> None:
        self._weights.pop(value, None)

    def model(self, model: Any, graph: Any) -> list[int]:
        proto = onnx.ModelProto(ir_version=onnx.IR_VERSION if model is None else model.ir_version)
        for field in ("producer_name", "producer_version", "domain", "model_version", "doc_string"):
            if given := getattr(model, field, None):
                setattr(proto, field, given)
        proto.graph.name = graph.name or ""
        _add_opsets(proto, graph)
        if model is not None:
            _add_metadata(proto, model)
        return [self._log.item("model", proto.SerializeToString())]

    def ends(self, kind: str, values: Iterable[Any]) -> list[int]:
        return [ends_item(self._log, kind, [_stated(each, self._names) for each in values])]

    def type(self, value: Any) -> list[int]:
        if value.type is None or not self._names(value):
            return []
        return [self._log.item("type", _stated(value, self._names).SerializeToString())]

    def weight(self, value: Any) -> list[int]:
        tensor, name = value.const_value, self._names(value)
        if tensor is None:
            return []
        known = self._weights.get(value)
        if known is None or known[0] is not tensor or known[1] != name:
            known = self._weights[value] = tensor, name, self._weight_item(tensor, name)
        return [known[2]]

    def node(self, node: Any) -> list[int]:
        proto, self._items = onnx.NodeProto(), []
        namer: Namer = self._names
        if bodies := list(bodies_of(node)):
            namer = self._namer_within(bodies)
        self._fill_node(proto, node, namer, is_inner=False)
        return [*self._items, self._log.item("node", proto.SerializeToString())]

    def function(self, function: Any, graph: Any) -> list[int]:
        name, self._items = self._namer_within([graph]), []
        proto = onnx.FunctionProto(
            name=function.name,
            domain=function.domain,
            overload=function.overload or None,
            input=map(name, graph.inputs),
            output=map(name, graph.outputs),
        )
        _add_opsets(proto, graph)
        for attribute in function.attributes.values():
            if attribute.value is None:
                proto.attribute.append(attribute.name)
            else:
                self._fill_attribute(proto.attribute_proto.add(), attribute, name, is_inner=False)
        self._fill_nodes(proto, graph, name)
        return [*self._items, self._log.item("function", proto.SerializeToString())]

    def _namer_within(self, bodies: list[Any]) -> Namer:
        """A body may use a name again, unless the value that has it is needed there too."""
        local: dict[Any, str] = {}

        def name(value: Any) -> str:
            return local[value] if value in local else self._names(value)

        waiting = list(bodies)
        for graph in waiting:
            taken = {name(value) for value in _read_from_outside(graph)}
            for value in _defined_in(graph):
                plain = self._names.plain(value)
                local[value] = self._names.alias(value) if plain and plain in taken else plain
                taken.add(plain)
            waiting += _bodies_in(graph)
        return name

    def _fill_node(self, proto: Any, node: Any, name: Namer, *, is_inner: bool) -> None:
        proto.op_type = node.op_type
        for field in ("domain", "name", "overload", "doc_string"):
            if given := getattr(node, field):
                setattr(proto, field, given)
        _add_metadata(proto, node)
        outputs = [name(value) for value in node.outputs]
        while outputs and not outputs[-1]:
            outputs.pop()
        proto.input.extend(["" if value is None else name(value) for value in node.inputs])
        proto.output.extend(outputs)
        for attribute in node.attributes.values():
            self._fill_attribute(proto.attribute.add(), attribute, name, is_inner=is_inner)

    def _fill_attribute(self, proto: Any, attribute: Any, name: Namer, *, is_inner: bool) -> None:
        kind = attribute.type
        if attribute.is_ref():
            ir.serde.serialize_reference_attribute_into(proto, attribute)
            return
        proto.name, proto.type = attribute.name, kind.value
        if kind == ir.AttributeType.GRAPH:
            self._fill_body(proto.g, attribute.value, name)
        elif kind == ir.AttributeType.GRAPHS:
            for body in attribute.value:
                self._fill_body(proto.graphs.add(), body, name)
        elif kind == ir.AttributeType.TENSOR:
            self._fill_tensor(proto.t, attribute.value, is_inner=is_inner)
        elif attribute.value is not None:
            ir.serde.serialize_attribute_into(proto, attribute)

    def _fill_body(self, proto: Any, graph: Any, name: Namer) -> None:
        proto.name = graph.name or ""
        proto.input.extend(_stated(value, name) for value in graph.inputs)
        proto.output.extend(_stated(value, name) for value in graph.outputs)
        for value in graph.initializers.values():
            if value.const_value is not None:
                self._fill_tensor(
                    tensor := proto.initializer.add(), value.const_value, is_inner=True
                )
                tensor.name = name(value)
        self._fill_nodes(proto, graph, name)

    def _fill_nodes(self, proto: Any, graph: Any, name: Namer) -> None:
        for node in graph:
            self._fill_node(proto.node.add(), node, name, is_inner=True)
            typed = (v for v in node.outputs if v.type is not None and not v.is_graph_output())
            proto.value_info.extend([self._restated(each, name) for each in typed if name(each)])

    def _restated(self, value: Any, name: Namer) -> Any:
        """A body is written whole at each edit, and its types are the slowest part of that."""
        if type(value.type) is not ir.TensorType:
            return _stated(value, name)
        key = name(value), value.dtype, None if value.shape is None else value.shape.dims
        if key not in self._stated:
            self._stated[key] = _stated(value, name)
        return self._stated[key]

    def _fill_tensor(self, proto: Any, tensor: Any, *, is_inner: bool) -> None:
        is_large = is_inner and tensor.size >= _SET_APART_FROM
        if tensor.dtype == ir.DataType.STRING or not (
            is_large or _is_in_a_file(tensor) or isinstance(tensor, ir.LazyTensor)
        ):
            ir.serde.serialize_tensor_into(proto, tensor)
            return
        if id(tensor) not in self._apart:
            data = self._bytes_of(tensor)
            key = hashlib.sha256(data).hexdigest()
            self._apart[id(tensor)] = tensor, key, self._log.item("values", key.encode(), data)
        _, key, item = self._apart[id(tensor)]
        self._items.append(item)
        _point_at(proto, tensor, key)

    def _weight_item(self, tensor: Any, name: str) -> int:
        is_proto = isinstance(tensor, ir.serde.TensorProtoTensor)
        if tensor.dtype == ir.DataType.STRING or (is_proto and not tensor.raw.HasField("raw_data")):
            proto = ir.serde.serialize_tensor(tensor)
        elif (data := self._bytes_of(tensor)) or not tensor.size:
            return weight_item(self._log, name, tensor.dtype.value, tensor.shape.numpy(), data)
        else:
            _point_at(proto := onnx.TensorProto(), tensor, "values that were not at hand")
        proto.name = name
        return tensor_item(self._log, proto, self._folder)

    def _bytes_of(self, tensor: Any) -> bytes:
        """Empty if they are not at hand. To work out a lazy tensor would run the program's code."""
        if isinstance(tensor, ir.LazyTensor):
            return b""
        try:
            if not _is_in_a_file(tensor):
                return bytes(tensor.tobytes())
            with Path(tensor.base_dir or self._folder, tensor.location).open("rb") as file:
                file.seek(tensor.offset or 0)
                return file.read(tensor.nbytes)
        except (OSError, TypeError, RuntimeError):  # torch's fake tensors have no values either
            return b""


def bodies_of(node: Any) -> Iterator[Any]:
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH and not attribute.is_ref():
            yield attribute.value
        elif attribute.type == ir.AttributeType.GRAPHS and not attribute.is_ref():
            yield from attribute.value


def graphs_in(graph: Any) -> list[Any]:
    """The graph, and its bodies at any depth."""
    found = [graph]
    for each in found:
        found += _bodies_in(each)
    return found


def _bodies_in(graph: Any) -> list[Any]:
    return [body for node in graph for body in bodies_of(node)]


def _defined_in(graph: Any) -> dict[Any, None]:
    made = (value for node in graph for value in node.outputs)
    return dict.fromkeys((*graph.inputs, *graph.initializers.values(), *made))


def _read_from_outside(body: Any) -> list[Any]:
    graphs = graphs_in(body)
    read = [value for graph in graphs for node in graph for value in node.inputs]
    read += (value for graph in graphs for value in graph.outputs)
    return [value for value in read if value is not None and value.graph not in (None, *graphs)]


def _is_in_a_file(tensor: Any) -> bool:
    return isinstance(tensor, ir.ExternalTensor)


def _point_at(proto: Any, tensor: Any, location: str) -> None:
    proto.data_type, proto.data_location = tensor.dtype.value, onnx.TensorProto.EXTERNAL
    proto.dims.extend(tensor.shape.numpy())
    proto.external_data.add(key="location", value=location)


def _stated(value: Any, name: Namer) -> Any:
    proto = onnx.ValueInfoProto(name=name(value))
    if value.type is not None:
        ir.serde.serialize_type_into(proto.type, value.type)
        if value.shape is not None:
            ir.serde.serialize_shape_into(proto.type, value.shape)
    return proto


def _add_opsets(proto: Any, graph: Any) -> None:
    for domain, version in graph.opset_imports.items():
        proto.opset_import.add(domain=domain, version=version)


def _add_metadata(proto: Any, owner: Any) -> None:
    for key, text in sorted(owner.metadata_props.items()):
        proto.metadata_props.add(key=key, value=text)

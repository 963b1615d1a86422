"""Writes graphsurgeon's objects as ONNX messages.

Its own exporter cannot do that for the probe: it renames the tensors of the model that was
imported, prints warnings, and refuses a graph that is half edited.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx

from ..log import Log
from .onnx_items import tensor_item, weight_item

_REFUSALS = (TypeError, ValueError, KeyError, AttributeError, AssertionError)


class Encoder:
    """`gs` is graphsurgeon, or onnxslim's copy of it.

    `met` collects the objects through which the messages written so far can change.
    """

    def __init__(self, gs: Any) -> None:
        self.gs = gs
        self.met: list[Any] = []
        self.outer: frozenset[str] = frozenset()
        """The weights that the imported model kept outside its subgraphs, which gs forgets."""
        self.domains: set[str] = set()
        self.promised: dict[int, list[Any]] = {}
        """By a graph's id, the nodes that a pass has decided on and will add later."""

    def nodes_of(self, graph: Any) -> list[Any]:
        return [*graph.nodes, *self.promised.get(id(graph), ())]

    def node(self, node: Any) -> Any:
        self.met += (node, *node.inputs, *node.outputs)
        proto = onnx.NodeProto(
            op_type=str(node.op), input=names_of(node.inputs), output=names_of(node.outputs)
        )
        if node.name:
            proto.name = str(node.name)
        if domain := getattr(node, "domain", None):
            proto.domain = domain
            self.domains.add(domain)
        proto.attribute.extend(self._attribute(*each) for each in node.attrs.items())
        return proto

    def function(self, function: Any) -> Any:
        outer, self.outer = self.outer, frozenset()
        body, self.outer = self._body(function), outer
        stored = [
            onnx.helper.make_node("Constant", [], [t.name], value=t) for t in body.initializer
        ]
        defaults = function.attrs.items()
        return onnx.FunctionProto(
            name=function.name,
            domain=function.domain or "",
            input=names_of(function.inputs),
            output=names_of(function.outputs),
            node=[*stored, *body.node],
            opset_import=opsets_of(function, self.domains),
            attribute=[name for name, value in defaults if value is None],
            attribute_proto=[self._attribute(*each) for each in defaults if each[1] is not None],
        )

    def stated(self, tensor: Any) -> Any:
        self.met.append(tensor)
        kind = getattr(tensor, "type", "tensor_type")
        with suppress(*_REFUSALS):
            if tensor.dtype is not None:
                make = {
                    "sequence_type": onnx.helper.make_tensor_sequence_value_info,
                    "sparse_tensor_type": onnx.helper.make_sparse_tensor_value_info,
                }.get(kind, onnx.helper.make_tensor_value_info)
                return make(tensor.name, self._data_type(tensor.dtype), tensor.shape)
        return onnx.ValueInfoProto(name=str(tensor.name))

    def weight_item(self, log: Log, constant: Any, folder: Path) -> int:
        values = values_of(constant)
        lazy = getattr(values, "tensor", None)
        if isinstance(lazy, onnx.TensorProto) and lazy.name == constant.name:
            return tensor_item(log, lazy, folder)
        if _is_plain_array(values):
            data = memoryview(values.ravel()).cast("B")
            kind = self._data_type(values.dtype)
            return weight_item(log, constant.name, kind, values.shape, data)
        return tensor_item(log, self._tensor(constant), folder)

    def _tensor(self, constant: Any) -> Any:
        self.met.append(constant)
        values, proto = values_of(constant), onnx.TensorProto()
        if isinstance(getattr(values, "tensor", None), onnx.TensorProto):
            proto.CopyFrom(values.tensor)
        else:
            with suppress(*_REFUSALS):  # the trace marks the values as missing
                array = values.load() if hasattr(values, "load") else values
                proto = onnx.numpy_helper.from_array(array)
        proto.name = str(constant.name)
        return proto

    def _attribute(self, name: str, value: Any) -> Any:
        if isinstance(value, self.gs.Constant):
            return onnx.helper.make_attribute(name, self._tensor(value))
        if isinstance(value, self.gs.Graph):
            return onnx.helper.make_attribute(name, self._body(value))
        with suppress(*_REFUSALS):
            if isinstance(value, getattr(self.gs.Node, "AttributeRef", ())):
                exporter = self.gs.exporters.onnx_exporter.OnnxExporter
                return exporter.export_attributes({name: value})[0]
            plain = self._data_type(value) if isinstance(value, type) else value
            return onnx.helper.make_attribute(name, plain)
        return onnx.helper.make_attribute(str(name), repr(value))

    def _body(self, graph: Any) -> Any:
        self.met.append(graph)
        nodes = [node for node in self.nodes_of(graph) if node.outputs]
        self.met += graph.nodes
        read = [*(tensor for node in nodes for tensor in node.inputs), *graph.outputs]
        constants = {each.name: each for each in read if isinstance(each, self.gs.Constant)}
        own = [tensor for name, tensor in constants.items() if name not in self.outer]
        made = (tensor for node in nodes for tensor in node.outputs)
        return onnx.GraphProto(
            name=graph.name,
            node=[self.node(node) for node in nodes],
            input=[self.stated(tensor) for tensor in graph.inputs],
            output=[self.stated(tensor) for tensor in graph.outputs],
            initializer=[self._tensor(tensor) for tensor in own],
            value_info=[self.stated(tensor) for tensor in made if tensor.dtype is not None],
        )

    def _data_type(self, dtype: Any) -> int:
        return int(self.gs.exporters.onnx_exporter.dtype_to_onnx(dtype))


def header_of(graph: Any, domains: Iterable[str]) -> Any:
    model = onnx.ModelProto(opset_import=opsets_of(graph, domains))
    least = onnx.helper.find_min_ir_version_for(list(model.opset_import), ignore_unknown=True)
    model.ir_version = getattr(graph, "ir_version", None) or max(least, 8)
    model.producer_name = getattr(graph, "producer_name", "")
    model.producer_version = getattr(graph, "producer_version", "")
    model.graph.name = str(graph.name)
    return model


def opsets_of(graph: Any, domains: Iterable[str]) -> list[Any]:
    """An export imports version 1 of each domain that is used and not listed."""
    listed = graph.import_domains
    versions = {"": graph.opset} if listed is None else {o.domain: o.version for o in listed}
    versions.update({domain: 1 for domain in sorted(domains) if domain not in versions})
    return [onnx.helper.make_opsetid(*each) for each in versions.items()]


def values_of(constant: Any) -> Any:
    """Reading `values` would load lazy ones, which changes how they are exported."""
    return vars(constant).get("_values")


def names_of(tensors: Iterable[Any]) -> list[str]:
    return [str(tensor.name) for tensor in tensors]


def _is_plain_array(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    is_plain = hasattr(values, "ravel") and dtype is not None and dtype.isbuiltin == 1
    return is_plain and values.dtype.kind in "biuf" and values.size > 0

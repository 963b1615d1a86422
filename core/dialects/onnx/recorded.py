"""Reads the items of a recorded ONNX graph, which the probe's `onnx_items.py` describes."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import onnx

from passlens.core.dialects.onnx.files.reader import from_proto
from passlens.core.dialects.onnx.files.weights import WeightSource
from passlens.core.dialects.recorded import Fragment, ItemReader, Links
from passlens.core.graph import Delta, Graph, Kind, Tensor

if TYPE_CHECKING:
    from passlens.core.record.events import Edit, Item

_INLINE_UP_TO = 1 << 30
"""The weights of a larger recording stay in its file, as a model's external weights do."""
_NO_OPSET = 21


class OnnxItems(ItemReader):
    def __init__(self) -> None:
        self._model = onnx.ModelProto()
        self._ends = {"input": onnx.GraphProto(), "output": onnx.GraphProto()}
        self._weights: dict[str, Item] = {}
        self._types: dict[str, onnx.ValueInfoProto] = {}
        self._values: dict[str, Item] = {}
        self._detached: dict[bytes, Tensor] = {}
        self._tensors: dict[object, Tensor] = {}

    def read(self, gone: Iterable[Item], new: Iterable[Item]) -> Fragment:
        stale: list[Hashable] = []
        values: dict[str, None] = {}  # the inputs and weights to read again
        listed: dict[str, list[Item]] = {"node": [], "function": []}
        ends: set[str] = set()
        for item, has_come in (*((each, False) for each in gone), *((each, True) for each in new)):
            if item.kind in listed:
                (listed[item.kind] if has_come else stale).append(item)
            elif item.kind == "weight":
                values[name := onnx.TensorProto.FromString(item.encoded).name] = None
                if has_come:
                    self._weights[name] = item
                elif self._weights.get(name) is item:
                    del self._weights[name]
            elif item.kind in self._ends:
                ends.add(item.kind)
                listing = onnx.GraphProto.FromString(item.encoded)
                values.update((value.name, None) for value in listing.input)
                stale += (("output", at) for at in range(0 if has_come else len(listing.output)))
                self._ends[item.kind] = listing if has_come else self._ends[item.kind]
            elif item.kind == "values":
                self._values[item.encoded.decode()] = item
            elif item.kind == "type" and has_come:
                stated = onnx.ValueInfoProto.FromString(item.encoded)
                self._types[stated.name] = stated
            elif item.kind == "type":
                self._types.pop(onnx.ValueInfoProto.FromString(item.encoded).name, None)
            elif has_come:
                self._model = onnx.ModelProto.FromString(item.encoded)
        return self._fragment(listed, values, "output" in ends, [*stale, *values])

    def interface(self, items: Iterable[Item]) -> Hashable:
        """Optimisers take weights off the list of inputs, so only the outputs are sure to stay."""
        (outputs,) = (item for item in items if item.kind == "output")
        return frozenset(each.name for each in onnx.GraphProto.FromString(outputs.encoded).output)

    def links(self, item: Item) -> Links:
        if item.kind == "node":
            node = onnx.NodeProto.FromString(item.encoded)
            return Links([*filter(None, node.output)], _reads(node))
        if item.kind == "weight":
            return Links([onnx.TensorProto.FromString(item.encoded).name])
        if item.kind in self._ends:
            ends = onnx.GraphProto.FromString(item.encoded)
            return Links([end.name for end in ends.input], [end.name for end in ends.output])
        return Links()

    def is_rewrite(self, edits: Sequence[Edit]) -> bool:
        gone, new = (
            Counter(_but_for_inputs(item) for items in sides for item in items)
            for sides in ([edit.gone for edit in edits], [edit.new for edit in edits])
        )
        return bool(new) and gone != new

    def _fragment(
        self,
        listed: dict[str, list[Item]],
        values: dict[str, None],
        with_outputs: bool,
        stale: list[Hashable],
    ) -> Fragment:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        if not model.opset_import:
            model.opset_import.add(version=_NO_OPSET)
        graph, defined, names = model.graph, set(values), {}
        graph.SetInParent()
        inputs = {value.name: value for value in self._ends["input"].input if value.name in values}
        graph.input.extend(inputs.values())
        weights = {name: self._weights[name] for name in values if name in self._weights}
        for item in weights.values():
            _fill_weight(graph.initializer.add(), item)
        defined = {*inputs, *weights}
        for at, item in enumerate(listed["node"]):
            node = graph.node.add()
            node.ParseFromString(item.encoded)
            if not defined.isdisjoint(node.output) or len({*node.output}) < len(node.output):
                names[item] = tuple(node.output)
                node.output[:] = [name and f"{name}#{at}.{n}" for n, name in enumerate(node.output)]
            defined.update(filter(None, node.output))
            graph.value_info.extend(self._types[n] for n in node.output if n in self._types)
        graph.output.extend(self._ends["output"].output if with_outputs else ())
        for item in listed["function"]:
            model.functions.add().ParseFromString(item.encoded)
        if self._values:
            self._fill_values([*graph.node, *(n for each in model.functions for n in each.node)])
        folder = next((item.file.path.parent for item in weights.values()), Path())
        read = from_proto(model, folder / "the recorded model")
        if any(node.scope for node in read):
            self._detach_values(read)
        self._share_values(read, weights)
        top = [node for node in read.in_order(read.ids) if node.scope is None]
        stored, rest = top[: len({*inputs, *weights})], top[len({*inputs, *weights}) :]
        rest = [node for node in rest if node.op != "SparseInitializer"]
        outputs = [("output", at) for at in range(len(graph.output))]
        keys = (*listed["node"], *outputs, *listed["function"])
        others = (node.id for node in rest if node.kind is not Kind.MISSING)
        nodes: dict[Hashable, int] = {node.name: node.id for node in stored}
        nodes |= zip(keys, others, strict=True)
        read.info = replace(read.info, native=self._model.SerializeToString())
        return Fragment(read, nodes, stale, {nodes[item]: own for item, own in names.items()})

    def _fill_values(self, nodes: list[onnx.NodeProto]) -> None:
        """Put back the values that the probe set apart from these nodes and their bodies."""
        for node in nodes:
            for attribute in node.attribute:
                bodies = (attribute.g, *attribute.graphs)
                nodes += (inner for body in bodies for inner in body.node)
                for tensor in (attribute.t, *(t for body in bodies for t in body.initializer)):
                    where = tensor.external_data
                    if where and (item := self._values.get(where[0].value)) and item.data_span[1]:
                        tensor.raw_data = item.file.read(*item.data_span)
                        tensor.ClearField("data_location")
                        tensor.ClearField("external_data")

    def _detach_values(self, graph: Graph) -> None:
        """A tensor keeps all of its model in memory, and a body is read whole at each edit."""

        def detached(value: Any) -> Any:
            if not isinstance(value, Tensor) or not isinstance(value.origin, onnx.TensorProto):
                return value
            if value.problem:
                return value
            encoded = value.origin.SerializeToString()
            if (key := hashlib.sha256(encoded).digest()) not in self._detached:
                own = onnx.TensorProto.FromString(encoded)
                self._detached[key] = WeightSource(Path("the recorded model")).tensor(own)
            return self._detached[key]

        changed = []
        for node in graph:
            if node.data is not None or any(isinstance(v, Tensor) for v in node.attrs.values()):
                attrs = {name: detached(value) for name, value in node.attrs.items()}
                changed.append((node, replace(node, attrs=attrs, data=detached(node.data))))
        graph.apply(Delta(changed=tuple(changed)))

    def _share_values(self, graph: Graph, weights: dict[str, Item]) -> None:
        """Equal values are one tensor, whatever they are called, so a trace holds them once."""
        changed = []
        for node in graph:
            item = weights.get(node.name) if node.scope is None and node.op != "Constant" else None
            if item is not None and item.data_span[1] and node.data is not None:
                key = item.data_span, node.data.dtype, node.data.shape
                if (shared := self._tensors.setdefault(key, node.data)) is not node.data:
                    changed.append((node, replace(node, data=shared)))
        graph.apply(Delta(changed=tuple(changed)))


def _fill_weight(proto: onnx.TensorProto, item: Item) -> None:
    proto.ParseFromString(item.encoded)
    offset, length = item.data_span
    if length and item.file.size > _INLINE_UP_TO:
        proto.data_location = onnx.TensorProto.EXTERNAL
        where = {"location": item.file.path.name, "offset": offset, "length": length}
        for key, value in where.items():
            proto.external_data.add(key=key, value=str(value))
    elif length:
        proto.raw_data = item.file.read(offset, length)


def _reads(node: onnx.NodeProto) -> list[str]:
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return [*filter(None, node.input), *(name for each in inner for name in _reads(each))]


def _but_for_inputs(item: Item) -> Hashable:
    if item.kind != "node":
        return item
    node = onnx.NodeProto.FromString(item.encoded)
    node.ClearField("input")
    return node.SerializeToString()

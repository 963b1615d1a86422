"""A model's layers by the ids of our nodes, and what a pass has done to a copy of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import openvino

from .messages import TAG, Change

_KEY = "passlens_node"
_BODIES: dict[str, list[tuple[int, ...]]] = {
    "If": [(0,), (1,)],
    "Loop": [()],
    "TensorIterator": [()],
}
_LARGE_BYTES = 1 << 16


class _Look(NamedTuple):
    own: tuple[object, ...]
    inputs: list[tuple[int, int]]


class Layers:
    """`numbers` is by instance id, which a copy of a layer does not share."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.nodes = {n.rt_info[_KEY].astype(int): n for n in _all(model) if _KEY in n.rt_info}
        self.numbers = {node.get_instance_id(): at for at, node in self.nodes.items()}
        self._looks: dict[int, _Look] = {}

    @classmethod
    def read(cls, core: Any, xml: bytes, weights: Any) -> Layers:
        model = core.read_model(xml, openvino.Tensor(weights, shared_memory=True))
        for node in _all(model):
            number, tagged, name = node.get_friendly_name().partition(TAG)
            if tagged:
                node.set_friendly_name(name)
                node.rt_info[_KEY] = int(number)
        return cls(model)

    def copy(self) -> Layers:
        return Layers(self.model.clone())

    def number(self, node: Any) -> int | None:
        return self.numbers.get(node.get_instance_id())

    def weights(self, nodes: Iterable[int]) -> dict[int, bytes]:
        """Copies share their weights, and a pass may write into them."""
        constants = (self.nodes[at] for at in nodes if self.nodes[at].get_type_name() == "Constant")
        plain = (node for node in constants if node.get_element_type() != openvino.Type.string)
        return {self.numbers[node.get_instance_id()]: node.get_data().tobytes() for node in plain}

    def restore(self, weights: dict[int, bytes]) -> None:
        for at, kept in weights.items():
            if self.nodes[at].get_data().tobytes() != kept:
                data = self.nodes[at].get_tensor_view().data
                data[...] = np.frombuffer(kept, data.dtype).reshape(data.shape)

    def change_to(self, after: Layers, overwritten: set[int], again: list[Any]) -> Change | None:
        """`after` is a copy that a pass has worked on, and is of no use afterwards."""
        if not self._looks:
            same = self.copy()
            same.model.validate_nodes_and_infer_types()
            self._looks = {at: same._look(node) for at, node in same.nodes.items()}
        after.model.validate_nodes_and_infer_types()
        present, beside = after._number_new_layers()
        looks = {at: after._look(node) for at, node in present.items()}
        before = self._looks
        altered = overwritten & present.keys()
        altered |= {at for at in looks if at < 0 or looks[at].own != before[at].own}
        inputs = {
            at: k.inputs for at, k in looks.items() if at < 0 or k.inputs != before[at].inputs
        }
        gone = [at for at in before if at not in present]
        if not (altered or inputs or gone):
            return None
        scalars = [
            (at, port.get_index())
            for at in altered
            for port in present[at].outputs()
            if port.get_partial_shape().rank == 0
        ]
        asked = [at for node in again if (at := after.number(node)) is not None]
        xml, weights = after._spelled(present, altered) if altered else (b"", b"")
        return Change(xml, weights, inputs, gone, beside, scalars, asked)

    def _number_new_layers(self) -> tuple[dict[int, Any], dict[int, int]]:
        """A new layer's bodies come with it, so they are not entered."""
        present: dict[int, Any] = {}
        beside: dict[int, int] = {}
        models = [self.model]
        for model in models:
            results = (self.number(result) for result in model.get_results())
            old = next((at for at in results if at is not None), None)
            for node in model.get_ordered_ops():
                if (at := self.number(node)) is None:
                    at = self.numbers[node.get_instance_id()] = -1 - len(present)
                    if old is not None and model is not self.model:
                        beside[at] = old
                else:
                    models += _bodies(node)
                present[at] = node
        return present, beside

    def _look(self, node: Any) -> _Look:
        op = node.get_type_name()
        attributes = "" if op == "Constant" or op in _BODIES else repr(node.get_attributes())
        outputs = [
            (port.get_element_type(), str(port.get_partial_shape()), port.get_names())
            for port in node.outputs()
        ]
        sources = [
            (self.numbers[port.get_node().get_instance_id()], port.get_index())
            for port in node.input_values()
        ]
        return _Look(
            () if op == "Result" else (node.get_friendly_name(), attributes, outputs), sources
        )

    def _spelled(self, present: dict[int, Any], wanted: set[int]) -> tuple[bytes, bytes]:
        """The layers as OpenVINO writes them. A name that it made up is left out."""
        for at in wanted:
            name = present[at].get_friendly_name()
            is_made_up = at < 0 and name == present[at].get_name()
            present[at].set_friendly_name(f"{_KEY}{at}{TAG}{'' if is_made_up else name}")
        self._drop_weights(wanted)
        with TemporaryDirectory(prefix="passlens-") as folder:
            path = Path(folder, "after.xml")
            openvino.serialize(self.model, str(path), str(path.with_suffix(".bin")))
            layers = ElementTree.parse(path).iter("layer")
            weights = path.with_suffix(".bin").read_bytes()
        net = ElementTree.Element("net")
        holder = ElementTree.SubElement(net, "layers")
        for layer in [each for each in layers if each.get("name", "").startswith(_KEY)]:
            layer.set("name", layer.attrib["name"].removeprefix(_KEY))
            layer.set("id", f"{len(holder)}")
            holder.append(layer)
        return ElementTree.tostring(net), weights

    def _drop_weights(self, wanted: set[int]) -> None:
        """Writing those that the pass left alone would be most of the cost of a match."""
        for node in self.model.get_ops():
            is_large = node.get_type_name() == "Constant" and node.get_byte_size() > _LARGE_BYTES
            if is_large and self.number(node) not in wanted:
                stand_in = openvino.op.Parameter(
                    node.get_element_type(), node.output(0).partial_shape
                )
                for reader in node.output(0).get_target_inputs():
                    reader.replace_source_output(stand_in.output(0))
                self.model.add_parameters([stand_in])


def _bodies(node: Any) -> list[Any]:
    return [node.get_function(*index) for index in _BODIES.get(node.get_type_name(), ())]


def _all(model: Any) -> Iterator[Any]:
    for node in model.get_ops():
        yield node
        for body in _bodies(node):
            yield from _all(body)

"""Follows OpenVINO's models.

It keeps no node and, between steps, no model: a node that lives on still counts as a reader of
its inputs, which a pass can see.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from ..log import Log
from ..recorder import Recorder, Watcher
from .openvino_items import Layer, NodeEncoder, by_name, item_of, nodes_inside, nodes_of


class LayersWatcher(Watcher):
    """Follows the states that it is shown."""

    dialect = "openvino"

    def __init__(self, name: str) -> None:
        self.name = name
        self.layers: Mapping[str, Layer] = {}
        self._items: dict[tuple[str, Layer], int] = {}

    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        was = self._items
        self._items = {
            each: was[each] if each in was else item_of(log, *each) for each in self.layers.items()
        }
        gone = [item for each, item in was.items() if each not in self._items]
        return gone, [item for each, item in self._items.items() if each not in was]

    def is_abandoned(self) -> bool:
        return False

    def close(self) -> None:
        self.layers = {}


class ModelWatcher(LayersWatcher):
    """Follows a live model, or while `shown` is set a state that the model went through."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.encoder = NodeEncoder()
        self.shown: Mapping[str, Layer] | None = None
        self._handles: list[weakref.ref[Any]] = []
        self._held: Any = None
        self._encoded: dict[int, Layer] = {}
        self._owners: dict[int, int] | None = None
        """By a node's id, that of the outermost node that it is or is in."""

    @property
    def model(self) -> Any:
        return next((each for each in (ref() for ref in self._handles) if each is not None), None)

    @property
    def is_started(self) -> bool:
        return self.number >= 0

    @property
    def owners(self) -> dict[int, int]:
        if self._owners is None:
            self._owners = _owners(nodes_of(self.model))
        return self._owners

    def forget_nodes(self) -> None:
        self._owners = None

    def add_handle(self, model: Any) -> None:
        """Several Python objects may stand for one model."""
        others = (ref for ref in self._handles if ref() is not None and ref() is not model)
        self._handles = [*others, weakref.ref(model)]

    def mark(self, nodes: Iterable[int] | None) -> None:
        """These nodes are about to change, or with None any may."""
        self._held = self.model
        for node in list(self._encoded) if nodes is None else nodes:
            self._encoded.pop(self.owners.get(node, node), None)

    def read(self, log: Log, *, whole: bool) -> Mapping[str, Layer]:
        model, self._held = self.model, None
        if model is None:
            return self.layers
        nodes, known = nodes_of(model), {} if whole else self._encoded
        self._encoded = {
            at: known[at]
            if at in known and all(source in nodes for source, _ in known[at].sources)
            else self.encoder.layer(log, node)
            for at, node in nodes.items()
        }
        self._owners = _owners(nodes)
        return by_name(self._encoded)

    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        self.layers = self.read(log, whole=whole) if self.shown is None else self.shown
        return super().changes(log, whole=whole)

    def is_abandoned(self) -> bool:
        return self.model is None

    def close(self) -> None:
        super().close()
        self._held, self._encoded = None, {}


class Models:
    """The program's models. One that is only loaded and run is never read."""

    def __init__(self, recorder: Recorder, model_type: type) -> None:
        self._recorder, self._type = recorder, model_type
        self.pipelines: Any = None
        self._known: dict[str, ModelWatcher] = {}

    def __call__(self, thing: object) -> ModelWatcher | None:
        """Take note of it, if it is a model."""
        if type(thing).__module__.startswith("openvino") and not isinstance(thing, self._type):
            thing = getattr(thing, "__dict__", {}).get("_Model__model")
        if not isinstance(thing, self._type):
            return None
        model: Any = thing
        self._known = {name: own for name, own in self._known.items() if not own.is_abandoned()}
        own = self._known.setdefault(model.get_name(), ModelWatcher(model.get_friendly_name()))
        own.add_handle(model)
        return own

    @property
    def is_any_started(self) -> bool:
        return any(own.is_started for own in self._known.values())

    def started(self, model: object) -> ModelWatcher | None:
        """The model's watcher, or for a body that of the model around it."""
        own = self(model) if self._recorder.is_listening else None
        if own is not None and not own.is_started:
            ends = [end.get_instance_id() for end in own.model.get_results()[:1]]
            for other in self._alive():
                if other.is_started and any(other.owners.get(end, end) != end for end in ends):
                    return other
            self._recorder.watch(own, "built")
        return own

    def holding(self, node: Any) -> list[ModelWatcher]:
        """The watchers of the models that the node is in. Models may share nodes."""
        at = node.get_instance_id()
        found = [own for own in self._alive() if own.is_started and at in own.owners]
        if found:
            return found
        with self._recorder.quietly():
            waiting = [own for own in self._alive() if at in own.owners]
        if not waiting:
            return []
        self._recorder.watch(own := max(waiting, key=lambda each: len(each.owners)), "built")
        return [own]

    def _alive(self) -> list[ModelWatcher]:
        return [own for own in self._known.values() if not own.is_abandoned()]


def _owners(nodes: Mapping[int, Any]) -> dict[int, int]:
    owners = {at: at for at in nodes}
    for at, node in nodes.items():
        if hasattr(node, "set_function"):
            owners.update((inner.get_instance_id(), at) for inner in nodes_inside(node))
    return owners

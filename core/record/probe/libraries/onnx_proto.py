"""Watches ModelProtos.

A protobuf object does not know its parent. But protobuf hands out the same Python object for a
part for as long as somebody holds it, so each part is held and looked up by its id.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import compress, count, filterfalse
from operator import is_, is_not
from pathlib import Path
from types import ModuleType
from typing import Any

import onnx

from ..hooks import Call
from ..log import Log
from ..recorder import Recorder, Watcher
from .onnx_items import difference, ends_item, model_item, tensor_item

_MESSAGE_EDITS = "__setattr__ CopyFrom MergeFrom Clear ClearField MergeFromString ParseFromString"
_LIST_EDITS = """__setitem__ __delitem__ add append extend insert remove pop clear sort reverse
    MergeFrom"""
_MESSAGES = """ModelProto GraphProto FunctionProto NodeProto AttributeProto TensorProto
    ValueInfoProto TypeProto TensorShapeProto OperatorSetIdProto StringStringEntryProto"""
_EMPTY_OR_NOT = {
    "GraphProto": ("node", "initializer", "input", "output"),
    "FunctionProto": ("node",),
}
_TENSOR_LISTS = ("dims", "float_data", "int32_data", "int64_data", "double_data", "uint64_data")
_ATTRIBUTE = onnx.AttributeProto
_PLAIN_ATTRIBUTES = (_ATTRIBUTE.INT, _ATTRIBUTE.FLOAT, _ATTRIBUTE.STRING)
_LIST_ATTRIBUTES = {
    _ATTRIBUTE.INTS: "ints",
    _ATTRIBUTE.FLOATS: "floats",
    _ATTRIBUTE.STRINGS: "strings",
}
_BUILDERS = ("onnx.helper", "onnx.numpy_helper", "onnx_ir.serde", "google.protobuf.")
"""These modules fill in new messages."""
_MANY = 2
_STARTED = time.time()

_owners: dict[int, _Part] = {}
_watchers: dict[int, ProtoWatcher] = {}


class _Part:
    """An item's message, or a list of those, with all the objects through which it can change."""

    __slots__ = ("edits", "held", "item", "kind", "value", "watcher")

    def __init__(self, watcher: ProtoWatcher, kind: str, value: Any) -> None:
        self.watcher, self.kind, self.value = watcher, kind, value
        self.item = -1
        self.edits = 0
        """How many calls have changed a list since it was last listed."""
        self.held: list[Any] = []

    def hold(self, objects: list[Any]) -> None:
        if len(objects) == len(self.held) and all(map(is_, objects, self.held)):
            return
        for each in self.held:
            if _owners.get(id(each)) is self:
                del _owners[id(each)]
        self.held = objects
        _owners.update(dict.fromkeys(map(id, objects), self))


class ProtoWatcher(Watcher):
    dialect = "onnx"

    def __init__(self, model: Any, folder: Path) -> None:
        self.model, self.folder = model, folder
        self.touched: dict[_Part, None] = {}
        self.on_edit: Callable[[], None] | None = None
        """While this is set it hears of edits in the recorder's place, and must report them."""
        self._loose: dict[_Part, None] = {}
        self._foreseen: dict[str, list[Any]] = {}
        self._root = _Part(self, "model", None)
        self._ends = [_Part(self, kind, None) for kind in ("input", "output")]
        self._lists = [_Part(self, kind, None) for kind in ("function", "weight", "node", "type")]
        self._members: dict[str, dict[int, _Part]] = {each.kind: {} for each in self._lists}
        self._orders: dict[str, list[Any]] = {}
        _watchers[id(model)] = self

    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        touched, self.touched = self.touched, {}
        before: list[int] = []
        if whole or self._root in touched:
            touched.update(dict.fromkeys((self._root, *self._ends, *self._lists)))
            self._distrust_counts()
        for part in self._lists:
            if touched.pop(part, False) is None:
                before += self._list_again(part, touched)
        if whole:
            touched.update((p, None) for each in self._members.values() for p in each.values())
        before += (part.item for part in touched if part.item >= 0)
        for part in touched:
            part.item = self._item_of(part, log)
            if part.value is not None and part.kind != "type":
                self._loose[part] = None
        return difference(before, (part.item for part in touched))

    def hold_insides(self) -> None:
        """This is put off until something unknown is edited, since many parts go before that."""
        for part in self._loose:
            part.hold(_objects_in(part.value))
        self._loose.clear()

    def foresee(self, members: dict[str, list[Any]]) -> None:
        """Take these, by kind, for the graph's own until the next call. They are yet to be so."""
        self._foreseen = {
            kind: list({id(each): each for each in own}.values()) for kind, own in members.items()
        }
        self.touched.update(dict.fromkeys(self._lists))
        self._distrust_counts()

    def is_abandoned(self) -> bool:
        # Each count includes the probe's own references, and that of the call.
        return sys.getrefcount(self.model) <= 3 and sys.getrefcount(self.model.graph) <= 2

    def close(self) -> None:
        members = (part for each in self._members.values() for part in each.values())
        for part in (self._root, *self._ends, *self._lists, *members):
            part.hold([])
        self._members.clear()
        self._orders.clear()
        self.touched.clear()
        self._loose.clear()
        _watchers.pop(id(self.model), None)
        self.model = None

    def _distrust_counts(self) -> None:
        for each in self._lists:
            each.edits = _MANY

    def _list_again(self, listing: _Part, touched: dict[_Part, None]) -> list[int]:
        """Mark the new members as touched, and return the items of those that went."""
        kind, graph = listing.kind, self.model.graph
        if kind == "function":
            members = getattr(self.model, "functions", [])
        else:
            members = {"weight": graph.initializer, "node": graph.node, "type": graph.value_info}[
                kind
            ]
        listing.hold([members])
        order, parts = self._orders.setdefault(kind, []), self._members[kind]
        if listing.edits == 1 and abs(len(members) - len(order)) == 1 and not self._foreseen:
            head, tail = _shared_but_for_one(order, members)
        else:
            members = self._foreseen.get(kind, members)[:]
            head, tail = _shared(order, members)
        old, new = order[head : len(order) - tail], members[head : len(members) - tail]
        order[head : len(order) - tail], listing.edits = new, 0
        now = dict(zip(map(id, new), new))
        fresh = list(filterfalse(parts.__contains__, now))
        gone = [parts.pop(key) for key in map(id, old) if key in parts and key not in now]
        for part in gone:
            part.hold([])
            touched.pop(part, None)
            self._loose.pop(part, None)
        for key in fresh:
            parts[key] = _Part(self, kind, now[key])
            touched[parts[key]] = None
        return [part.item for part in gone]

    def _item_of(self, part: _Part, log: Log) -> int:
        model = self.model
        if part.kind == "model":
            part.hold([model, model.graph, model.opset_import, *model.opset_import])
            return model_item(log, model)
        if part in self._ends:
            ends = getattr(model.graph, part.kind)
            part.hold([ends, *(each for end in ends for each in _objects_in(end))])
            return ends_item(log, part.kind, ends)
        if not part.held:
            part.hold([part.value])
        if part.kind == "weight":
            return tensor_item(log, part.value, self.folder)
        return log.item(part.kind, part.value.SerializeToString())


def _shared(old: list[Any], new: list[Any]) -> tuple[int, int]:
    """How many objects both lists start with, and how many others they both end with."""
    shorter = min(len(old), len(new))
    head = next(compress(count(), map(is_not, old, new)), shorter)
    tail = next(compress(count(), map(is_not, reversed(old), reversed(new))), shorter)
    return head, min(tail, shorter - head)


def _shared_but_for_one(old: list[Any], new: Any) -> tuple[int, int]:
    """The same by bisection, if one object went or came: all those after it have moved."""
    low, high = 0, (shorter := min(len(old), len(new)))
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if old[middle] is new[middle] else (low, middle)
    return low, shorter - low


def _objects_in(message: Any) -> list[Any]:
    found, waiting = [], [message]
    for each in waiting:
        found.append(each)
        kind = type(each)
        if kind is onnx.NodeProto:
            found += (each.input, each.output, attributes := each.attribute)
            waiting += attributes[:]
        elif kind is onnx.TensorProto:  # listing its fields would copy its values
            found += [getattr(each, name) for name in _TENSOR_LISTS]
        elif kind is _ATTRIBUTE and each.type in _LIST_ATTRIBUTES:
            found.append(getattr(each, _LIST_ATTRIBUTES[each.type]))
        elif kind is _ATTRIBUTE and each.type == _ATTRIBUTE.TENSOR:
            waiting.append(each.t)
        elif kind is not _ATTRIBUTE or each.type not in _PLAIN_ATTRIBUTES:
            found += (getattr(each, name) for name in _EMPTY_OR_NOT.get(kind.__name__, ()))
            for field, value in each.ListFields():
                if hasattr(value, "ListFields"):
                    waiting.append(value)
                elif not isinstance(value, (str, bytes, int, float)):
                    found.append(value)
                    waiting += value if field.message_type else ()
    return found


def watcher_of(model: object) -> ProtoWatcher | None:
    return _watchers.get(id(model))


def watcher_holding(part: object) -> ProtoWatcher | None:
    return _owners[id(part)].watcher if id(part) in _owners else None


def watch(
    recorder: Recorder,
    model: Any,
    origin: str,
    parent: Watcher | None = None,
    maker: str = "",
    folder: Path | None = None,
    name: str = "",
) -> ProtoWatcher | None:
    """The model's watcher, which is new unless it has one. An empty model gets none."""
    if not recorder.is_listening or not isinstance(model, onnx.ModelProto):
        return None
    if (watcher := watcher_of(model)) is not None:
        recorder.compare(watcher, maker)
    elif model.graph.node:
        watcher = ProtoWatcher(model, folder or getattr(parent, "folder", Path.cwd()))
        watcher.name = name or model.graph.name
        recorder.watch(watcher, origin, parent, maker)
    return watcher


def hook(recorder: Recorder, module: ModuleType) -> None:
    recorder.stack.hide(Path(module.__file__ or "").parent, but=("tools", "compose.py", "utils.py"))
    recorder.stack.hide(Path(sys.modules["google.protobuf"].__file__ or "").parent)
    recorder.node_types += (onnx.NodeProto, onnx.TensorProto)
    recorder.finders.append(lambda thing: watch(recorder, thing, "built"))
    _Births(recorder).hook()
    _hook_edits(recorder)


def _hook_edits(recorder: Recorder) -> None:
    def before_edit(thing: object) -> None:
        if id(thing) not in _owners and _watchers and recorder.is_listening:
            editor = sys._getframe(2).f_globals.get("__name__", "")
            if not editor.startswith(_BUILDERS):
                recorder.before_unknown_edit()
                for watcher in list(_watchers.values()):
                    watcher.hold_insides()
        part = _owners.get(id(thing))
        if part is not None and recorder.is_listening:
            if part.watcher.on_edit is not None:
                part.watcher.on_edit()
            else:
                recorder.before_edit(part.watcher)
            # Looking at the last edit may have found that this part has left the graph.
            if (part := _owners.get(id(thing))) is not None:
                part.watcher.touched[part] = None
        if part is not None:
            part.edits += 1

    messages = [getattr(onnx, name) for name in _MESSAGES.split()]
    for message in (*messages, onnx.TypeProto.Tensor, onnx.TensorShapeProto.Dimension):
        for name in _MESSAGE_EDITS.split():
            recorder.hooks.before(message, name, before_edit)
    for container in (type(onnx.NodeProto().input), type(onnx.NodeProto().attribute)):
        for name in _LIST_EDITS.split():
            if hasattr(container, name):
                recorder.hooks.before(container, name, before_edit)


class _Births:
    """Hooks the ways in which a program comes by a model, and those in which it hands one on."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._last_serialized: Watcher | None = None

    def hook(self) -> None:
        import onnx.parser

        around = self._recorder.hooks.around
        for name in ("load", "load_model"):
            around(onnx, name, self._loading)
        for name in ("save", "save_model"):
            around(onnx, name, self._saving)
        around(onnx.parser, "parse_model", lambda call: self._making(call, "text"))
        around(onnx.helper, "make_model", lambda call: self._making(call, "built"))
        around(onnx.ModelProto, "ParseFromString", self._parsing)
        around(onnx.ModelProto, "CopyFrom", self._copying)
        around(onnx.ModelProto, "__deepcopy__", self._copying)
        self._recorder.hooks.before(onnx.ModelProto, "SerializeToString", self._serializing)

    @contextmanager
    def _making(self, call: Call, origin: str) -> Iterator[None]:
        with self._recorder.quietly():
            yield
        watch(self._recorder, call.result, origin)

    @contextmanager
    def _loading(self, call: Call) -> Iterator[None]:
        with self._recorder.quietly():
            yield
        if call.result is not None:
            path = _path_of(call.argument(0, "f"))
            folder, name = (path.parent, path.name) if path else (None, "")
            watch(self._recorder, call.result, origin_of(path), folder=folder, name=name)

    @contextmanager
    def _saving(self, call: Call) -> Iterator[None]:
        model = call.argument(0, "proto")
        watcher = watch(self._recorder, model, "built")
        tensors = model.graph.initializer[:] if watcher else ()
        moving = any(each.external_data and each.HasField("raw_data") for each in tensors)
        with self._recorder.quietly():  # it may move the weights out of the model
            yield
        if watcher and (moving or call.kwargs.get("save_as_external_data")):
            path = _path_of(call.argument(1, "f"))
            watcher.folder = path.parent if path else watcher.folder

    @contextmanager
    def _parsing(self, call: Call) -> Iterator[None]:
        """Native code is given bytes, and gives bytes back."""
        yield
        if self._recorder.is_listening:
            callee = self._recorder.stack.frames()[1]
            maker = callee.f_code.co_name if callee else ""
            maker = "" if maker.startswith("load") else maker
            watch(self._recorder, call.args[0], "bytes", self._last_serialized, maker)

    @contextmanager
    def _copying(self, call: Call) -> Iterator[None]:
        is_into = isinstance(call.argument(1, "other_msg"), onnx.ModelProto)
        if is_into and watcher_of(call.args[0]):  # an edit like any other
            yield
            return
        parent = watcher_of(call.args[is_into])
        if parent is not None and self._recorder.is_listening:
            self._recorder.flush()
        with self._recorder.quietly():
            yield
        watch(self._recorder, call.args[0] if is_into else call.result, "copy", parent)

    def _serializing(self, model: Any) -> None:
        self._last_serialized = watch(self._recorder, model, "built") or self._last_serialized


def origin_of(path: Path | None) -> str:
    with suppress(OSError):  # an open file may have lost its name
        if path is not None and path.stat().st_mtime < _STARTED:
            return "file"
    return "new file"


def _path_of(file: Any) -> Path | None:
    name = file if isinstance(file, (str, Path)) else getattr(file, "name", None)
    return Path(name).absolute() if isinstance(name, (str, Path)) else None

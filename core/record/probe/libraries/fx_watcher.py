"""Follows an FX graph, looking only at the nodes that were touched."""

from __future__ import annotations

import json
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch

from ..log import Log
from ..recorder import Watcher
from .fx_items import Plain, Scope, has_several_results, input_of, outputs_of, resolve
from .fx_weights import Weights, stamp, unobserved

_Ref = Callable[[], Any]
_LIFTED = ("PARAMETER", "BUFFER", "CONSTANT_TENSOR")


def weakly(thing: Any) -> _Ref:
    return (lambda: None) if thing is None else weakref.ref(thing)


class _Part:
    """What was last written for a node. `weights` has the path of each by its name."""

    __slots__ = ("is_input", "items", "node", "paths", "weights")

    def __init__(self, node: Any) -> None:
        self.node, self.is_input = weakref.ref(node), node.op == "placeholder"
        self.items: list[int] = []
        self.paths: list[str] = []
        self.weights: dict[str, str] = {}


class FxWatcher(Watcher):
    """It holds the graph only while an edit is pending, so a model's memory is freed as usual."""

    dialect = "torch"

    def __init__(self, graph: Any, source: FxWatcher | None = None, program: Any = None) -> None:
        """A copy has no module at first, nor an ExportedProgram, and borrows its `source`'s.

        `program` is False for a graph that is known to be no program's.
        """
        self.graph, self.source = weakref.ref(graph), source
        self.root: _Ref = source.root if source else weakly(None)
        lender = source if program is None else None
        self.program: _Ref = lender.program if lender else weakly(program or None)
        self.spare: Any = None
        """Where to look for targets that the module is yet to be given."""
        self.bodies: weakref.WeakKeyDictionary[Any, set[_Part]] = weakref.WeakKeyDictionary()
        self.holders: defaultdict[int, set[str]] = defaultdict(set)
        """By the id of a module or a tensor, its paths."""
        self.weights = Weights()
        self.has_changed = self.was_called = self.is_closed = False
        self.is_thorough = True
        """Whether a look at the whole graph reads even large weights that seem unchanged."""
        self._lifted: dict[str, str] = dict(lender._lifted) if lender else {}
        self._results: dict[int, str] = dict(lender._results) if lender else {}
        self._parts: dict[Any, _Part] = {}
        self._readers: defaultdict[str, set[_Part]] = defaultdict(set)
        self._touched: dict[Any, None] = {}
        self._near: dict[Any, None] = {}
        self._doubted: dict[str, bool] = {}
        self._inputs: list[int] = []
        self._mode: object = None
        if source is not None:
            written = source.weights.written
            self.weights.written = {name: written[name] for name in self._lifted if name in written}

    @property
    def module(self) -> Any:
        graph = self.graph()
        owner = None if graph is None else graph.owning_module
        return self.root() if owner is None else owner

    def touch(self, nodes: Iterable[Any]) -> None:
        """Call this before the nodes change, and after they are made."""
        for node in nodes:
            if node.graph is not self.graph():
                owners = (part.node() for part in self.bodies.get(node.graph, ()))
                self._touched.update(dict.fromkeys(filter(None, owners)))
            elif node.op != "root":
                self._touched.update(dict.fromkeys((node, *_sharing_ports(node))))
                if node.next.op != "root":
                    self._touched[node.next] = None

    def suspect_around(self, node: Any) -> None:
        """A rewrite may change the weights beside it in ways that no hook sees."""
        if node.graph is self.graph():
            for source in node.all_input_nodes:
                self._near.update(dict.fromkeys((source, *source.all_input_nodes)))

    def touch_path(self, path: str) -> None:
        """The module or the tensor at this path is about to change."""
        inside = f"{path}."
        for part in self._parts.values():
            paths = (*part.paths, *part.weights.values())
            if any(
                each == path or each.startswith(inside) or path.startswith(f"{each}.")
                for each in paths
            ):
                if (node := part.node()) is not None:
                    self.touch((node, *(node.users if node.op == "get_attr" else ())))
                self._doubted.update(dict.fromkeys(part.weights, True))

    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        graph = self.graph()
        with unobserved():
            if graph is None or (whole and self._parts and self.has_been_trained()):
                return [], []
            if whole:
                self.note_mode()
                self._touched = dict.fromkeys((*graph.nodes, *self._touched))
                self._doubted |= dict.fromkeys(self.weights.written, self.is_thorough)
            is_first = not self._parts
            before, after = self._rewrite(log, graph, whole=whole)
        gone, new = list((before - after).elements()), list((after - before).elements())
        self.has_changed |= bool(gone or new) and not is_first
        return gone, new

    def note_mode(self) -> None:
        self._mode = self._mode_now()

    def has_been_trained(self) -> bool:
        """Or has been put into another mode. Either way it is now another model."""
        return self._mode_now() != self._mode

    def buffer_stamps(self) -> dict[int, object]:
        """Batch norm writes its statistics without a mark, but counts its batches with one."""
        found: dict[int, object] = {}
        with unobserved():
            for module in self.module.modules():
                buffers = [each for each in module._buffers.values() if each is not None]
                found.update(dict.fromkeys(map(id, buffers), tuple(map(stamp, buffers))))
        return found

    def is_abandoned(self) -> bool:
        return self.graph() is None

    def close(self) -> None:
        self.is_closed = True
        self._touched, self._near, self._parts = {}, {}, {}
        self._readers.clear()
        self.bodies.clear()

    def _mode_now(self) -> object:
        module = self.module
        if module is None:
            return self._mode
        learned = [stamp(each) for each in module.parameters() if each.grad is not None]
        return module.training, learned

    def _rewrite(self, log: Log, graph: Any, *, whole: bool) -> tuple[Counter[int], Counter[int]]:
        self.touch([node for node in self._touched if not node._erased])
        self._touch_weights()
        touched, self._touched = self._touched, {}
        before: Counter[int] = Counter()
        after: Counter[int] = Counter()
        for key in [key for key in self._parts if key() is None] if whole else ():
            before.update(self._forget(self._parts.pop(key)))
        has_inputs = whole or any(self._is_end(node) for node in touched)
        if has_inputs:
            self._read_signature()
        names: set[str] = set()
        for node in touched:
            part = self._parts.get(key := weakref.ref(node)) or _Part(node)
            names.update(part.weights)
            before.update(self._forget(part))
            if node._erased:
                self._parts.pop(key, None)
            else:
                self._parts[key] = part
                self._describe(log, part, node)
                after.update(part.items)
        for name in names:
            if not self._readers[name]:
                del self._readers[name]
                self.weights.written.pop(name, None)
        if has_inputs:
            own = (n for n in graph.nodes if n.op == "placeholder" and n.name not in self._lifted)
            before.update(self._inputs)
            self._inputs = [_item(log, "input", [input_of(node) for node in own])]
            after.update(self._inputs)
        return before, after

    def _is_end(self, node: Any) -> bool:
        part = self._parts.get(weakref.ref(node))
        return node.op in ("placeholder", "output") or (part is not None and part.is_input)

    def _touch_weights(self) -> None:
        near, doubted, self._near, self._doubted = self._near, self._doubted, {}, {}
        for node in near:
            if (part := self._parts.get(weakref.ref(node))) and (part.weights or part.paths):
                self._touched[node] = None
                doubted = {**dict.fromkeys(part.weights, False), **doubted}
        for name, surely in doubted.items():
            readers = self._readers.get(name, ())
            path = next((part.weights[name] for part in readers), None)
            tensor = self._lifted_tensor(name) if name in self._lifted else self._find(path)
            if self.weights.doubt(name, tensor, surely=surely):
                self._touched.update(dict.fromkeys(filter(None, (p.node() for p in readers))))

    def _forget(self, part: _Part) -> list[int]:
        for name in part.weights:
            self._readers[name].discard(part)
        items, part.items = part.items, []
        return items

    def _read_signature(self) -> None:
        """An ExportedProgram's weights are among its placeholders, and its writes are outputs."""
        if (program := self.program()) is None:
            return
        signature = program.graph_signature
        self._lifted = {
            s.arg.name: s.target for s in signature.input_specs if s.kind.name in _LIFTED
        }
        specs = enumerate(signature.output_specs)
        self._results = {at: f"{spec.target}.new" for at, spec in specs if spec.target}

    def _lifted_tensor(self, name: str) -> Any:
        program, path = self.program(), self._lifted[name]
        return (
            None if program is None else program.state_dict.get(path, program.constants.get(path))
        )

    def _find(self, path: Any) -> Any:
        found = resolve(self.module, path)
        return resolve(self.spare, path) if found is None else found

    def _describe(self, log: Log, part: _Part, node: Any) -> None:
        was, part.weights, part.paths = part.weights, {}, []
        part.is_input = node.op == "placeholder"

        def weight(name: str, path: str, tensor: Any, *, in_body: bool = False) -> str:
            if was.get(name, path) != path:
                self.weights.written.pop(name, None)
            if tensor is None and name not in self.weights.written:
                return name
            part.weights[name] = path
            self._readers[name].add(part)
            self.holders[id(tensor)].add(path)
            written = self.weights.write(log, name, tensor, in_body=in_body)
            part.items.append(written.item)
            return written.key

        def find(path: str) -> Any:
            part.paths.append(path)
            self._note_holders(path)
            return self._find(path)

        def body(path: str, module: Any) -> Plain:
            self.bodies.setdefault(module.graph, set()).add(part)
            keys: dict[str, str] = {}

            def inner_weight(name: str, own: str, tensor: Any) -> None:
                keys[name] = weight(f"{path}/{name}", f"{path}.{own}", tensor, in_body=True)

            scope = Scope(
                lambda own: find(f"{path}.{own}"),
                inner_weight,
                lambda own, m: body(f"{path}.{own}", m),
            )
            nodes = list(module.graph.nodes)
            return {
                "inputs": [input_of(each) for each in nodes if each.op == "placeholder"],
                "nodes": list(filter(None, map(scope.node, nodes))),
                "weights": keys,
                "outputs": [end for n in nodes if n.op == "output" for end in outputs_of(n, {})],
            }

        if node.op == "output":
            part.items.append(_item(log, "output", outputs_of(node, self._results)))
        elif part.is_input and node.name in self._lifted:
            weight(node.name, self._lifted[node.name], self._lifted_tensor(node.name))
        elif described := Scope(find, weight, body).node(node):
            part.items.append(_item(log, "node", described))
        part.items.append(_item(log, "after", [node.name, node.prev.name]))

    def _note_holders(self, path: str) -> None:
        module, prefix = self.module, ""
        for name in str(path).split("."):
            if not isinstance(module, torch.nn.Module):
                return
            self.holders[id(module)].add(prefix)
            module, prefix = getattr(module, name, None), f"{prefix}.{name}".lstrip(".")
        if isinstance(module, torch.nn.Module):
            for inner, each in module.named_modules(prefix=prefix):
                self.holders[id(each)].add(inner)


def _sharing_ports(node: Any) -> list[Any]:
    """Whether a `getitem` is a port, and its name as one, depend on the source's other readers."""
    found: list[Any] = []
    for source in (node, *node.all_input_nodes):
        if has_several_results(source):
            found += (source, *source.users, *(each for u in source.users for each in u.users))
    return found


def _item(log: Log, kind: str, described: object) -> int:
    return log.item(kind, json.dumps(described).encode())

"""Runs torch's ops on torch itself, and tells checks which nodes cannot be run apart."""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from passlens.core.advice import GIVE_PYTHON
from passlens.core.dialects.runtime import AS_LEFT, BodyInput, Engine, Runtime
from passlens.core.dialects.torch.arguments import Slot, slots, to_plain
from passlens.core.dialects.torch.behaviour import SEES_STRIDES
from passlens.core.dialects.torch.memory import Memory
from passlens.core.dialects.torch.program import Program, unpacked
from passlens.core.dialects.torch.standalone import run_model
from passlens.core.errors import one_line
from passlens.core.graph import (
    CONTROL,
    Array,
    Delta,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    Node,
    Output,
    Value,
)
from passlens.core.graph.ends import model_ends, output_node
from passlens.core.process.child import Child
from passlens.core.process.interpreters import has_library, python_for
from passlens.core.verify.cutout import cut_out
from passlens.core.verify.engines.results import Cause, Data, Failure

_NO_TORCH = "checks run on torch; install passlens[torch]"
_GIVE_PYTHON_VALUES = (
    "Tensor.size",
    "Tensor.dim",
    "Tensor.numel",
    "Tensor.item",
    "builtins.getattr",
)
_MOST_FOLLOWED = 32


class TorchEngine(Engine):
    def __init__(self, timeout: float, python: Path | None) -> None:
        python = python_for("torch", python)
        worker = Path(__file__).with_name("worker") / "interpreter.py"
        self._child = Child("torch", worker, timeout, python)
        self._is_installed = has_library(python, "torch")

    def start(self) -> None:
        if self._is_installed:
            self._child.start()

    def run(self, graph: Graph, feeds: Sequence[Mapping[int, Data]]) -> list[list[Data] | Failure]:
        if not self._is_installed:
            return [Failure(Cause.UNSUPPORTED, f"{_NO_TORCH}, or {GIVE_PYTHON}")] * len(feeds)
        program = Program(graph)
        rows = self._child.ask(program.main, program.constants, [*map(program.feed, feeds)])
        return [
            Failure(Cause.UNSUPPORTED if row[0] else Cause.INVALID, one_line(row[1], 400))
            if isinstance(row, tuple)
            else [*map(unpacked, row)]
            for row in rows
        ]

    def run_node(
        self, graph: Graph, node: Node, inputs: Sequence[Array], lack: str
    ) -> Sequence[Array] | Failure:
        """For a graph that also has nodes of another dialect."""
        results = [Value(node.id, port) for port in range(len(node.outputs))]
        given = dict(zip(filter(None, graph.inputs(node.id)), inputs, strict=True))
        cut = cut_out(graph, [node.id], results, lambda value: Fact())
        (row,) = self.run(cut.graph, [{at: given[value] for at, value in cut.inputs.items()}])
        return row if isinstance(row, Failure) else [np.asarray(each) for each in row]

    def close(self) -> None:
        self._child.close()


class TorchRuntime(Runtime):
    standalone = staticmethod(run_model)

    shares_memory = True

    def __init__(self) -> None:
        super().__init__(engine=TorchEngine)
        self._memories: dict[int, tuple[int, Memory]] = {}

    def replayed(self, graph: Graph, node: int) -> Collection[int]:
        """The earlier writes to what it reads, with the views that lead there, and the makers of
        values that are no arrays."""
        memory, found = self._memory(graph), [node]
        for reader in found:
            needed = set()
            for source in {value.node for value in graph.inputs(reader) if value}:
                if _gives_python_value(graph, source):
                    needed.add(source)
                if (storage := memory.storage(source)).shows_writes:
                    earlier = {
                        w for w in storage.writers - {reader} if graph.levels.reaches(w, reader)
                    }
                    needed |= earlier | _views_behind(memory, [source, *earlier] if earlier else [])
            found += needed.difference(found)
        return found[1:]

    def is_local(self, graph: Graph, nodes: Iterable[int]) -> bool:
        memory = self._memory(graph)
        return not any(each.shows_writes for node in nodes for each in memory.around(node))

    def layout_readers(self, graph: Graph, nodes: Iterable[int]) -> Collection[int]:
        memory, found = self._memory(graph), set[int]()
        for start in nodes:
            paths = [[start]]
            for path in paths:
                if graph[path[-1]].op in SEES_STRIDES:
                    found.update(path)
                if memory.bases(path[-1]) and len(paths) < _MOST_FOLLOWED:
                    edges = (e for e in graph.out_edges(path[-1]) if e.target_port == 0)
                    paths += ([*path, edge.target] for edge in edges)
        return found

    def observed(self, graph: Graph) -> Graph:
        memory = self._memory(graph)
        ends = {end.id for end in model_ends(graph)}
        main = (node.id for node in graph.of_kind(Kind.OP) if node.scope is None)
        written = {each for node in main for each in memory.written(node) if each.shows_writes}
        if not written:
            return graph
        graph = graph.fork()
        for storage in sorted(written, key=lambda each: min(each.holders)):
            for node in graph.in_order(storage.holders):
                if node.kind is not Kind.OP:
                    at, name = graph.next_id, node.label + AS_LEFT
                    end = output_node(at, node.dialect, name, Output(name))
                    graph.apply(Delta(added=(end,), added_edges=(Edge(node.id, 0, at, 0),)))
                    _copy_last(graph, at, storage.writers)
            for at in sorted(ends & storage.readers):
                _copy_last(graph, at, storage.writers)
        return graph

    def body_input(self, graph: Graph, node: Node, owner: Node, position: int) -> BodyInput | None:
        arguments = [to_plain(value) for value in owner.attrs.values()]
        bodies = [
            at for at, each in enumerate(arguments) if isinstance(each, dict) and "body" in each
        ]
        operands: list[tuple[list[Slot], int | None]] = []
        for at, group in enumerate(arguments[bodies[-1] + 1 :] if bodies else ()):
            axis = 0 if (owner.op, at) in (("map_impl", 0), ("scan", 1)) else None
            items = group.get("tuple", [group]) if isinstance(group, dict) else group
            if not isinstance(items, str):
                operands += [
                    (slots(i), axis) for i in (items if isinstance(items, list) else [items])
                ]
        given, axis = operands[position] if position < len(operands) else ([], None)
        sources = dict(enumerate(graph.inputs(owner.id)))
        source = sources.get(given[0].port) if given else None
        return source and BodyInput(source, axis)

    def _memory(self, graph: Graph) -> Memory:
        """One for each graph until it changes, as a tensor may have hundreds of readers who ask."""
        key = id(graph)
        if key not in self._memories:
            weakref.finalize(graph, self._memories.pop, key)
        elif self._memories[key][0] == graph.revision:
            return self._memories[key][1]
        # An unknown op does not run, so its writes could only leave more unchecked.
        self._memories[key] = graph.revision, Memory(weakref.proxy(graph), wary=False)
        return self._memories[key][1]


def _gives_python_value(graph: Graph, node: int) -> bool:
    """A symbolic trace does not tell a size or a dtype from a tensor."""
    pending = [node]
    for each in pending:
        if graph[each].domain in ("operator", "math"):
            if any(slot.type != "tensor" for slot in slots(tuple(graph[each].attrs.values()))):
                return False
            pending += {value.node for value in graph.inputs(each) if value}.difference(pending)
        elif graph[each].full_op not in _GIVE_PYTHON_VALUES:
            return False
    return True


def _views_behind(memory: Memory, nodes: list[int]) -> set[int]:
    for node in nodes:
        nodes += set(memory.bases(node)).difference(nodes)
    return {node for node in nodes if memory.bases(node)}


def _copy_last(graph: Graph, end: int, writers: Iterable[int]) -> None:
    """Have an output take a copy that is made after all the writes."""
    at, source = graph.next_id, graph.inputs(end)[0] or Value(end)
    attrs = {"self": Slot(0).attribute}
    copy = Node(
        at, "clone", Dialect.TORCH, graph[end].label, attrs=attrs, domain="aten", version="default"
    )
    edges = (Edge(*source, at, 0), Edge(at, 0, end, 0))
    waits = (Edge(writer, CONTROL, at, CONTROL) for writer in writers)
    graph.apply(
        Delta(added=(copy,), removed_edges=(Edge(*source, end, 0),), added_edges=(*edges, *waits))
    )

"""Computes tensors of a graph a piece at a time, so that memory stays flat and one op that cannot
run spoils only what depends on it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.errors import PasslensError, one_line
from passlens.core.graph import UNKNOWN, Array, Dialect, Fact, Graph, Kind, Node, Value
from passlens.core.inference.functions import CallStack
from passlens.core.verify.cutout import cut_out, reads
from passlens.core.verify.engines import Cause, Data, Engines, Failure

Results: TypeAlias = tuple[Data | Failure, ...]
"""One tensor, in each sample."""
Kernel: TypeAlias = Callable[[Node, Sequence[Array | None]], Sequence[Array]]

_PIECE_NODES = 256
_PIECE_BYTES = 64 << 20


def size_of(results: Results) -> int:
    parts = (part for data in results for part in (data if isinstance(data, list) else [data]))
    return sum(part.nbytes for part in parts if isinstance(part, np.ndarray))


def fact_of(samples: Sequence[Data | Failure], stated: Fact, dialect: Dialect) -> Fact:
    """The type that covers a tensor's samples."""
    arrays = [data for data in samples if isinstance(data, np.ndarray)]
    if stated.container or not arrays:
        lists = (data[0] for data in samples if isinstance(data, list) and data)
        item = next(lists, np.zeros(0, "f4"))
        return stated if stated.container else definition_of(dialect).runtime.sequence_of(item)
    if len({array.ndim for array in arrays}) > 1:
        return Fact(arrays[0].dtype)
    columns = zip(*(array.shape for array in arrays), strict=True)
    return Fact.of(arrays[0].dtype, (c[0] if len(set(c)) == 1 else UNKNOWN for c in columns))


@dataclass
class Evaluator:
    """`kernels` are the user's, by op. They come before any engine."""

    engines: Engines
    kernels: Mapping[str, Kernel]
    give_way: Callable[[], None] | None = None
    """Called before each piece of a computation, which it can hold up."""
    stack: CallStack = ()
    """The calls whose attributes a function's nodes take."""
    node_by_node: bool = False
    """Whether each tensor is stored in its own type, where an engine might keep a wider one."""

    def compute(
        self,
        graph: Graph,
        wanted: Sequence[Value],
        given: Callable[[Value], Results | None],
        samples: int,
        keep: Callable[[Value, Results], None] | None = None,
    ) -> list[Results]:
        """Work back from `wanted` to what `given` knows. `keep` is shown each tensor on the way."""
        return _Job(self, graph, samples, keep).run(wanted, given)


class _Job:
    def __init__(
        self,
        evaluator: Evaluator,
        graph: Graph,
        samples: int,
        keep: Callable[[Value, Results], None] | None,
    ) -> None:
        self._evaluator = evaluator
        self._graph = graph
        self._samples = samples
        self._keep = keep
        self._live: dict[Value, Results] = {}
        self._uses: Counter[Value] = Counter()
        self._reads: dict[int, list[Value]] = {}

    def run(
        self, wanted: Sequence[Value], given: Callable[[Value], Results | None]
    ) -> list[Results]:
        order = self._plan(wanted, given)
        at, length = 0, _PIECE_NODES if self._keep is None else 16
        while at < len(order):
            if self._evaluator.give_way:
                self._evaluator.give_way()
            piece = self._next_piece(order[at : at + length])
            produced = self._run_piece(piece)
            at += len(piece)
            length = (
                max(length // 2, 1) if produced > _PIECE_BYTES else min(length * 2, _PIECE_NODES)
            )
        return [self._results(value) for value in wanted]

    def _plan(self, wanted: Sequence[Value], given: Callable[[Value], Results | None]) -> list[int]:
        """The nodes to run, each after those that it reads."""
        graph, order = self._graph, []
        self._uses.update(wanted)
        stack = [(value, False) for value in reversed(wanted)]
        while stack:
            value, ready = stack.pop()
            node = graph[value.node]
            if ready:
                order.append(node.id)
            elif value in self._live or node.id in self._reads:
                continue
            elif (known := given(value)) is not None:
                self._live[value] = known
            elif node.kind is Kind.CONSTANT:
                continue
            elif node.kind is not Kind.OP or node.closes_loop or node.id in graph.levels.on_cycle:
                lack = Failure(Cause.UNSUPPORTED, f'there is no value for "{node.label}"')
                self._live[value] = (lack,) * self._samples
            else:
                self._reads[node.id] = sources = reads(graph, node.id)
                self._uses.update(sources)
                stack += [(value, True), *((source, False) for source in reversed(sources))]
        return order

    def _next_piece(self, nodes: list[int]) -> list[int]:
        if self._evaluator.node_by_node:
            return nodes[:1]
        weights = 0
        for count, node in enumerate(nodes):
            if self._graph[node].full_op in self._evaluator.kernels or weights > _PIECE_BYTES:
                return nodes[: max(count, 1)]
            sources = (self._graph[value.node].data for value in self._reads[node])
            weights += sum(data.nbytes for data in sources if data is not None)
        return nodes

    def _run_piece(self, piece: list[int]) -> int:
        """Run the nodes, and return how many bytes they gave."""
        graph = self._graph
        inner = Counter(value for node in piece for value in self._reads[node])
        outputs = [value for node in piece for value in self._outputs(node, inner)]
        results = self._execute(piece, outputs, range(self._samples))
        for value in outputs:
            self._live[value] = results[value]
            if self._keep is not None:
                self._keep(value, results[value])
        self._uses.subtract(inner)
        for value in (*inner, *outputs):
            if self._uses[value] <= 0 and value.node in graph:
                self._live.pop(value, None)
        return sum(map(size_of, results.values()))

    def _outputs(self, node: int, inner: Counter[Value]) -> list[Value]:
        values = (Value(node, port) for port in range(len(self._graph[node].outputs)))
        if self._keep is None:
            return [value for value in values if self._uses[value] > inner[value]]
        return [value for value in values if self._uses[value] or any(self._graph.readers(value))]

    def _execute(
        self, piece: list[int], outputs: list[Value], samples: Collection[int]
    ) -> dict[Value, Results]:
        """If the piece fails as a whole, its halves are tried, down to the node at fault."""
        members = set(piece)
        sources = {v for node in piece for v in self._reads[node] if v.node not in members}
        fed = {value: self._live[value] for value in sources if value in self._live}
        rows: dict[int, Sequence[Data] | Failure] = {}
        for sample in samples:
            for results in fed.values():
                if isinstance(failure := results[sample], Failure):
                    rows[sample] = failure
        runnable = [sample for sample in samples if sample not in rows]
        rows |= zip(runnable, self._call(piece, outputs, fed, runnable), strict=True)
        failed = [sample for sample, row in rows.items() if isinstance(row, Failure)]
        retried: dict[Value, Results] = {}
        if failed and len(piece) > 1 and not self._all_spoilt(piece, fed, failed):
            for half in (piece[: len(piece) // 2], piece[len(piece) // 2 :]):
                own = set(half)
                later = {v for node in piece if node not in own for v in self._reads[node]}
                needed = sorted(value for value in later.union(outputs) if value.node in own)
                found = self._execute(half, needed, failed)
                retried |= found
                self._live |= found

        absent = definition_of(self._graph.info.format).runtime.absent

        def pick(value: Value, at: int, sample: int) -> Data | Failure:
            row = rows.get(sample)
            if isinstance(row, Failure):
                return retried[value][sample] if retried else row
            return None if row is None else absent if row[at] is None else row[at]

        everything = range(self._samples)
        return {v: tuple(pick(v, at, s) for s in everything) for at, v in enumerate(outputs)}

    def _all_spoilt(
        self, piece: list[int], fed: Mapping[Value, Results], samples: list[int]
    ) -> bool:
        spoilt = {v for v, r in fed.items() if all(isinstance(r[s], Failure) for s in samples)}
        nodes: set[int] = set()
        for node in piece:
            if not any(value in spoilt or value.node in nodes for value in self._reads[node]):
                return False
            nodes.add(node)
        return True

    def _call(
        self,
        piece: list[int],
        outputs: list[Value],
        fed: Mapping[Value, Results],
        samples: list[int],
    ) -> Sequence[Sequence[Data] | Failure]:
        if not samples or not outputs:
            return [()] * len(samples)
        graph, first = self._graph, self._graph[piece[0]]
        try:
            if first.full_op in self._evaluator.kernels:
                return [self._call_kernel(first, outputs, sample) for sample in samples]

            def fact(value: Value) -> Fact:
                stated = graph[value.node].outputs[value.port].stated or Fact()
                return fact_of(
                    [fed[value][sample] for sample in samples], stated, graph.info.format
                )

            cut = cut_out(graph, piece, outputs, fact, fed, self._evaluator.stack)
        except PasslensError as error:  # weights that cannot be read
            return [Failure(Cause.UNSUPPORTED, str(error))] * len(samples)
        feeds = [{n: _data(fed[value][s]) for n, value in cut.inputs.items()} for s in samples]
        rows = self._evaluator.engines.run(cut.graph, feeds)
        if len(piece) > 1:
            return rows
        return [_at(first, row) if isinstance(row, Failure) else row for row in rows]

    def _call_kernel(self, node: Node, outputs: list[Value], sample: int) -> list[Data] | Failure:
        inputs = [self._results(v)[sample] if v else None for v in self._graph.inputs(node.id)]
        arrays = [data.copy() if isinstance(data, np.ndarray) else None for data in inputs]
        try:
            results = self._evaluator.kernels[node.full_op](node, arrays)
            return [results[value.port] for value in outputs]
        except Exception as error:
            return Failure(
                Cause.CRASHED, f"the kernel for {node.full_op} failed: {one_line(error)}"
            )

    def _results(self, value: Value) -> Results:
        if value in self._live:
            return self._live[value]
        node = self._graph[value.node]
        if node.data is None or not node.data.readable:
            lack = Failure(Cause.UNSUPPORTED, f'the data of "{node.label}" cannot be read')
            return (lack,) * self._samples
        return (node.data.array,) * self._samples


def _data(result: Data | Failure) -> Data:
    return None if isinstance(result, Failure) else result


def _at(node: Node, failure: Failure) -> Failure:
    return Failure(failure.cause, f"{node.label}: {failure.message}")

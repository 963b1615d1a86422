"""For each op of the original, the nodes of the other model that stand for it.

A conversion belongs to the op whose result it converts, so a bad scale has one owner. That of a
model's input belongs to the first op that reads it. A dynamic quantiser has no scale to get wrong,
and is part of each op that reads it.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import ml_dtypes
import numpy as np

from passlens.core.accuracy.anchors import SCALING, Anchors, Side, results
from passlens.core.dialects.quantisation import Conversion, Encoding
from passlens.core.dialects.traits import Trait
from passlens.core.errors import UsageError
from passlens.core.graph import Array, DType, Fact, Graph, Kind, Node, Value
from passlens.core.graph.ends import model_inputs, model_outputs
from passlens.core.verify.compare import is_float

_NAMES_SHOWN = 4


@dataclass(frozen=True, slots=True)
class Pair:
    """A tensor of the original, and one that stands for it.

    `encoding` is that of the last quantiser on its way. If it `is_stored`, it holds that
    quantiser's integers, and otherwise real numbers. If the original goes on to clip the tensor to
    `bounds`, a quantiser need not cover more. An input `is_passed_on` if its reader only moves it
    and quantises it again in the same steps, which adds no noise to what it has.
    Transposing `after` by `axes` gives the layout of `before`.
    """

    before: Value
    after: Value
    encoding: Encoding | None = None
    is_stored: bool = False
    bounds: tuple[float, float] | None = None
    is_passed_on: bool = False
    axes: tuple[int, ...] = ()

    def real(self, data: Array) -> Array:
        """The values of `after` as real numbers."""
        real = self.encoding.decode(data) if self.encoding and self.is_stored else data
        return real.transpose(self.axes) if self.axes and real.ndim == len(self.axes) else real

    def held(self, exact: Array, dtype: DType) -> Array:
        """The values of `before` as `after` holds them at best, with no overflow."""
        if self.axes and exact.ndim == len(self.axes):
            exact = np.asarray(exact.transpose(np.argsort(self.axes)), order="C")
        if self.encoding and self.is_stored and exact.dtype != dtype:
            return self.encoding.encode(exact).astype(dtype)
        if self.encoding and self.is_passed_on:
            exact = self.encoding.decode(self.encoding.encode(exact))
        if exact.dtype == dtype:
            return exact
        if is_float(dtype) and is_float(exact.dtype) and dtype.itemsize <= exact.dtype.itemsize:
            most = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
            exact = np.where(np.isinf(exact), exact, np.clip(exact, -most, most))
        return exact.astype(dtype)


@dataclass(frozen=True, slots=True)
class WeightPair:
    """A weight of the original, and the input of a node of the other model that takes it.

    If later ops were folded into it, they multiplied it by `factor`.
    """

    before: Value
    reader: int
    port: int
    factor: Array | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Counterpart:
    """`ops` of the original, in order, and the `nodes` of the other model that stand for them.

    `lead` is the op that is named for them all, and `head` the node that does its work. `nodes`
    has no constants, but has the ops that prepare weights. Those, and dynamic quantisers, may be
    in other counterparts too. `inputs` are the tensors that `nodes` read from outside, and `reads`
    those that `ops` do. `results` has a pair for each form in which other nodes read a result.
    `charged` are the forms of the model's inputs whose conversions are among `nodes`.
    """

    ops: tuple[int, ...]
    lead: int
    nodes: tuple[int, ...]
    head: int
    inputs: tuple[Pair, ...]
    reads: tuple[Value, ...]
    results: tuple[Pair, ...]
    weights: tuple[WeightPair, ...] = ()
    charged: tuple[Pair, ...] = ()


@dataclass(frozen=True)
class Pairing:
    """`counterparts` are in the order in which they run, and `outputs` are by name.

    `unpaired` and `unpaired_after` are the ops of each model that are in no counterpart, less
    those that only prepare weights.
    """

    before: Graph
    after: Graph
    inputs: tuple[Pair, ...]
    outputs: Mapping[str, Pair]
    counterparts: tuple[Counterpart, ...]
    unpaired: tuple[int, ...] = ()
    unpaired_after: tuple[int, ...] = ()
    tensors: Mapping[Value, Pair] = field(default_factory=dict)
    """By each paired tensor of `after`, in the order in which they are made."""

    @cached_property
    def of_op(self) -> Mapping[int, Counterpart]:
        """By the id of an op of the original."""
        return {op: each for each in self.counterparts for op in each.ops}


def pair(before: Graph, after: Graph) -> Pairing:
    """Raises UsageError if the models take different inputs."""
    return _Pairer(Side(before), Side(after), paired_inputs(before, after)).pairing()


def paired_inputs(before: Graph, after: Graph) -> dict[Value, Value]:
    """For each input of `after`, that of `before`. One with a default value is a weight."""
    ours, theirs = (
        {node.label: node for node in model_inputs(graph) if node.data is None}
        for graph in (before, after)
    )
    if ours.keys() != theirs.keys():
        first, second = (
            _listed([name for name in one if name not in other])
            for one, other in ((ours, theirs), (theirs, ours))
        )
        raise UsageError(
            f"the models have different inputs: the first has {first} where the second has {second}"
        )
    for name, node in ours.items():
        a, b = ((each.outputs[0].stated or Fact()).shape for each in (node, theirs[name]))
        if a is None or b is None:
            continue
        sizes = [(x, y) for x, y in zip(a, b, strict=False) if type(x) is type(y) is int]
        if len(a) != len(b) or any(x != y for x, y in sizes):
            raise UsageError(f'the models have different inputs: "{name}" is {a} and then {b}')
    return {Value(theirs[name].id): Value(node.id) for name, node in ours.items()}


def _listed(names: list[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:_NAMES_SHOWN]) or "none"
    return shown + (f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else "")


class _Pairer:
    def __init__(self, before: Side, after: Side, inputs: Mapping[Value, Value]) -> None:
        self._before, self._after, self._inputs = before, after, inputs
        self._anchors = Anchors(before, after, inputs)
        self._paired = set(self._anchors.stands_for.values())
        self._pairs: dict[Value, Pair] = {}
        self._owned: set[int] = set()
        self._claimed: set[int] = set()
        self._places = [{node: at for at, node in enumerate(s.reads)} for s in (before, after)]
        for value, twin in self._anchors.stands_for.items():
            encoding, is_stored = self._encoding(value)
            bounds = before.bounds(twin) if encoding else None
            self._pairs[value] = Pair(twin, value, encoding, is_stored, bounds)

    def pairing(self) -> Pairing:
        before, after = self._before, self._after
        heads = self._anchors.heads
        counterparts = [self._counterpart(n, heads[n.id]) for n in after.ops if n.id in heads]
        ours, theirs = model_outputs(before.graph), model_outputs(after.graph)
        if ours.keys().isdisjoint(theirs) and len(ours) == len(theirs):
            theirs = dict(zip(ours, theirs.values(), strict=True))
        outputs = {
            name: Pair(value, theirs[name], *self._encoding(theirs[name]))
            for name, value in ours.items()
            if name in theirs
        }
        used = {node for each in counterparts for node in each.nodes} | {*self._anchors.conversions}
        return Pairing(
            before.graph,
            after.graph,
            tuple(self._pairs[value] for value in self._inputs),
            outputs,
            tuple(each for each in counterparts if each.ops),
            tuple(node.id for node in before.ops if node.id not in self._claimed),
            tuple(node.id for node in after.ops if node.id not in used),
            self._pairs,
        )

    def _encoding(self, value: Value) -> tuple[Encoding | None, bool]:
        after = self._after
        graph, quantisation, node = after.graph, after.quantisation, after.graph[value.node]
        conversion = self._anchors.conversions.get(node.id)
        if conversion is None and quantisation.conversion(node):
            return None, False  # the original has it too, and holds the same integers
        if stated := quantisation.result_encoding(graph, value, after.constant):
            return stated, conversion is not Conversion.FAKE
        if conversion is Conversion.DEQUANTISE:
            return quantisation.operand_encoding(graph, node, 0, after.constant), False
        sources = after.reads.get(node.id)
        source = self._pairs.get(sources[0]) if sources else None
        if conversion:
            return (source.encoding, source.is_stored) if source else (None, False)
        # Ops such as Reshape and MaxPool hand integers on, and a later op says what they mean.
        twin = self._anchors.stands_for.get(value)
        if twin is None or self._is_read_as_stored(twin):
            return None, False
        for edge in graph.readers(value):
            reader, port = graph[edge.target], edge.target_port
            if taken := quantisation.operand_encoding(graph, reader, port, after.constant):
                return taken, True
        if source and source.is_stored and quantisation.keeps_encoding(node):
            return source.encoding, True
        return None, False

    def _is_read_as_stored(self, twin: Value) -> bool:
        """Whether the original holds integers here too."""
        before = self._before
        return any(
            before.quantisation.conversion(reader) is Conversion.DEQUANTISE
            for reader in before.readers[twin]
        )

    def _counterpart(self, last: Node, head: Node) -> Counterpart:
        before, after, pairs = self._before, self._after, self._pairs
        roots = [value for value in results(last) if value in pairs]
        ops, reads = region_above(
            before, [pairs[value].before.node for value in roots], self._paired
        )
        ops = sorted(set(ops) - self._claimed, key=self._places[0].__getitem__)
        self._claimed.update(ops)
        nodes, sources = region_above(after, [last.id], pairs)
        inputs, charged = [], []
        for source in sources:
            chain = self._unowned_chain(source)
            nodes += chain
            charged += [pairs[source]] if chain else []
            inputs.append(pairs[after.reads[chain[-1]][0] if chain else source])
        forms = []
        for value in roots:
            readers = after.readers[value]
            converting = [node.id for node in readers if self._converts(node, value)]
            nodes += converting
            roots += map(Value, converting)
            if len(converting) < len(readers) or not (readers or value.port):
                forms.append(pairs[value])
        if after.quantisation.keeps_encoding(head):
            inputs = [replace(each, is_passed_on=_is_passed_on(each, forms)) for each in inputs]
        kind = after.operation(head).op
        alike = [op for op in ops if before.operation(before.graph[op]).op == kind]
        lead = (alike or ops[-1:] or [-1])[0]
        # Weights differ on purpose if only the original has folded a scaling into them.
        scalings = {each.id for each in after.foldable_chain(head)[1:] if SCALING.includes(each)}
        is_scaled = scalings.intersection(nodes).difference(after.operation(head).tail)
        return Counterpart(
            tuple(ops),
            lead,
            tuple(sorted({*nodes, *self._preparing(nodes)}, key=self._places[1].__getitem__)),
            head.id,
            tuple(dict.fromkeys(inputs)),
            tuple(reads),
            tuple(forms),
            tuple(self._weights(ops, lead, head)) if alike and not is_scaled else (),
            tuple(charged),
        )

    def _converts(self, node: Node, value: Value) -> bool:
        return node.id in self._anchors.conversions and self._after.reads[node.id][0] == value

    def _unowned_chain(self, value: Value) -> list[int]:
        """The conversions from an input of the model to this tensor, for their first reader."""
        chain = []
        while value.node in self._anchors.conversions and value.node not in self._owned:
            chain.append(value.node)
            value = self._after.reads[value.node][0]
        if self._pairs[value].before not in self._inputs.values():
            return []
        self._owned.update(chain)
        return chain

    def _preparing(self, nodes: Iterable[int]) -> list[int]:
        after, found = self._after, list(nodes)
        seen = set(found)
        for node in found:
            for source, _ in after.reads[node]:
                if source in after.fixed and after.reads[source] and source not in seen:
                    seen.add(source)
                    found.append(source)
        return found

    def _weights(self, ops: list[int], lead: int, head: Node) -> list[WeightPair]:
        before, after = self._before, self._after
        graph, node = before.graph, before.graph[lead]
        scaling = [
            graph[op]
            for op in ops
            if op != lead and not Trait.ADD.includes(graph[op])
            if any((data := graph[v.node].data) and data.size > 1 for v in before.reads[op])
        ]
        ours = [v for v in before.operands(node) if v and v.node in before.fixed]
        theirs = zip(after.operation(head).ports, after.operands(head), strict=True)
        ports = [port for port, value in theirs if value and value.node in after.fixed]
        weights = [WeightPair(v, head.id, port) for v, port in zip(ours, ports, strict=False)]
        if not scaling:
            return weights
        # Other weights were folded into these, which changes them on purpose.
        factor = before.quantisation.folded_factor(graph, node, scaling, before.constant)
        return [] if factor is None else [replace(each, factor=factor) for each in weights[:1]]


def _is_passed_on(source: Pair, forms: Iterable[Pair]) -> bool:
    encoding = None if source.is_stored else source.encoding
    return encoding is not None and any(encoding.equals(each.encoding) for each in forms)


def region_above(
    side: Side, ends: list[int], paired: Container[Value]
) -> tuple[list[int], list[Value]]:
    """The ops from some nodes back to paired tensors, and those tensors."""
    nodes, sources = list(dict.fromkeys(ends)), dict[Value, None]()
    seen = set(nodes)
    for node in nodes:
        for value in side.reads[node]:
            if value in paired:
                sources[value] = None
            elif value.node not in seen and value.node not in side.fixed:
                seen.add(value.node)
                nodes += [value.node] if side.graph[value.node].kind is Kind.OP else []
    return nodes, list(sources)

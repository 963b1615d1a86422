"""Finds the tensor of the original that each tensor of a quantised model stands for.

It goes down from the inputs. A name is believed if the structure bears it out. With no such name,
an op is paired with one of its kind that reads the same tensors. Where ops were split or
replaced, it finds its way again at the next weight that it recognises.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.quantisation import Conversion, Operation
from passlens.core.dialects.traits import Trait
from passlens.core.graph import Array, Graph, Kind, Node, Value
from passlens.core.verify.cutout import reads

_SUFFIX = re.compile(r"[_./:][A-Za-z][^_./:]*$")
_MOST_FUSED = 96
_SMALL = 64
_SAMPLED = 4096
_RECOGNISED = 0.7
SCALING = Trait.MULTIPLY | Trait.DIVIDE
_AFFINE = SCALING | Trait.ADD | Trait.SUBTRACT


class Side:
    """One of the two models, with its ops sorted into weights and the rest."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.quantisation = definition_of(graph.info.format).quantisation
        self.fixed: set[int] = set()
        """The nodes whose results do not depend on the inputs."""
        self.ops: list[Node] = []
        """The other ops of the top level, each after those that it reads."""
        self.reads: dict[int, list[Value]] = {}
        self.readers: defaultdict[Value, list[Node]] = defaultdict(list)
        self.named: dict[str, Value] = {}
        for node in map(graph.__getitem__, sorted(graph.ids, key=graph.levels.__getitem__)):
            if node.scope is not None or node.kind is Kind.FUNCTION:
                continue
            self.reads[node.id] = sources = reads(graph, node.id)
            for source in dict.fromkeys(sources):
                self.readers[source].append(node)
            is_derived = node.kind is Kind.OP and all(v.node in self.fixed for v in sources)
            if is_derived or node.kind is Kind.CONSTANT or node.data is not None:
                self.fixed.add(node.id)
            elif node.kind is Kind.OP:
                self.ops.append(node)
                self.named.update((graph.tensor_name(value), value) for value in results(node))

    def operation(self, node: Node) -> Operation:
        return self.quantisation.operation(self.graph, node)

    def operands(self, node: Node) -> list[Value | None]:
        inputs = self.graph.inputs(node.id)
        return [inputs[port] if port < len(inputs) else None for port in self.operation(node).ports]

    def constant(self, value: Value) -> Array | None:
        data = self.graph[value.node].data
        return data.array if data is not None and data.readable else None

    def bounds(self, value: Value) -> tuple[float, float] | None:
        """What a tensor is clipped to by its only reader, if it is."""
        readers = self.readers[value]
        is_alone = len(readers) == 1 and self.reads[readers[0].id][0] == value
        return self.quantisation.bounds(self.graph, readers[0], self.constant) if is_alone else None

    def foldable_chain(self, node: Node) -> list[Node]:
        """A node, and the only readers after it that a quantiser or an optimiser may fold in."""
        chain, value = [node], Value(node.id)
        while len(self.readers[value]) == 1 and value.node not in self.graph.levels.on_cycle:
            (reader,) = self.readers[value]
            is_alone = all(v == value or v.node in self.fixed for v in self.reads[reader.id])
            is_foldable = _AFFINE.includes(reader) or reader.full_op in self.quantisation.absorbed
            if is_alone and is_foldable:
                chain.append(reader)
            elif not self.quantisation.conversion(reader):
                break
            value = Value(reader.id)
        return chain

    def origin(self, value: Value) -> Value:
        """The tensor from which this one comes by conversions alone."""
        while self.quantisation.conversion(self.graph[value.node]) and self.reads.get(value.node):
            if value.node in self.graph.levels.on_cycle:
                break
            value = self.reads[value.node][0]
        return value


def results(node: Node) -> list[Value]:
    return [Value(node.id, port) for port in range(len(node.outputs))]


class Anchors:
    """`stands_for` maps tensors of `after` to those of `before`, starting from `inputs`.

    `conversions` are the nodes that only change such a tensor's representation. `heads` gives, for
    each other node with a paired result, the op that does the work: itself, or an integer sum.
    """

    def __init__(self, before: Side, after: Side, inputs: Mapping[Value, Value]) -> None:
        self._before, self._after = before, after
        self._implied: dict[Value, Value] = {}
        """The inputs of ops that were recognised by their weights. They count as names."""
        self._walk(inputs)
        if self._implied:
            self._walk(inputs)

    def _walk(self, inputs: Mapping[Value, Value]) -> None:
        self.stands_for = dict(inputs)
        self.conversions: dict[int, Conversion] = {}
        self.heads: dict[int, Node] = {}
        self._taken = set(inputs.values())
        self._passed: set[int] = set()
        self._behind: dict[int, set[Value]] = {}
        for node in self._after.ops:
            if node.id not in self._passed and not self._converts(node):
                self._pair(node)

    def _converts(self, node: Node) -> bool:
        after = self._after
        conversion = after.quantisation.conversion(node)
        if conversion is None or self._is_original(node):
            return False
        source = self.stands_for.get(after.reads[node.id][0])
        if source is None or conversion is Conversion.DYNAMIC:
            self._behind[node.id] = self._sources(after.reads[node.id])
            return True
        for twin in self._before.readers[source]:
            is_free = Value(twin.id) not in self._taken and twin.tensor_name(0) not in after.named
            if twin.full_op == node.full_op and is_free and not self._named(Value(node.id)):
                return False
        self.conversions[node.id] = conversion
        self.stands_for[Value(node.id)] = source
        return True

    def _is_original(self, node: Node) -> bool:
        """Whether the original has this conversion too, which makes it an op like any other."""
        twin = self._before.named.get(node.tensor_name(0))
        if twin is None or twin in self._taken:
            return bool(node.name) and (node.name, node.full_op) in self._node_names
        return self._before.graph[twin.node].full_op == node.full_op

    @cached_property
    def _node_names(self) -> set[tuple[str, str]]:
        return {(node.name, node.full_op) for node in self._before.ops}

    def _pair(self, node: Node) -> None:
        after = self._after
        operation = after.operation(node)
        last = after.graph[operation.tail[-1]] if operation.tail else node
        self._passed.update(operation.tail)
        operands = after.operands(node)
        is_plain = len(operands) == len(after.graph.inputs(node.id))
        sources = self._sources(after.reads[node.id] if is_plain else operands)
        found = {
            value: twin
            for value in results(last)
            if (twin := self._named(value)) and self._follows(twin, operation.op, sources)
        }
        like = None if found else self._alike(node, operation.op, sources) or self._further(node)
        named = found.get(Value(last.id))
        same = self._before.graph[named.node] if named else like
        if same and (ends := self._past_scaling(last, same)):
            last, like = ends
            found = {Value(last.id): Value(like.id)}
        elif like:
            last = self._with_bias(node, last, like)
            found = dict(zip(results(last), results(like), strict=False))
            found[Value(last.id)] = self._with_absorbed(node, Value(last.id), Value(like.id))
            if any(self._is_elsewhere(twin, value) for value, twin in found.items()):
                found = {}
        elif named and self._before.bounds(named):
            # A result may keep its name when its range takes the place of a Relu.
            found[Value(last.id)] = self._with_absorbed(node, Value(last.id), named)
        self._behind[last.id] = sources
        if found:
            self._passed.add(last.id)
            self.heads[last.id] = node
            self.stands_for |= found
            self._taken.update(found.values())

    def _sources(self, values: Sequence[Value | None]) -> set[Value]:
        """The nearest paired tensors at or above these, as tensors of the original."""
        found: set[Value] = set()
        for value in filter(None, values):
            twin = self.stands_for.get(value)
            found |= {twin} if twin else self._behind.get(value.node, set())
        return found

    def _family(self, value: Value) -> list[Value]:
        """A tensor and its other representations."""
        family, after = [value], self._after
        for member in family:
            for node in after.readers[member]:
                converts = after.quantisation.conversion(node) and after.reads[node.id][0] == member
                if converts and not self._is_original(node):
                    family.append(Value(node.id))
        return family

    def _named(self, value: Value) -> Value | None:
        """The free tensor of the original that has this one's name, or its name less suffixes."""
        if (implied := self._implied.get(value)) and implied not in self._taken:
            return implied
        names = [self._after.graph.tensor_name(member) for member in self._family(value)]
        stems = (stem for name in names for stem in _stems(name) if stem not in self._after.named)
        for candidates in (names, stems):
            for name in candidates:
                if (twin := self._before.named.get(name)) and twin not in self._taken:
                    return twin
        return None

    def _is_elsewhere(self, twin: Value, value: Value) -> bool:
        """Whether a later op of another kind has the name, as when one op was split in several."""
        other = self._after.named.get(self._before.graph.tensor_name(twin))
        if other is None or other in self._family(value):
            return False
        later = self._after.graph[self._after.origin(other).node]
        is_next = any(later in self._after.readers[member] for member in self._family(value))
        return is_next and later.op != self._before.graph[twin.node].op

    def _follows(self, twin: Value, op: str, sources: set[Value]) -> bool:
        """Whether a few ops of the original, with one of this kind at most, lead there."""
        before = self._before
        region, reached, alike = [twin.node], set(), 0
        for node in region:
            for value in before.reads[node]:
                if value in self._taken:
                    reached.add(value)
                elif value.node not in before.fixed and value.node not in region:
                    region.append(value.node)
            alike += before.operation(before.graph[node]).op == op
            if len(region) > _MOST_FUSED:
                return not self._candidates(op, sources)
        if sources <= reached and alike == 1:
            return True
        return not self._candidates(op, sources)

    def _candidates(self, op: str, sources: set[Value]) -> list[Node]:
        """The free ops of the original that are of this kind and read just these tensors."""
        before, number = self._before, self._numbers
        wanted = {number.get(source, source) for source in sources}
        return [
            node
            for node in (self._readers_by_number[min(wanted)] if wanted else ())
            if Value(node.id) not in self._taken
            and before.operation(node).op == op
            and wanted
            == {number.get(v, v) for v in before.reads[node.id] if v.node not in before.fixed}
        ]

    @cached_property
    def _numbers(self) -> dict[Value, Value]:
        """For each tensor of the original, the first that is computed in the same way."""
        before, numbers, first = self._before, dict[Value, Value](), dict[object, Node]()

        def key(value: Value) -> object:
            data = before.graph[value.node].data
            return data if data is not None and data.size <= _SMALL else numbers.get(value, value)

        for node in before.ops:
            sources = before.reads[node.id]
            if Trait.IDENTITY.includes(node):
                numbers[Value(node.id)] = numbers.get(sources[0], sources[0])
                continue
            recipe = node.full_op, repr(node.attrs), tuple(map(key, sources))
            numbers.update(
                zip(results(node), results(first.setdefault(recipe, node)), strict=False)
            )
        return numbers

    @cached_property
    def _readers_by_number(self) -> defaultdict[Value, list[Node]]:
        readers: defaultdict[Value, list[Node]] = defaultdict(list)
        for node in self._before.ops:
            for value in {self._numbers.get(v, v) for v in self._before.reads[node.id]}:
                readers[value].append(node)
        return readers

    def _alike(self, node: Node, op: str, sources: set[Value]) -> Node | None:
        candidates = self._candidates(op, sources)
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        operands = self._after.operands(node)
        weights = [self._stored(node, at, value) for at, value in enumerate(operands)]
        twins = [value and self.stands_for.get(value) for value in operands]

        def likeness(other: Node) -> tuple[float, ...]:
            theirs = self._before.operands(other)
            arrays = (v and self._before.constant(self._before.origin(v)) for v in theirs)
            return (
                round(sum(map(_likeness, weights, arrays)), 1),
                sum(other.attrs.get(name) == value for name, value in node.attrs.items()),
                len(other.name) * node.name.startswith(other.name),
                sum(a == b for a, b in zip(twins, theirs, strict=False)),
            )

        return max(candidates, key=likeness)

    def _further(self, node: Node) -> Node | None:
        """The op with this one's weight, if its input comes from ops that are not paired."""
        before, after = self._before, self._after
        source, weight = (*after.operands(node), None, None)[:2]
        stored = self._stored(node, 1, weight)
        if source is None or source in self.stands_for or stored is None or stored.size < _SMALL:
            return None
        scored = [
            (_likeness(stored, array), other, twin)
            for other, twin, array in self._by_weight[after.operation(node).op, stored.size]
            if Value(other.id) not in self._taken and twin not in self._taken
        ]
        likeness, other, twin = max(scored, key=lambda each: each[0], default=(0, None, source))
        if likeness < _RECOGNISED or twin.node in before.fixed:
            return None
        self._implied[after.origin(source)] = twin
        return other

    @cached_property
    def _by_weight(self) -> defaultdict[tuple[str, int], list[tuple[Node, Value, Array]]]:
        """The original's ops, each with its input and its weight, by kind and size."""
        before, found = self._before, defaultdict(list)
        for node in before.ops:
            source, weight = (*before.operands(node), None, None)[:2]
            if source and weight and (array := before.constant(weight)) is not None:
                found[before.operation(node).op, array.size].append((node, source, array))
        return found

    def _stored(self, node: Node, at: int, value: Value | None) -> Array | None:
        after = self._after
        if value is None or value.node not in after.fixed:
            return None
        port = after.operation(node).ports[at]
        unpacked = after.quantisation.unpacked(after.graph, node, port, after.constant)
        return after.constant(after.origin(value)) if unpacked is None else unpacked

    def _past_scaling(self, last: Node, like: Node) -> tuple[Node, Node] | None:
        """Where the models agree again, if only the original has folded a scaling into this op."""
        before, after = self._before, self._after
        ours, theirs = after.foldable_chain(last), before.foldable_chain(like)
        if not any(map(SCALING.includes, ours[1:])) or any(map(SCALING.includes, theirs[1:])):
            return None
        following = {after.operation(each).op for each in self._next_ops(Value(ours[-1].id))}
        if following != {before.operation(n).op for n in before.readers[Value(theirs[-1].id)]}:
            return None
        self._passed.update(each.id for each in ours)
        return ours[-1], theirs[-1]

    def _with_bias(self, node: Node, last: Node, like: Node) -> Node:
        """The Add after an op, if that adds the bias which the original op has in itself."""
        after = self._after
        if sum(map(bool, self._before.operands(like))) <= sum(map(bool, after.operands(node))):
            return last
        readers = self._next_ops(Value(last.id))
        is_bias = len(readers) == 1 and Trait.ADD.includes(readers[0])
        has_weight = is_bias and any(v.node in after.fixed for v in after.reads[readers[0].id])
        return readers[0] if has_weight else last

    def _with_absorbed(self, node: Node, value: Value, twin: Value) -> Value:
        """Go on past the ops of the original that the other model no longer has."""
        before, after = self._before, self._after
        following = {after.operation(each).op for each in self._next_ops(value)}
        operands = sum(map(bool, before.operands(before.graph[twin.node])))
        has_bias = sum(map(bool, after.operands(node))) > operands
        while len(readers := before.readers[twin]) == 1:
            (reader,) = readers
            if has_bias and Trait.ADD.includes(reader):
                has_bias = False
            elif reader.full_op in following or reader.full_op not in before.quantisation.absorbed:
                break
            twin = Value(reader.id)
        return twin

    def _next_ops(self, value: Value) -> list[Node]:
        family = self._family(value)
        readers = (node for member in family for node in self._after.readers[member])
        return [node for node in readers if Value(node.id) not in family]


def _stems(name: str) -> Iterator[str]:
    while suffix := _SUFFIX.search(name):
        name = name[: suffix.start()]
        yield name


def _likeness(stored: Array | None, original: object) -> float:
    """From -1 to 1, and the same whatever the scale and the zero point of the stored values."""
    if stored is None or not isinstance(original, np.ndarray) or original.dtype.kind in "OSU":
        return 0
    original = original if original.shape == stored.shape else original.T
    if original.shape != stored.shape or not stored.size:
        return -1
    a, b = (each.flat[:_SAMPLED].astype(np.float64) for each in (stored, original))
    if np.array_equal(a, b):
        return 1
    with np.errstate(all="ignore"):
        a, b = a - a.mean(), b - b.mean()
        return 0.9 * float(np.nan_to_num(a @ b / np.sqrt((a @ a) * (b @ b))))

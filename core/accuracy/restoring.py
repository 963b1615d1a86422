"""Puts ops of the original back in the changed model, with conversions where the two meet."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import count

from passlens.core.accuracy.anchors import results
from passlens.core.accuracy.pairing import Counterpart, Pair
from passlens.core.accuracy.precision import Precision
from passlens.core.debugger import Debugger
from passlens.core.debugger.history import Status
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects import definition_of
from passlens.core.dialects.quantisation import Conversion
from passlens.core.errors import UsageError
from passlens.core.graph import Delta, Edge, Fact, Graph, Kind, Node, Output, Tensor, Value
from passlens.core.graph.bodies import with_bodies
from passlens.core.graph.graph import names_of
from passlens.core.verify.cutout import reads

_KEPT = "_kept"


class Restorer:
    """Raises UsageError if the original's ops could not stand in the other model."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        before, after = precision.pairing.before, precision.pairing.after
        if before.info.format is not after.info.format:
            formats = f"{before.info.format} and {after.info.format}"
            raise UsageError(f"keeping in float needs models of one format, not {formats}")
        self.source = _in_opset(before, after.info.opsets.get("", 0))
        """The original, in the other model's opset."""
        self.place = {value: value for value in precision.forms}
        """Where each paired tensor of the original is in `source`."""
        if self.source is not before:
            ops = (node for node in self.source.of_kind(Kind.OP) if node.scope is None)
            named = {self.source.tensor_name(v): v for node in ops for v in results(node)}
            self.place = {v: named.get(before.tensor_name(v), v) for v in self.place}
        self.paired = {place: value for value, place in self.place.items()}
        weights = (node for node in after if node.data is not None and node.scope is None)
        self.weights = {node.tensor_name(0): node for node in weights}

    def restored(self, leads: Collection[int]) -> tuple[Graph, Delta]:
        """The changed model with these counterparts in float, and the change that makes it."""
        return _Restoration(self, frozenset(leads)).run()


def _in_opset(graph: Graph, opset: int) -> Graph:
    if graph.info.opsets.get("", 0) >= opset:
        return graph
    debugger = Debugger(graph.fork(), Pipeline.build(only=(), opset=opset))
    for step in debugger.run():
        if step.status is Status.ERROR:
            raise UsageError(f"the original cannot be brought to opset {opset}: {step.reason}")
    return debugger.graph


class _Restoration:
    def __init__(self, restorer: Restorer, leads: frozenset[int]) -> None:
        self._restorer, self._precision = restorer, restorer.precision
        self._pairing = pairing = restorer.precision.pairing
        self._after = pairing.after
        self._definition = definition_of(pairing.after.info.format)
        self._kept = [each for each in pairing.counterparts if each.lead in leads]
        self._quantised = self._precision.quantised - leads
        self._made = [pair for each in self._kept for pair in self._precision.results(each)]
        self._ids = count(pairing.after.next_id)
        self._added: dict[int, Node] = {}
        self._joined: list[Edge] = []
        self._moved: dict[Edge, Value] = {}
        self._floats: dict[Value, Value] = {}

    def run(self) -> tuple[Graph, Delta]:
        self._copy_ops()
        for pair in self._made:
            if readers := list(self._after.readers(pair.after)):
                source = self._as_held(self._floats[pair.before], pair)
                self._moved.update(dict.fromkeys(readers, source))
        for value in list(self._floats):
            if self._is_made_in_float(value):
                self._skip_conversions(value)
        moved = (Edge(*to, edge.target, edge.target_port) for edge, to in self._moved.items())
        info = self._after.info
        domains = {node.domain for node in self._added.values()} - info.opsets.keys()
        opsets = {k: v for k, v in self._restorer.source.info.opsets.items() if k in domains}
        wiring = Delta(
            added=tuple(self._added.values()),
            removed_edges=tuple(self._moved),
            added_edges=(*self._joined, *moved),
            info=(info, replace(info, opsets={**info.opsets, **opsets})) if opsets else None,
        )
        graph = self._after.fork()
        graph.apply(wiring)
        doubtful = [*self._added, *(edge.source for edge in self._moved)]
        graph.apply(clearing := _unread(graph, [*doubtful, *(each.head for each in self._kept)]))
        graph.apply(naming := _named_apart(graph, self._added))
        return graph, Delta.composed([wiring, clearing, naming])

    def _copy_ops(self) -> None:
        """Copy from the results back to tensors that the other model has, and weights."""
        restorer, source = self._restorer, self._restorer.source
        made = {restorer.place[pair.before]: pair for pair in self._made}
        orders = {v.node: self._after[pair.after.node].order for v, pair in made.items()}
        found: dict[Value, Value] = {}
        for reader in (wanted := list(orders)):
            for value in reads(source, reader):
                if value.node in orders or value in found:
                    continue
                if value in restorer.paired:
                    found[value] = self._float(restorer.paired[value])
                elif (twin := self._same_weight(source[value.node])) is not None:
                    found[value] = Value(twin.id)
                else:
                    orders[value.node] = orders[reader]
                    wanted.append(value.node)
        ids = {node: next(self._ids) for node in with_bodies(source, wanted)}
        for old, new in ids.items():
            node = source[old]
            scope = node.scope and node.scope._replace(owner=ids[node.scope.owner])
            node = replace(node, id=new, scope=scope, order=orders.get(old, node.order))
            if node.kind is Kind.INPUT and scope is None and node.data is not None:
                node = self._constant(new, node.label, node.data, node.order)
            self._added[new] = node
            for edge in source.in_edges(old):
                if edge.source in ids:
                    self._joined.append(edge._replace(source=ids[edge.source], target=new))
                elif edge.carries_data:
                    self._joined.append(Edge(*found[edge.value], new, edge.target_port))
        for value, pair in made.items():
            self._floats[pair.before] = copy = Value(ids[value.node], value.port)
            self._state_type(copy, pair)

    def _same_weight(self, node: Node) -> Node | None:
        name = node.tensor_name(0)
        twins = map(self._restorer.weights.get, (name, name + _KEPT))
        return next((twin for twin in twins if twin and twin.data == node.data), None)

    def _state_type(self, value: Value, pair: Pair) -> None:
        """Otherwise the file's statement of the narrow type would hold for the same name."""
        node = self._added[value.node]
        outputs = list(node.outputs)
        if outputs[value.port].stated is None and not self._precision.is_plain(pair):
            stated = Fact(self._precision.dtypes(pair)[0])
            outputs[value.port] = replace(outputs[value.port], stated=stated)
            self._added[node.id] = replace(node, outputs=tuple(outputs))

    def _is_made_in_float(self, value: Value) -> bool:
        maker = self._pairing.of_op.get(value.node)
        return maker is None or maker.lead not in self._quantised

    def _float(self, value: Value) -> Value:
        """A tensor of the original as real numbers, from a part that stays as it is."""
        if value not in self._floats:
            forms = self._precision.forms[value]
            plain = [pair for pair in forms if self._precision.is_plain(pair)]
            if not self._is_made_in_float(value):  # reading round its quantiser would unfuse it
                plain.sort(key=lambda pair: pair.encoding is None)
            self._floats[value] = plain[0].after if plain else self._widened(forms[0])
        return self._floats[value]

    def _widened(self, pair: Pair) -> Value:
        conversion = Conversion.DEQUANTISE if pair.is_stored else Conversion.CAST
        return self._convert(pair.after, conversion, pair, to_original=True)

    def _as_held(self, value: Value, pair: Pair) -> Value:
        if self._precision.is_plain(pair):
            return value
        conversion = Conversion.QUANTISE if pair.is_stored else Conversion.CAST
        return self._convert(value, conversion, pair, to_original=False)

    def _convert(
        self, value: Value, conversion: Conversion, pair: Pair, to_original: bool
    ) -> Value:
        dtype = self._precision.dtypes(pair)[not to_original]
        tensor = self._pairing.before.tensor_name(pair.before)
        converter = self._definition.quantisation.converter(conversion, dtype, pair.encoding)
        if converter is None:
            form = self._after.info.format
            raise UsageError(f'passlens has no op of {form} with which to convert "{tensor}"')
        at, order = next(self._ids), self._after[pair.after.node].order
        name = f"{tensor}_{'float' if to_original else 'rounded'}"
        self._added[at] = Node(
            at,
            converter.op,
            self._after.info.format,
            f"{name}_{converter.op}",
            attrs=converter.attrs,
            outputs=(Output(name, Fact(dtype)),),
            order=order,
        )
        self._joined.append(Edge(*value, at, 0))
        for port, (role, data) in enumerate(converter.constants.items(), 1):
            constant = self._constant(next(self._ids), f"{name}_{role}", Tensor.of(data), order)
            self._added[constant.id] = constant
            self._joined.append(Edge(constant.id, 0, at, port))
        return Value(at)

    def _constant(self, at: int, name: str, data: Tensor, order: int) -> Node:
        op, dialect = self._definition.conventions.constant_op, self._after.info.format
        outputs = (Output(name),)
        return Node(at, op, dialect, name, Kind.CONSTANT, outputs=outputs, order=order, data=data)

    def _skip_conversions(self, value: Value) -> None:
        """Let all that computes in float read the tensor before it is rounded."""
        after, precision, direct = self._after, self._precision, self._floats[value]
        readers = (each for each in precision.readers[value] if each.lead not in self._quantised)
        takers = set(self._working(readers))
        for pair in filter(precision.is_plain, precision.forms[value]):
            for edge in after.readers(pair.after) if pair.after != direct else ():
                target = after[edge.target]
                if target.id in takers or (target.kind is Kind.OUTPUT and target.scope is None):
                    self._moved[edge] = direct

    def _working(self, counterparts: Iterable[Counterpart]) -> Iterator[int]:
        for each in counterparts:
            own = [node for node in each.nodes if not self._precision.is_conversion(node)]
            yield from with_bodies(self._after, own)


def _unread(graph: Graph, doubtful: list[int]) -> Delta:
    """Removes those of the nodes that nothing reads, and all that only they read."""
    gone: dict[int, None] = {}
    while doubtful:
        node = graph[doubtful.pop()]
        can_go = node.kind in (Kind.OP, Kind.CONSTANT) or node.data is not None
        if node.id in gone or node.scope is not None or not can_go:
            continue
        if all(reader in gone for reader in graph.successors(node.id)):
            for member in with_bodies(graph, [node.id]):
                gone[member] = None
                doubtful += graph.predecessors(member)
    edges = (edge for node in gone for edge in graph.in_edges(node))
    return Delta(removed=tuple(map(graph.__getitem__, gone)), removed_edges=tuple(edges))


def _named_apart(graph: Graph, new: Collection[int]) -> Delta:
    """New nodes have the original's names, unless a node that stays has them."""
    old = (node for node in graph if node.id not in new and node.kind is not Kind.OUTPUT)
    taken = {name for node in old for name in names_of(node)}

    def free(name: str) -> str:
        others = (f"{name}{_KEPT}{number or ''}" for number in count())
        return next(n for n in others if n not in taken) if name in taken else name

    changed = []
    for node in (graph[at] for at in new if at in graph and graph[at].scope is None):
        outputs = tuple(replace(output, name=free(output.name)) for output in node.outputs)
        renamed = replace(node, name=free(node.name), outputs=outputs)
        changed += [(node, renamed)] if names_of(renamed) != names_of(node) else []
        taken |= names_of(renamed)
    return Delta(changed=tuple(changed))

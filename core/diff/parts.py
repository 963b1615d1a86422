"""Breaks a difference into its smallest parts, and finds those that only work together.

A part may stand alone where the tensors that it hands on are believed equal on both sides.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from passlens.core.dialects import definition_of
from passlens.core.dialects.conventions import TensorNames
from passlens.core.dialects.hints import hints
from passlens.core.diff.pairing import Pairing
from passlens.core.diff.quantisers import quantisers_of, requantised
from passlens.core.diff.rewiring import Rewiring, path_to_counterweight, rewirings
from passlens.core.graph import CONTROL, Edge, Kind, Value
from passlens.core.inference.facts import Facts

WHOLE = -3


class Part(NamedTuple):
    """A node of the new graph, or just what one of its ports reads."""

    node: int
    port: int = WHOLE


class Parts:
    """`edges` gives each part the old edges that it cuts and the new ones that it makes.

    `altered` holds the paired nodes that give other values than before, as far as can be told.
    `watched` holds those whose results are to be compared, though only a port of theirs changes.
    `quantised` gives, for a port that reads new quantisers, the node whose result they round.
    `reordered` says whether the model's inputs or outputs must take their new places.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.edges: dict[Part, tuple[list[Edge], list[Edge]]] = {}
        self.altered: set[int] = set()
        self.watched: set[Part] = set()
        self.quantised: dict[Part, int] = {}
        self.ties: list[tuple[Part, Part]] = []
        self._replacing: defaultdict[tuple[Value, Value], list[Part]] = defaultdict(list)
        self._bridging: set[int] = set()
        self._old, self._new = pairing.old, pairing.new
        self._names = definition_of(self._old.graph.info.format).conventions.tensor_names
        self.reordered = is_reordered(pairing)
        for node in self._new.order:
            if node in pairing.old_of:
                self._compare(pairing.old_of[node], node)
            else:
                self.edges[Part(node)] = [], list(self._new.graph.in_edges(node))
        for first, *rest in self._replacing.values():
            self.ties += ((first, other) for other in rest)
        self._tie_old_readers()
        self._restate_interface()

    def part_at(self, node: int, port: int) -> Part | None:
        return next((p for p in (Part(node, port), Part(node)) if p in self.edges), None)

    def _restate_interface(self) -> None:
        before, after, old_of = self._old.graph, self._new.graph, self.pairing.old_of
        ends = [Part(end.id) for end in self._new.ends(None)]
        restated = [(ends[0], end) for end in ends if self.reordered]
        # Such an output is fetched by the name of the node that gives it.
        for end in ends if self._names is TensorNames.AFTER_NODE else ():
            for source in after.predecessors(end.node):
                port = self.part_at(end.node, 0)
                if port and source in old_of and after[source].name != before[old_of[source]].name:
                    restated.append((port, Part(source)))
        for cause, part in restated:
            self.edges.setdefault(part, ([], []))
            self.altered.add(part.node)
            self.ties.append((cause, part))

    def _compare(self, old: int, new: int) -> None:
        before, after = self._old.graph, self._new.graph
        self._compare_control(old, new)
        moved = list(rewirings(self.pairing, new))
        restyled = self._old.look[old] != self._new.look[new]
        is_op = after[new].kind is Kind.OP
        doubtful = [each for each in moved if is_op and not self._is_equal(each)]
        ports, doubts = {each.port for each in moved}, {each.port for each in doubtful}
        inherited = is_op and any(
            value and value.node in self.altered and port not in ports
            for port, value in enumerate(after.inputs(new))
        )
        if whole := bool(restyled or doubtful or inherited):
            self.edges[Part(new)] = [], []
        for each in moved:
            port, was, now = each
            folded = self._new.is_constant(now) and not self._old.is_constant(was)
            part = Part(new) if port in doubts or (whole and folded) else Part(new, port)
            cut, made = self.edges.setdefault(part, ([], []))
            cut += [Edge(*was, old, port)] if was else []
            made += [Edge(*now, new, port)] if now else []
            if (
                was
                and now
                and port not in doubts
                and (source := requantised(self.pairing, was, now))
            ):
                self.quantised[part] = source.node
                if Part(source.node) in self.edges:
                    self.ties.append((Part(source.node), part))
            if folded:
                self.watched.add(part)
            alone = len(doubtful) == 1 and not restyled and not self._new.is_constant(now)
            if was and now and (part.port != WHOLE or alone):
                self._replacing[was, now].append(part)
        if whole and is_op:
            sources = [before[each.was.node] for each in doubtful if each.was]
            sources += (arriving := [after[each.now.node] for each in doubtful if each.now])
            permuted = inherited or any(each.op in hints(each).transposes for each in sources)
            retyped = any(each.op in hints(each).conversions for each in arriving) or any(
                self._old.stored_type(each.was) != self._new.stored_type(each.now)
                for each in doubtful
                if self._old.is_constant(each.was) and self._new.is_constant(each.now)
            )
            if self.altered.isdisjoint(after.predecessors(new)):
                self._bridging.update(path_to_counterweight(self.pairing, new))
            if new in self._bridging or not self._keeps_results(old, new, permuted, retyped):
                self.altered.add(new)

    def _compare_control(self, old: int, new: int) -> None:
        was, now = set(self._old.graph.control_inputs(old)), self._new.graph.control_inputs(new)
        gone = was - {self.pairing.old_of.get(node) for node in now}
        come = [node for node in now if self.pairing.old_of.get(node) not in was]
        if gone or come:
            self.edges[Part(new, CONTROL)] = (
                [Edge(node, CONTROL, old, CONTROL) for node in gone],
                [Edge(node, CONTROL, new, CONTROL) for node in come],
            )

    def _is_equal(self, rewiring: Rewiring) -> bool:
        _, was, now = rewiring
        if was is None or now is None:
            return False
        if (self._old.origin[was.node], was.port) == (self._new.origin[now.node], now.port):
            return True
        source, successor = self._old.uncopied(was), self._new.uncopied(now)
        if source == self.pairing.counterpart(successor) and successor.node not in self.altered:
            return True
        if rounded := requantised(self.pairing, was, now):
            return rounded.node not in self.altered
        if self._old.is_constant(was) or not self.pairing.names_hold:
            return False
        name = self._old.tensor_name(was)
        return bool(name) and name == self._new.tensor_name(now) and self._stated_alike(was, now)

    def _keeps_results(self, old: int, new: int, permuted: bool, retyped: bool) -> bool:
        """Whether each result still has a reader that it had, and its name and its type."""
        before, after, old_of = self._old.graph, self._new.graph, self.pairing.old_of
        if len(before[old].outputs) != len(after[new].outputs):
            return False
        for port in {edge.source_port for edge in before.out_edges(old) if edge.carries_data}:
            was, now = Value(old, port), Value(new, port)
            if not permuted and self._stated_alike(was, now) and quantisers_of(self.pairing, now):
                continue
            if not self._stated_alike(was, now) or not any(
                (reader := old_of.get(edge.target)) is not None
                and before.has_edge(Edge(*was, reader, edge.target_port))
                and self._old.look[reader] == self._new.look[edge.target]
                for edge in after.readers(now)
            ):
                return False
            named = self.pairing.names_hold and self._names is TensorNames.REQUIRED
            if named and self._old.tensor_name(was) != self._new.tensor_name(now):
                return False
            # Inference is slow, so it is left out where a name vouches for the tensor.
            converts = after[new].op in hints(after[new]).conversions
            doubted = permuted or retyped or converts or not named
            if doubted and self.facts[0](was).contradicts(self.facts[1](now)):
                return False
        return True

    def _stated_alike(self, was: Value, now: Value) -> bool:
        old = self._old.graph[was.node].outputs[was.port].stated
        new = self._new.graph[now.node].outputs[now.port].stated
        return old is None or new is None or not old.contradicts(new)

    @cached_property
    def facts(self) -> tuple[Facts, Facts]:
        return Facts(self._old.graph), Facts(self._new.graph)

    def _tie_old_readers(self) -> None:
        """Once a node gives other values, all that relied on the old ones must change at once."""
        before, pairing = self._old.graph, self.pairing
        reached: dict[int, Part] = {}
        for new in sorted(self.altered):
            stack = [pairing.old_of[new]]
            while stack:
                for edge in before.out_edges(stack.pop()):
                    if edge.target_port == CONTROL:
                        continue
                    if edge.target in pairing.new_of:
                        part = self.part_at(pairing.new_of[edge.target], edge.target_port)
                    elif (part := reached.get(edge.target)) is None:
                        reached[edge.target] = Part(new)
                        stack.append(edge.target)
                    if part is not None:
                        self.ties.append((Part(new), part))


def is_reordered(pairing: Pairing) -> bool:
    """Whether the model has new inputs or outputs, or the same in another order."""
    if not definition_of(pairing.old.graph.info.format).conventions.ordered_ends:
        return False
    kept = [pairing.new_of[end.id] for end in pairing.old.ends(None) if end.id in pairing.new_of]
    return kept != [end.id for end in pairing.new.ends(None)]

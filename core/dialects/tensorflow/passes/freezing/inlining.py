"""Puts a function's nodes in the place of one call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from tensorboard.compat.proto import attr_value_pb2, function_pb2

from passlens.core import limits
from passlens.core.dialects.tensorflow.files.attributes import decode_attribute
from passlens.core.dialects.tensorflow.files.library import RETURN
from passlens.core.dialects.tensorflow.files.output_names import output_names
from passlens.core.dialects.tensorflow.functions import expansion, functions_in
from passlens.core.graph import CONTROL, Edge, Graph, Kind, Node, Output, Value
from passlens.core.graph.bodies import body_ends, scope_of
from passlens.core.rewrite import Edit, NodeView, no_match, refuse, require

_GATES = ("Switch", "RefSwitch", "Enter", "RefEnter")


def inline(view: NodeView, edit: Edit) -> None:
    space, call = view._space, view.record
    graph = space.graph
    if call.scope is not None:
        no_match(f"{call.label} is in a function, and is inlined once that function has been")
    names = [name for name in functions_in(call, "f") if name in graph.functions]
    require(names, f"the model lacks the function that {call.label} calls")
    function = graph[graph.functions[names[0]]]
    callers = space.facts.calls.of(function)
    space.tracker.reads.update([function.id, ~call.id], graph.owned_by(function.id), callers)
    _require_inlinable(graph, call, function)
    _Inliner(edit, graph, call, function, is_last=len(callers) == 1).run()


def _require_inlinable(graph: Graph, call: Node, function: Node) -> None:
    name, attrs = function.name, function_pb2.FunctionDef.FromString(function.native).attr
    require(not ("_noinline" in attrs and attrs["_noinline"].b), f"{name} is marked _noinline")
    size = expansion(graph, function) or refuse(f"{name} leads to a function that calls itself")
    require(size.nodes <= limits.MAX_NODES, f"{name} would grow to over {limits.MAX_NODES:,} nodes")
    for gate in (gate for op in _GATES for gate in graph.with_op(op)):
        require(
            not graph.levels.reaches(gate, call.id),
            f"it may be in the branch or loop of {graph[gate].label}",
        )
    counts = [len(function.attrs.get(side, ())) for side in ("takes", "gives")]
    require(
        counts == [len(graph.inputs(call.id)), len(call.outputs)] and all(graph.inputs(call.id)),
        f"its inputs or outputs are not those of {name}",
    )
    for node in graph.in_order(graph.owned_by(function.id)):
        require(node.kind is not Kind.MISSING, f'nothing in {name} produces "{node.label}"')
        require(not node.references, f"each call sets an attribute of {node.label}")
        require(not node.op.startswith("Xla"), f"the {node.op} in {name} needs it to be compiled")
        if node.kind is Kind.OP and node.op not in output_names():
            spelled = (output.native.partition(b" ")[2] for output in node.outputs)
            require(
                all(text.startswith(b"output:") or not text for text in spelled),
                f"the order of the outputs of {node.op} is not known",
            )


class _Inliner:
    def __init__(self, edit: Edit, graph: Graph, call: Node, function: Node, is_last: bool) -> None:
        self._edit, self._draft, self._graph = edit, edit._draft, graph
        self._call, self._function, self._is_last = call, function, is_last
        self._members = graph.in_order(graph.owned_by(function.id))
        self._freed = Counter(node.name for node in self._members if is_last)
        inputs = body_ends(graph, scope_of(function), Kind.INPUT)
        passed = filter(None, graph.inputs(call.id))
        self._arguments = {node.id: value for node, value in zip(inputs, passed, strict=True)}
        self._copies: dict[int, int] = {}
        ends = [node for node in self._members if node.kind is Kind.OUTPUT]
        self._results = [end for end in ends if end.op == RETURN]
        self._effects = self._sources(end for end in ends if end.op != RETURN)
        self._awaited = self._effects or self._sources(self._results)
        """What a control edge from the call stands for."""

    def run(self) -> None:
        draft, graph, call = self._draft, self._graph, self._call
        needed = self._needed()
        for node in self._members:
            if node.kind in (Kind.OP, Kind.CONSTANT) and node.id in needed:
                self._copies[node.id] = self._add(node)
        waits = graph.control_inputs(call.id)
        for inner, copy in self._copies.items():
            for edge in graph.in_edges(inner):
                draft.join(Edge(*self._placed(edge.value), copy, edge.target_port))
            sources = (graph[source].kind for source in graph.predecessors(inner))
            if graph[inner].kind is Kind.OP and Kind.OP not in sources:
                self._wait(copy, waits)
        self._connect_readers(waits)
        # These edges are accounted for, so they must not be handed on as their nodes go.
        going = [call.id, *(node.id for node in self._members if self._is_last)]
        for edge in [edge for node in going for edge in graph.in_edges(node)]:
            if edge.target_port == CONTROL:
                draft.cut(edge)
        draft.doomed += [call.id, *[self._function.id] * self._is_last]

    def _needed(self) -> set[int]:
        ports = {edge.source_port for edge in self._graph.out_edges(self._call.id)}
        read = self._sources(self._results[port] for port in ports - {CONTROL})
        awaited = self._awaited if CONTROL in ports else self._effects if ports else ()
        return self._with_ancestors([*read, *awaited])

    def _sources(self, ends: Iterable[Node]) -> set[int]:
        return {source for end in ends for source in self._graph.predecessors(end.id)}

    def _with_ancestors(self, nodes: list[int]) -> set[int]:
        found = set(nodes)
        while nodes:
            fresh = set(self._graph.predecessors(nodes.pop())) - found
            found |= fresh
            nodes += fresh
        return found

    def _connect_readers(self, waits: list[int]) -> None:
        """Whatever needs the call also needs all that the function must do."""
        draft, graph = self._draft, self._graph
        given: dict[int, Value] = {}
        for edge in list(graph.out_edges(self._call.id)):
            draft.cut(edge)
            if edge.carries_data:
                if (port := edge.source_port) not in given:
                    given[port] = self._result(port, waits)
                draft.join(Edge(*given[port], edge.target, edge.target_port))
            else:
                self._wait(edge.target, [*self._nodes(self._awaited), *waits])

    def _result(self, port: int, waits: list[int]) -> Value:
        graph, end, effects = self._graph, self._results[port], self._effects
        inner = graph.inputs(end.id)[0]
        assert inner is not None
        before = self._with_ancestors([inner.node]) if effects else set()
        pending = self._nodes({*effects, *graph.control_inputs(end.id)} - before)
        if graph[inner.node].kind is not Kind.OP:
            pending += waits
        if not pending:
            return self._placed(inner)
        proto = function_pb2.FunctionDef.FromString(self._function.native)
        dtype = attr_value_pb2.AttrValue(type=proto.signature.output_arg[port].type)
        attrs = {"T": decode_attribute(dtype, end.name)}
        copy = self._add(Node(0, "Identity", end.dialect, end.name, attrs=attrs, order=end.order))
        self._draft.join(Edge(*self._placed(inner), copy, 0))
        self._wait(copy, pending)
        return Value(copy)

    def _add(self, node: Node) -> int:
        """It keeps its name if that is free, and its `order`, which seeds a random op's check."""
        edit = self._edit
        is_free = node.id and self._graph.name_count(node.name) <= self._freed[node.name]
        name = node.name if is_free else edit._unique(f"{self._call.label}/{node.name}")
        at, outputs = edit._next_id, (Output(),) * len(node.outputs)
        edit._next_id += 1
        self._draft.nodes[at] = replace(node, id=at, name=name, outputs=outputs, scope=None)
        return at

    def _placed(self, value: Value) -> Value:
        if value.node in self._copies:
            return Value(self._copies[value.node], value.port)
        passed = self._arguments[value.node]
        return Value(passed.node, CONTROL) if value.port == CONTROL else passed

    def _nodes(self, inner: Iterable[int]) -> list[int]:
        return [self._placed(Value(node)).node for node in sorted(inner)]

    def _wait(self, node: int, earlier: Iterable[int]) -> None:
        for source in earlier:
            self._draft.join(Edge(source, CONTROL, node, CONTROL))

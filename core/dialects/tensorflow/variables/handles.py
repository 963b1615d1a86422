"""Follows a variable's handle through every loop, branch and call that takes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NoReturn

from passlens.core.dialects.tensorflow.files.library import RETURN
from passlens.core.dialects.tensorflow.functions import functions_in
from passlens.core.dialects.tensorflow.variables import VARIABLES
from passlens.core.graph import Edge, Graph, Kind, Node, Value
from passlens.core.graph.bodies import body_ends, scope_of
from passlens.core.inference.functions import Calls, callees
from passlens.core.rewrite.outcome import refuse, require

_WRITES = re.compile(
    r"Assign|Scatter(?!Nd$)|CountUpTo|(Sparse)?Apply|StridedSliceAssign|Destroy|Rng|Stateful(?!Part)"
    r"|Resource(Apply|SparseApply|Scatter|CountUpTo|StridedSliceAssign)"
)
LOOPS = ("While", "StatelessWhile")
GATES = ("Identity", "Enter", "Switch")
REF_GATES = ("RefIdentity", "RefEnter", "RefSwitch")
READS = {
    "ReadVariableOp": "Identity",
    "ResourceGather": "GatherV2",
    "ResourceGatherNd": "GatherNd",
    "VariableShape": "Shape",
}


def stored_value(graph: Graph, node: Node) -> Node | None:
    """The constant that a SavedModel's variable starts as."""
    source = next(iter(graph.inputs(node.id)), None) if node.op in VARIABLES else None
    return graph[source.node] if source and graph[source.node].kind is Kind.CONSTANT else None


class Handles:
    """Every tensor that is one variable's handle, and the variables that share those tensors.

    Two variables share one if a function takes either for the same input. Refuses unless they are
    only read. `seen` collects the nodes that this rests on.
    """

    def __init__(self, graph: Graph, calls: Calls, variable: Node, seen: set[int]) -> None:
        self._graph, self._calls, self._seen = graph, calls, seen
        self._name, self._is_ref = variable.label, variable.op != "VarHandleOp"
        self.variables: list[Node] = []
        self.values: dict[Value, None] = {}
        self.uses: dict[Edge, None] = {}
        waiting = [Value(variable.id)]
        for value in waiting:
            if value not in self.values:
                self.values[value] = None
                seen.add(value.node)
                waiting += self._origins(value)
                for edge in graph.readers(value):
                    seen.add(edge.target)
                    self.uses[edge] = None
                    waiting += self._onward(edge)

    def _origins(self, value: Value) -> Iterator[Value]:
        graph, node = self._graph, self._graph[value.node]
        if stored_value(graph, node):
            self.variables.append(node)
            self._require_no_alias(node)
        elif node.op in (*GATES, *REF_GATES, *LOOPS, "IdentityN"):
            yield self._input(node, value.port if node.op in (*LOOPS, "IdentityN") else 0)
        elif node.kind is Kind.INPUT and node.scope is not None:
            function = graph[node.scope.owner]
            for call in self._calls.of(function):
                passed = self._calls.argument(call, function, node)
                yield passed or self._unknown(graph[call])
        else:
            self._unknown(node)

    def _require_no_alias(self, variable: Node) -> None:
        """TensorFlow finds a variable by its `shared_name`, so another node may give its handle."""
        graph, name = self._graph, variable.attrs.get("shared_name")
        for other in graph.with_op(variable.op) if name else ():
            if not graph.inputs(other) and graph[other].attrs.get("shared_name") == name:
                self._seen.add(other)
                refuse(f'{_place(graph, graph[other])} is the variable "{variable.label}" too')

    def _onward(self, edge: Edge) -> Iterator[Value]:
        graph, node, port = self._graph, self._graph[edge.target], edge.target_port
        if _WRITES.match(node.op) and (port == 0 or "Apply" in node.op):
            refuse(f'the signature writes to the variable "{self._name}", at {_place(graph, node)}')
        if node.op in (REF_GATES if self._is_ref else GATES) and port == 0:
            yield from (Value(node.id, at) for at in range(len(node.outputs)))
        elif self._is_ref:  # any op that does not ask for a ref gets the value
            if node.op.startswith("Ref") or node.op == "IsVariableInitialized":
                self._unknown(node)
        elif node.op == "IdentityN":
            yield Value(node.id, port)
        elif called := callees(graph, node):
            for callee in called:
                function = graph[graph.functions[callee.name]]
                inputs = self._calls.inputs(function)
                at = -1 if callee.first_port is None else port - callee.first_port
                self._seen.add(function.id)
                yield Value(inputs[at]) if 0 <= at < len(inputs) else self._unknown(node)
            if node.op in LOOPS:
                yield Value(node.id, port)
                yield self._carried(node, port)
        elif node.op == RETURN and node.scope is not None:
            self._require_carried(node, edge.value)
        elif node.op not in READS or port:
            self._unknown(node)

    def _carried(self, loop: Node, port: int) -> Value:
        """What the body hands to the next iteration."""
        graph = self._graph
        bodies = [graph.functions.get(name) for name in functions_in(loop, "body")]
        ends = returns_of(graph, graph[bodies[0]]) if bodies and bodies[0] is not None else []
        return self._input(ends[port], 0) if port < len(ends) else self._unknown(loop)

    def _require_carried(self, end: Node, value: Value) -> None:
        """Only a loop's body may return a handle, in the place at which the loop took it."""
        graph = self._graph
        function = graph.function_around(end)
        assert function is not None
        at, inputs = returns_of(graph, function).index(end), self._calls.inputs(function)
        loops = all(graph[call].op in LOOPS for call in self._calls.of(function))
        while graph[value.node].op in ("Identity", *LOOPS):
            value = self._input(graph[value.node], value.port)
            require(value.node not in graph.levels.on_cycle, "the handle runs in a cycle")
        if not loops or inputs[at : at + 1] != [value.node]:
            refuse(f'{function.name} returns the handle of "{self._name}"')

    def _input(self, node: Node, port: int) -> Value:
        return next(iter(self._graph.inputs(node.id)[port:]), None) or self._unknown(node)

    def _unknown(self, node: Node) -> NoReturn:
        where = _place(self._graph, node)
        refuse(f'the handle of "{self._name}" meets {where}, which may do more than read it')


def returns_of(graph: Graph, function: Node) -> list[Node]:
    return [end for end in body_ends(graph, scope_of(function), Kind.OUTPUT) if end.op == RETURN]


def _place(graph: Graph, node: Node) -> str:
    function = graph.function_around(node)
    return f"the {node.op} {node.label}{f' in {function.name}' if function else ''}"

"""From a FunctionDef to a function's nodes.

An output's `native` is its op and its spelling, `MatMul product:0`. The function's own is the
FunctionDef without its nodes and returns.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from passlens.core.dialects.tensorflow.files.attributes import decode_shape
from passlens.core.dialects.tensorflow.files.nodes import read_node
from passlens.core.dialects.tensorflow.files.ports import spellings, with_used
from passlens.core.dialects.tensorflow.files.signatures import KEEPS_TYPE
from passlens.core.dialects.tensorflow.files.tensors import DTYPES
from passlens.core.errors import ModelError
from passlens.core.graph import (
    BODY,
    CONTROL,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Output,
    Scope,
    Value,
)

RETURN, CONTROL_RETURN = "_Retval", "_ControlRetval"
_SINK = "Sink"


def take_functions(graph_def: Any) -> list[Graph]:
    """Move the functions out of the library. Each is its own node 0."""
    library = graph_def.library.function
    results = result_names(library)
    functions = [_Reader(each, results, graph_def.versions.producer).graph() for each in library]
    if functions:
        del library[:]
    return functions


def result_names(functions: Sequence[Any]) -> dict[str, list[str]]:
    return {f.signature.name: [arg.name for arg in f.signature.output_arg] for f in functions}


class _Reader:
    def __init__(self, function: Any, results: Mapping[str, Sequence[str]], version: int) -> None:
        self._function, self._results, self._version = function, results, version
        self._scope = Scope(0, function.signature.name)
        self._nodes: list[Node] = []
        self._edges: list[Edge] = []
        self._values: dict[str, Value] = {}
        self._used: defaultdict[str, set[str]] = defaultdict(set)

    def graph(self) -> Graph:
        function, signature = self._function, self._function.signature
        reads = [list(proto.input) for proto in function.node_def]
        for text in (*(text for inputs in reads for text in inputs), *function.ret.values()):
            name, colon, rest = text.partition(":")
            if colon:
                self._used[name].add(rest)
        self._add("Function", signature.name, Kind.FUNCTION)
        for at, argument in enumerate(signature.input_arg):
            node = self._add("_Arg", argument.name, Kind.INPUT)
            self._define(node, ["", *sorted(self._used[node.name])], self._stated(at, argument))
        inner = [self._add_op(proto) for proto in function.node_def]
        for node, inputs in zip(inner, reads, strict=True):
            self._connect(node, inputs)
        for argument in signature.output_arg:
            self._add_end(RETURN, argument.name, function.ret.get(argument.name, argument.name))
        for name in sorted(function.control_ret):
            self._add_end(CONTROL_RETURN, name, f"^{function.control_ret[name]}")
        # TensorFlow runs a stateful op even if nothing reads it, so a clean-up must keep it.
        read = {edge.source for edge in self._edges}
        for node in inner:
            if node.id not in read and node.kind is Kind.OP and node.op not in KEEPS_TYPE:
                self._add_end(_SINK, node.name, f"^{node.name}")
        for field in ("node_def", "ret", "control_ret"):
            function.ClearField(field)
        sides = {"takes": signature.input_arg, "gives": signature.output_arg}
        self._nodes[0] = replace(
            self._nodes[0],
            attrs={side: tuple(map(_type_name, arguments)) for side, arguments in sides.items()},
            scope=None,
            native=function.SerializeToString(deterministic=True),
            isolated=True,
        )
        return Graph(ModelInfo(Dialect.TENSORFLOW), self._nodes, self._edges)

    def _stated(self, at: int, argument: Any) -> Fact:
        held = self._function.arg_attr
        attrs = held[at].attr if at in held else {}
        shapes = attrs["_output_shapes"].list.shape if "_output_shapes" in attrs else ()
        return Fact(DTYPES.get(argument.type), decode_shape(shapes[0]) if shapes else None)

    def _add(self, op: str, name: str, kind: Kind) -> Node:
        at = len(self._nodes)
        self._nodes.append(Node(at, op, Dialect.TENSORFLOW, name, kind, scope=self._scope))
        return self._nodes[at]

    def _add_op(self, proto: Any) -> Node:
        known = spellings(proto, self._results)
        ports = with_used(known, self._used[proto.name])
        proto.ClearField("input")
        node = read_node(len(self._nodes), proto, 1, self._version)
        kind = Kind.OP if node.kind is Kind.INPUT else node.kind  # only arguments are inputs here
        self._nodes.append(node := replace(node, kind=kind, scope=self._scope))
        self._define(node, ports or ["output:0"] * (known is None))
        return node

    def _define(self, node: Node, ports: Sequence[str], stated: Fact | None = None) -> None:
        if f"^{node.name}" in self._values:
            function = self._scope.name
            raise ModelError(f'the function {function} has more than one node named "{node.name}"')
        self._values[f"^{node.name}"] = Value(node.id, CONTROL)
        for port, text in enumerate(ports):
            self._values[f"{node.name}:{text}" if text else node.name] = Value(node.id, port)
        outputs = tuple(Output("", stated, f"{node.op} {text}".encode()) for text in ports)
        self._nodes[node.id] = replace(node, outputs=outputs)

    def _add_end(self, op: str, name: str, source: str) -> None:
        end = self._add(op, name, Kind.OUTPUT)
        self._connect(end, [source])
        self._edges.append(Edge(end.id, BODY, 0, BODY))

    def _connect(self, node: Node, inputs: Sequence[str]) -> None:
        for port, text in enumerate(text for text in inputs if not text.startswith("^")):
            self._edges.append(Edge(*self._find(text), node.id, port))
        for text in dict.fromkeys(text for text in inputs if text.startswith("^")):
            self._edges.append(Edge(self._find(text).node, CONTROL, node.id, CONTROL))

    def _find(self, text: str) -> Value:
        if text not in self._values:
            self._values[text] = Value(self._add("Missing", text.lstrip("^"), Kind.MISSING).id)
        return self._values[text]


def _type_name(argument: Any) -> str:
    return str(argument.type_attr or argument.type_list_attr or DTYPES.get(argument.type, "handle"))

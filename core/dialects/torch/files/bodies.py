"""Spells one graph of a saved program: the main one, or a body."""

from __future__ import annotations

import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from passlens.core.dialects.torch.arguments import slots, to_plain
from passlens.core.dialects.torch.files import calls
from passlens.core.dialects.torch.files.describing import Describer
from passlens.core.dialects.torch.files.records import NodeRecord
from passlens.core.dialects.torch.files.values import SCALARS, TABLES
from passlens.core.dialects.torch.targets import HIGHER_ORDER
from passlens.core.errors import ModelError
from passlens.core.graph import Dialect, Graph, Kind, Node, Scope, Value, topological
from passlens.core.graph.bodies import with_bodies

_OPERANDS_IN_A_LIST = ("cond", "while_loop", "while_loop_stack_output", "map_impl", "scan")
"""Their last argument lists what every body is also given."""
_OPERANDS_AT_THE_END = (
    "wrap",
    "wrap_with_set_grad_enabled",
    "wrap_with_autocast",
    "invoke_subgraph",
)
_LISTS = re.compile(r"(unsafe_|tensor_|[hvd])?(split|chunk|unbind)|_foreach_|meshgrid|broadcast_t")
_ARITHMETIC = re.compile(r"(operator|math)\.\w+|torch\.sym_\w+")


class Program:
    """What the graphs of one program share."""

    def __init__(self, graph: Graph, describer: Describer) -> None:
        self.graph, self.describer = graph, describer
        self.records = {node.id: NodeRecord.of(node.native) for node in graph}
        self.members: defaultdict[Scope | None, list[Node]] = defaultdict(list)
        self._read_as: defaultdict[Value, set[str]] = defaultdict(set)
        for node in map(graph.__getitem__, topological(graph)):
            self.members[node.scope].append(node)
            ports = dict(slot for attribute in node.attrs.values() for slot in slots(attribute))
            if node.kind is Kind.OUTPUT:
                ports[0] = describer.kind(Value(node.id))
            for port, value in enumerate(graph.inputs(node.id)):
                if value is not None:
                    self._read_as[value].add(ports.get(port, ""))

    def ends(self, scope: Scope | None, kind: Kind) -> list[Node]:
        nodes = self.graph.in_order(n.id for n in self.members[scope] if n.kind is kind)
        return [node for node in nodes if not self._only_orders(node)]

    def _only_orders(self, node: Node) -> bool:
        """An output that keeps effects alive, and returns nothing."""
        returns = self.graph.inputs(node.id) or any(each.stated for each in node.outputs)
        return node.kind is Kind.OUTPUT and not returns and bool(self.graph.control_inputs(node.id))

    def kind(self, value: Value) -> str:
        """Whether it is a tensor, an int, a float or a bool."""
        node, read_as = self.graph[value.node], self._read_as[value]
        if node.kind is Kind.CONSTANT and "tensor" in read_as:
            return "object" if self.describer.kind(value) == "object" else "tensor"
        if kind := self.describer.kind(value) or min(read_as & SCALARS.keys(), default=""):
            return kind
        stated = node.outputs[value.port].stated
        if stated and not read_as - {""} and node.op.startswith(("sym_", "item", "_local_scalar")):
            return next((kind for kind in SCALARS if SCALARS[kind] == stated.dtype), "tensor")
        return "tensor"

    def weights(self, nodes: Iterable[int]) -> list[Node]:
        """The constants among these nodes and their bodies that are not written as numbers."""
        found = self.graph.in_order(with_bodies(self.graph, list(nodes)))
        constants = (node for node in found if node.kind is Kind.CONSTANT)
        return [node for node in constants if self.kind(Value(node.id)) not in SCALARS]


class GraphWriter:
    def __init__(self, program: Program, scope: Scope | None, inputs: Sequence[Node]) -> None:
        """`inputs` includes the constants: only the main graph may hold any."""
        self._program, self._graph, self._scope = program, program.graph, scope
        self._tables: dict[str, dict[str, Any]] = {kind: {} for kind in TABLES}
        self._calls: list[dict[str, Any]] = []
        self._known: dict[Value, dict[str, Any]] = {}
        self.names: dict[Value, str] = {}
        self.taken: set[str] = set()
        self._name_values(inputs)
        self.inputs = [self._input(node) for node in inputs]
        for node in program.members[scope]:
            if node.kind is Kind.OP:
                self._call(node)

    def spelled(self, outputs: list[dict[str, Any]], *, bare: bool = False) -> dict[str, Any]:
        ends = {"inputs": self.inputs, "outputs": outputs, "is_single_tensor_return": bare}
        return ends | {"nodes": self._calls} | {TABLES[k]: v for k, v in self._tables.items()}

    def description(self, value: Value) -> Any:
        return self._tables[self._program.kind(value)].get(self.names[value], {})

    def output(self, end: Node) -> dict[str, Any]:
        if values := self._graph.inputs(end.id):
            return self._read(end, values[0])
        describer = self._program.describer
        literal = describer.kind(Value(end.id)) == "none" and describer.original(Value(end.id))
        return literal or {"as_none": True}

    def copy_of(self, argument: dict[str, Any]) -> dict[str, Any]:
        """The same tensor, under a name of its own."""
        _, name = calls.reference(argument) or ("", "")
        inputs = [{"name": "self", "arg": argument, "kind": calls.POSITIONAL}]
        return self._helper(
            "torch.ops.aten.clone.default", inputs, "tensor", self._tables["tensor"].get(name)
        )

    def _name_values(self, inputs: Sequence[Node]) -> None:
        """A result goes by the name of the output that returns it."""
        graph, ends = self._graph, self._program.ends(self._scope, Kind.OUTPUT)
        ops = [node for node in self._program.members[self._scope] if node.kind is Kind.OP]
        wishes = [(Value(n.id), n.name or n.label) for n in inputs if n.kind is Kind.INPUT]
        wishes += [(v, end.name) for end in ends for v in graph.inputs(end.id) if v]
        for node in (*inputs, *ops):
            wishes += [
                (Value(node.id, at), node.tensor_name(at)) for at in range(len(node.outputs))
            ]
        for value, name in wishes:
            if value not in self.names:
                self.names[value] = self._unique(name)

    def _unique(self, wish: str) -> str:
        """torch writes these names into Python code."""
        name = stem = re.sub(r"\W|^(?=\d|$)", "_", wish, flags=re.ASCII)
        number = 0
        while name in self.taken or keyword.iskeyword(name) or name == "self":
            name = f"{stem}_{(number := number + 1)}"
        self.taken.add(name)
        return name

    def _input(self, node: Node) -> dict[str, Any]:
        if node.kind is Kind.INPUT and "value" in node.attrs:
            self._known[Value(node.id)] = self._argument(node, "value", node.attrs["value"])
            return self._known[Value(node.id)]
        return self._define(Value(node.id))

    def _define(self, value: Value) -> dict[str, Any]:
        kind, name = self._program.kind(value), self.names[value]
        if kind == "none":
            self._known[value] = self._program.describer.original(value)
        else:
            self._tables[kind][name] = description = self._program.describer.describe(value, kind)
            self._known[value] = _reference(kind, name, description)
        return self._known[value]

    def _read(self, reader: Node, value: Value | None) -> dict[str, Any]:
        if value is None:
            return {"as_none": True}
        if value in self._known:
            return self._known[value]
        source, kind = self._graph[value.node], self._program.kind(value)
        if source.data is None or source.data.size != 1 or kind not in SCALARS:
            raise ModelError(
                f'{reader.label} reads "{source.label}", which nothing before it gives'
            )
        number = source.data.array.astype(SCALARS[kind]).item()
        literal = self._argument(source, "value", number)
        if not reader.isolated:
            return literal
        # A list of a body's operands has no place for a literal.
        numbers = [{"name": "", "arg": n, "kind": calls.POSITIONAL} for n in (literal, literal)]
        self._known[value] = self._helper("torch.sym_max", numbers, kind, literal)
        return self._known[value]

    def _helper(
        self, target: str, inputs: list[Any], kind: str, description: Any
    ) -> dict[str, Any]:
        self._tables[kind][name := self._unique(calls.split_target(target)[1])] = description
        result = _reference(kind, name, description)
        call = {"target": target, "inputs": inputs, "outputs": [result], "metadata": {}}
        self._calls.append(call | {"name": name})
        return result

    def _call(self, node: Node) -> None:
        record = self._program.records[node.id]
        target, inputs = _target(node, record), self._arguments(node, record)
        if node.op == "sym_constrain_range_for_size" and inputs and "as_int" in inputs[0]["arg"]:
            return  # it says nothing of a number, and torch cannot load it
        results = [self._define(Value(node.id, port)) for port in range(len(node.outputs))]
        outputs = _grouped(node, record, results)
        is_single = len(outputs) == 1 and calls.reference(outputs[0]) is not None
        single = bool(record.single) if node.domain == HIGHER_ORDER else None
        is_alone = is_single and single is not False
        keeps_name = is_alone and node.name in ("", node.outputs[0].name)
        name = self.names[Value(node.id)] if keeps_name else self._unique(node.name or node.op)
        call = {"target": target, "inputs": inputs, "outputs": outputs, "metadata": record.metadata}
        self._calls.append(call | {"is_hop_single_tensor_return": single, "name": name})

    def _arguments(self, node: Node, record: NodeRecord) -> list[dict[str, Any]]:
        given = {key: to_plain(attribute) for key, attribute in node.attrs.items()}
        placed = {slot.port for attribute in node.attrs.values() for slot in slots(attribute)}
        if any(v and port not in placed for port, v in enumerate(self._graph.inputs(node.id))):
            raise ModelError(f"{node.label} has an input that is none of its arguments")
        if node.isolated and (weights := self._program.weights([node.id])):
            _pass_in(node, given, [{"weight": weight.id} for weight in weights])
        names = [name for name, _ in record.arguments]
        kinds = dict(record.arguments) if names == list(given) else {}
        spelled = []
        for at, (key, plain) in enumerate(given.items()):
            name, kind = key, kinds.get(key)
            is_positional = re.fullmatch(r"arg\d+", key) and key not in names
            if is_positional and node.version:
                raise ModelError(
                    f"a .pt2 names each argument as its op's schema does, and {node.label} has "
                    f'only "{key}"; give the names when you add the node'
                )
            if is_positional:
                name, kind = names[at] if len(names) == len(given) else "", calls.POSITIONAL
            elif not node.version:
                kind = calls.KEYWORD
            spelled.append({"name": name, "arg": self._argument(node, key, plain), "kind": kind})
        return spelled

    def _argument(self, node: Node, key: str, plain: Any) -> dict[str, Any]:
        def other(tag: str, held: Any) -> dict[str, Any] | None:
            if tag == "body":
                return self._body(node, held)
            if tag == "weight":
                return self._known[Value(held)]
            if tag in TABLES:
                values = self._graph.inputs(node.id)
                return self._read(node, values[held] if held < len(values) else None)
            return None

        if (spelled := calls.spell_argument(plain, other)) is None:
            raise ModelError(f'a .pt2 has no form for the argument "{key}" of {node.label}')
        return spelled

    def _body(self, owner: Node, name: str) -> dict[str, Any]:
        program, scope = self._program, Scope(owner.id, name)
        inputs = [*program.ends(scope, Kind.INPUT), *program.weights([owner.id])]
        body, ends = GraphWriter(program, scope, inputs), program.ends(scope, Kind.OUTPUT)
        first = next(iter(owner.attrs.values()))
        is_test = owner.op.startswith("while_loop") and to_plain(first) == {"body": name}
        bare = len(ends) == 1 and (is_test or program.records[ends[0].id].bare)
        spelled = body.spelled([body.output(end) for end in ends], bare=bare)
        return {"as_graph": {"name": self._unique(name), "graph": spelled}}


def _reference(kind: str, name: str, description: Any) -> dict[str, Any]:
    if kind == "object":
        return {"as_custom_obj": {"name": name, "class_fqn": description["class_fqn"]}}
    return (
        {"as_tensor": {"name": name}} if kind == "tensor" else {f"as_sym_{kind}": {"as_name": name}}
    )


def _target(node: Node, record: NodeRecord) -> str:
    if record.target and calls.split_target(record.target) == (node.domain, node.op, node.version):
        return record.target
    if node.dialect is Dialect.TORCH and node.domain:
        if node.version or node.domain == HIGHER_ORDER:
            return f"{calls.OPS}{node.full_op}.{node.version}".removesuffix(".")
        kinds = {slot.type for attribute in node.attrs.values() for slot in slots(attribute)}
        if _ARITHMETIC.fullmatch(node.full_op) and "tensor" not in kinds:
            return f"_{node.full_op}" if node.domain == "operator" else node.full_op
    raise ModelError(
        f"{node.label} calls {node.full_op}, but a .pt2 holds only operators with their overloads, "
        "such as aten.add.Tensor, which is what `torch.export.export` gives"
    )


def _grouped(node: Node, record: NodeRecord, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The results, in the lists in which the op returns them."""
    returns = record.returns
    if returns == (None,) and not results:
        return [{"as_none": True}]
    is_same_op = calls.split_target(record.target)[1] == node.op
    if returns is None or not is_same_op or sum(n or 1 for n in returns) != len(results):
        is_list = results and node.domain == "aten" and _LISTS.match(node.op)
        returns = (len(results),) if is_list else (0,) * len(results)
    grouped, at = [], 0
    for length in returns:
        items = results[at : (at := at + (length or 1))]
        grouped.append((calls.spell_list(items) if length else None) or items[0])
    return grouped


def _pass_in(owner: Node, given: dict[str, Any], weights: list[Any]) -> None:
    """A body cannot hold a constant, so its owner hands that in after its other operands."""
    last = next(reversed(given), "")
    if owner.op in _OPERANDS_AT_THE_END:
        given |= {f"arg{at}": weight for at, weight in enumerate(weights, len(given))}
    elif owner.op in _OPERANDS_IN_A_LIST and isinstance(listed := given[last], list | dict):
        given[last] = [
            *(listed.get("tuple", [listed]) if isinstance(listed, dict) else listed),
            *weights,
        ]
    else:
        raise ModelError(f"a body of {owner.label} holds a constant, which a .pt2 cannot give it")

"""The verbs of `debugger.edit`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from passlens.core.editing import contents, cutting, interface, renaming, wiring
from passlens.core.editing.literals import OpCall, parse_call, parse_sizes, parse_type, quoted
from passlens.core.editing.review import Review, problems, review
from passlens.core.editing.targets import NodeRef, TensorRef, ends_reading, find_tensor
from passlens.core.errors import EditError
from passlens.core.graph import Delta, Kind, Node
from passlens.core.graph.ends import find_input, model_ends
from passlens.core.rewrite.outcome import Outcome, Stop, Verdict
from passlens.core.rewrite.workspace import Workspace

Step = TypeVar("Step")


@dataclass(frozen=True, slots=True)
class Editor(Generic[Step]):
    """Each verb takes one step, or raises `EditError` with the reason and changes nothing.

    A value may be given as text, as it would be typed.
    """

    _space: Workspace
    _find: Callable[[NodeRef], Node]
    _take: Callable[[Outcome], Step]

    def delete(self, *nodes: NodeRef) -> Step:
        """Remove nodes that nothing else reads."""
        found = self._nodes(nodes)
        return self._step("delete", found, lambda: wiring.delete(self._space, found))

    def bypass(self, node: NodeRef, port: int | None = None) -> Step:
        """Remove a node, and give its readers one of its inputs: the first that is no constant."""
        found = self._node(node)
        return self._step("bypass", [found], lambda: wiring.bypass(self._space, found, port))

    def insert(
        self,
        tensor: TensorRef,
        op: str,
        /,
        *operands: Any,
        reader: NodeRef | None = None,
        port: int | None = None,
        **attrs: Any,
    ) -> Step:
        """Put an op after a tensor, for all its readers or for one.

        An operand is a constant, a tensor's name, or None. The tensor itself comes first, or
        where `...` stands. `op` may hold all of this as text: "Clip(0, 6)".
        """
        space, typed = self._space, parse_call(op)
        written = {name: quoted(v) if isinstance(v, str) else v for name, v in typed.attrs.items()}
        call = OpCall(typed.op, typed.operands + operands, written | attrs)
        value = find_tensor(space.graph, tensor)
        only = None if reader is None else self._end_or_node(reader)
        source = space.graph[value.node]
        return self._step("insert", [source], lambda: wiring.insert(space, value, call, only, port))

    def reconnect(self, node: NodeRef, port: int, tensor: TensorRef | None) -> Step:
        """Make an input of a node read another tensor, or with None leave it out."""
        space, found = self._space, self._node(node)
        value = None if tensor is None else find_tensor(space.graph, tensor)
        return self._step("reconnect", [found], lambda: wiring.reconnect(space, found, port, value))

    def set_attribute(self, node: NodeRef, name: str, value: Any) -> Step:
        """None removes the attribute."""
        space, found = self._space, self._node(node)
        return self._step(
            "set-attribute", [found], lambda: contents.set_attribute(space, found, name, value)
        )

    def set_constant(self, tensor: TensorRef, values: Any, reader: NodeRef | None = None) -> Step:
        """Give a constant new values of its type, for all its readers or for one."""
        space = self._space
        found = space.graph[find_tensor(space.graph, tensor).node]
        only = None if reader is None else self._node(reader)
        return self._step(
            "set-constant", [found], lambda: contents.set_constant(space, found, values, only)
        )

    def rename(self, old: NodeRef, name: str) -> Step:
        """Rename the output, or else the node, or else the tensor that has this name."""
        found = self._end_or_node(old)
        if isinstance(old, str) and old != found.name:
            return self.rename_tensor(old, name)
        return self._record("rename", [found], renaming.rename_node(self._space, found, name))

    def rename_tensor(self, tensor: TensorRef, name: str) -> Step:
        space = self._space
        value = find_tensor(space.graph, tensor)
        delta = renaming.rename_tensor(space, value, name)
        return self._record("rename", [space.graph[value.node]], delta)

    def set_input_shape(self, name: NodeRef, shape: str | Sequence[int | str]) -> Step:
        """Each size is a number, a symbol's name, or -1 for a free one."""
        space = self._space
        found = self._input(name)
        sizes = parse_sizes(shape) if isinstance(shape, str) else shape
        return self._step(
            "set-input-shape", [found], lambda: interface.set_input_shape(space, found, sizes)
        )

    def add_input(
        self, name: str, type: str | None = None, instead_of: TensorRef | None = None
    ) -> Step:
        """Add an input of a type such as "float32[batch,4]".

        It may take over the readers of a tensor, whose type it then has unless one is given.
        """
        space, stated = self._space, parse_type(type) if type else None
        if instead_of is None:
            delta = interface.add_input(space, name, stated, None)
            return self._record("add-input", [*space.graph.of_kind(Kind.OUTPUT)][:1], delta)
        old = find_tensor(space.graph, instead_of)
        return self._step(
            "add-input",
            [space.graph[old.node]],
            lambda: interface.add_input(space, name, stated, old),
        )

    def fix_input(self, name: NodeRef, values: Any) -> Step:
        """Make an input a constant. One number fills an input whose shape is known."""
        found = self._input(name)
        return self._step(
            "fix-input", [found], lambda: interface.fix_input(self._space, found, values)
        )

    def mark_output(self, tensor: TensorRef, name: str = "") -> Step:
        space = self._space
        value = find_tensor(space.graph, tensor)
        delta = interface.mark_output(space, value, name)
        return self._record("mark-output", [space.graph[value.node]], delta)

    def unmark_output(self, tensor: TensorRef) -> Step:
        """Remove an output, with all that only it needs."""
        graph = self._space.graph
        ends = [end for end in model_ends(graph) if tensor in (end.name, end.id)]
        if not (ends := ends or ends_reading(graph, find_tensor(graph, tensor))):
            raise EditError(f"{graph.tensor_name(find_tensor(graph, tensor))} is not an output")
        return self._step("unmark-output", ends, lambda: interface.unmark_output(self._space, ends))

    def cut(self, *nodes: NodeRef, types: Mapping[TensorRef, str] | None = None) -> Step:
        """Keep only these nodes, as a model with inputs and outputs of its own.

        `types` are for the tensors at the cut, where those are not known: {"x": "float32[1,4]"}.
        """
        found = self._nodes(nodes)
        return self._record("cut", found, cutting.cut(self._space, found, self._types(types)))

    def keep_up_to(
        self, tensor: TensorRef, *more: TensorRef, types: Mapping[TensorRef, str] | None = None
    ) -> Step:
        """Make these tensors the only outputs, and drop all that they do not need."""
        graph = self._space.graph
        values = [find_tensor(graph, each) for each in (tensor, *more)]
        nodes = [graph[value.node] for value in values]
        delta = cutting.keep_up_to(self._space, values, self._types(types))
        return self._record("keep-up-to", nodes, delta)

    def problems(self) -> dict[int, str]:
        """For each operation that cannot run, by id, a sentence that says why."""
        return problems(self._space)

    def _node(self, node: NodeRef) -> Node:
        found = self._find(node)
        if found.id not in self._space.graph:
            raise EditError(f"{found.label} is no longer in the graph")
        return found

    def _input(self, name: NodeRef) -> Node:
        graph = self._space.graph
        return find_input(graph, name if isinstance(name, str) else self._node(name).label)

    def _types(self, types: Mapping[TensorRef, str] | None) -> cutting.Types:
        graph = self._space.graph
        return {find_tensor(graph, each): parse_type(text) for each, text in (types or {}).items()}

    def _nodes(self, nodes: Sequence[NodeRef]) -> list[Node]:
        if not nodes:
            raise EditError("no node is given")
        graph = self._space.graph
        return graph.in_order({self._node(node).id for node in nodes})

    def _end_or_node(self, node: NodeRef) -> Node:
        graph = self._space.graph
        ends = (end for end in model_ends(graph) if end.name == node)
        return next(ends, None) or self._node(node)

    def _step(self, verb: str, nodes: Sequence[Node], build: Callable[[], Delta]) -> Step:
        try:
            delta = build()
        except Stop as refusal:
            raise EditError(str(refusal)) from refusal
        found = review(self._space, delta) if delta else Review(delta)
        return self._record(verb, nodes, found.delta, found.warning)

    def _record(self, verb: str, nodes: Sequence[Node], delta: Delta, warning: str = "") -> Step:
        if not delta:
            raise EditError("that would change nothing")
        nodes = sorted(nodes, key=lambda node: node.kind is not Kind.OP)
        ids, names = tuple(node.id for node in nodes), tuple(node.label for node in nodes)
        outcome = Outcome(verb, Verdict.MATCHES, ids[0], ids, names, reason=warning, delta=delta)
        return self._take(outcome)

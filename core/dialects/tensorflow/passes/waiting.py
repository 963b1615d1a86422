"""What waiting for a tensor, or for a node, brings about.

A node that waits runs after the other's side effects, in the same loop, and only if the same
branches are taken. A wait that brings none of these does nothing.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice

from passlens.core.dialects.traits import ops_of
from passlens.core.graph import CONTROL, Kind
from passlens.core.rewrite import Edit, NodeView, ValueView, require

GATES = frozenset({"Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"})
_MAX_NODES = 8192
_NEARBY = 32


def signal(node: NodeView) -> ValueView:
    """What a control edge from the node carries."""
    return ValueView(node, CONTROL)


def awaited(node: NodeView) -> list[ValueView]:
    return [*filter(None, node.inputs), *map(signal, node.control_inputs)]


def hand_on_control(edit: Edit, old: NodeView, new: NodeView) -> None:
    """Let the nodes that wait for `old` wait for `new`."""
    for follower in old.control_outputs:
        edit.set_control(old, follower, waits=False)
        edit.set_control(new, follower, waits=True)


def stand_in(edit: Edit, old: NodeView, value: ValueView) -> None:
    """Let the nodes that wait for `old` wait for the maker of `value`."""
    if old.control_outputs:
        maker = value.producer
        require(
            maker.op not in ("Switch", "RefSwitch"),
            f"a control edge from {maker.name} would not say which branch is taken",
        )
        hand_on_control(edit, old, maker)


def is_stateless(node: NodeView) -> bool:
    if node.kind is not Kind.OP:
        return node.kind is not Kind.MISSING
    orders = node.op in GATES or node.op == "NoOp"
    return orders or node.op.startswith("TensorList") or ops_of(node).is_pure(node)


def _only_computes(call: NodeView) -> bool:
    """Keras wraps each grouped convolution in a call that stays, and is stateful in name only."""
    if call.op not in ("PartitionedCall", "StatefulPartitionedCall"):
        return False
    from passlens.core.dialects.tensorflow.functions import functions_in

    space = call._space
    functions = [space.graph.functions.get(name) for name in functions_in(call.record, "f")]
    if not functions or functions[0] is None:
        return False
    members = space.graph.owned_by(functions[0])
    space.tracker.reads.update([functions[0]], members)
    return all(is_stateless(NodeView(space, space.graph[each])) for each in members)


class Wait:
    """A wait for one tensor or signal."""

    def __init__(self, value: ValueView) -> None:
        self._value = value

    def use_beside(self, others: list[ValueView]) -> str:
        """What it adds for a node that waits for `others` too, as the end of a sentence."""
        if self._value in others or self._is_just_before(others):
            return ""
        return self._effect or self.branch_beside(others)

    def branch_beside(self, others: list[ValueView]) -> str:
        """The same, with side effects left aside."""
        lacking = set(self._conditions)
        for condition in conditions(others) if lacking else ():
            lacking.discard(condition)
            if not lacking:
                break
        return "keeps it in a branch or a loop" if lacking else ""

    def _is_just_before(self, others: list[ValueView]) -> bool:
        maker = self._value.producer
        if maker.op == "Switch" and self._value.port != CONTROL:
            return False  # that it ran does not say which way it went
        return maker in islice(_ancestors(others, through_gates=False), _NEARBY)

    @cached_property
    def _effect(self) -> str:
        for count, node in enumerate(_ancestors([self._value], through_gates=True)):
            if not (is_stateless(node) or _only_computes(node)):
                return f"puts it after the {node.op} {node.name}, which may have side effects"
            if count > _MAX_NODES:
                return f"follows over {_MAX_NODES:,} nodes, which may have side effects"
        return ""

    @cached_property
    def _conditions(self) -> frozenset[Hashable]:
        return frozenset(conditions([self._value]))


def _ancestors(values: Iterable[ValueView], *, through_gates: bool) -> Iterator[NodeView]:
    """Nearest first, from the values' own producers on."""
    nodes = list(dict.fromkeys(value.producer for value in values))
    seen = set(nodes)
    for node in nodes:
        yield node
        if through_gates or node.op.removeprefix("Ref") not in GATES:
            for value in awaited(node):
                if value.producer not in seen:
                    seen.add(value.producer)
                    nodes.append(value.producer)


def conditions(values: Iterable[ValueView]) -> Iterator[Hashable]:
    """The loops and branches in which all these values exist, nearest first.

    A gate that cannot be seen through is a condition of its own, equal to no other.
    """
    queue = list(values)
    seen = set(queue)
    for value in queue:
        node = value.producer
        onward = awaited(node)
        if node.op == "Switch" and value.port != CONTROL:
            yield origin(node.input(1)), value.port
        elif node.op == "Enter":
            yield node.attr("frame_name") if node.attr("is_constant") else node
        elif node.op == "Merge" and (enter := _entry(node)):
            yield enter.attr("frame_name")
            onward = awaited(enter)
        elif node.op == "Exit" and (enter := _entry_before(node)):
            onward = awaited(enter)
        elif node.op in ("Merge", "Exit", "NextIteration") or (
            node.op.startswith("Ref") and node.op[3:] in GATES
        ):
            yield value
            onward = []
        for each in onward:
            if each not in seen:
                seen.add(each)
                queue.append(each)


def origin(value: ValueView) -> ValueView:
    """The tensor of which this one is a copy."""
    for _ in range(_NEARBY):
        if value.producer.op == "Identity":
            value = value.producer.input()
    return value


def _entry(merge: NodeView) -> NodeView | None:
    """The Enter of the loop variable that this Merge holds, if it holds one."""
    sources = {value.producer.op: value.producer for value in merge.inputs if value}
    is_variable = sources.keys() == {"Enter", "NextIteration"} and len(merge.inputs) == 2
    return sources["Enter"] if is_variable else None


def _entry_before(leave: NodeView) -> NodeView | None:
    last = leave.input()
    if last.producer.op != "Switch" or last.port or leave.control_inputs:
        return None
    merge = last.producer.input().producer
    return _entry(merge) if merge.op == "Merge" else None

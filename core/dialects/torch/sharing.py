"""Whether a rewrite may make two tensors one. Writes, callers and strides can tell them apart."""

from __future__ import annotations

from collections.abc import Iterator

from passlens.core.dialects.torch.arguments import to_plain
from passlens.core.dialects.torch.behaviour import SEES_STRIDES, behaviour, is_random, names
from passlens.core.dialects.torch.files.weights import axis_order
from passlens.core.dialects.torch.memory import Memory
from passlens.core.graph import Edge, Kind, Node
from passlens.core.rewrite import NodeView, ValueView, refuse, require

_CONTIGUOUS = names("aten.linear aten.mm aten.addmm aten.bmm aten.embedding nn.Linear")
"""Their results are contiguous, however their inputs lie."""
_CONVERT = names("to type_as float double half bfloat16 long")
_MOST_FOLLOWED = 64


class Sharing:
    """The graph as `Memory` takes it, read through views so that a match knows when it is stale."""

    def __init__(self, *nodes: NodeView) -> None:
        self._views = {node.id: node for node in nodes}
        self._memory = Memory(self)

    def __getitem__(self, node: int) -> Node:
        return self._views[node].record

    def in_edges(self, node: int) -> Iterator[Edge]:
        for port, value in enumerate(self._views[node].inputs):
            if value is not None:
                self._views.setdefault(value.producer.id, value.producer)
                yield Edge(*value.value, node, port)

    def out_edges(self, node: int) -> Iterator[Edge]:
        for output in self._views[node].outputs:
            for reader in dict.fromkeys(output.readers):
                self._views.setdefault(reader.id, reader)
                yield from (edge for edge in self.in_edges(reader.id) if edge.value == output.value)

    def owned_by(self, owner: int) -> list[int]:
        plain = map(to_plain, self[owner].attrs.values())
        bodies = (each["body"] for each in plain if isinstance(each, dict) and "body" in each)
        members = {node.id: node for name in bodies for node in self._views[owner].body(name)}
        self._views.update(members)
        return list(members)

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        copies = _may_copy(node.record)
        # A mere alias may go even after `relu_`, if no other tensor sees that write.
        self._require_unwritten(node, unless_hidden=not copies)
        if copies:
            self._require_apart(node, source.producer)
            if not _keeps_strides(node.record, source.producer.record):
                self._require_strides_unseen(node)

    def check_merge(self, node: NodeView, first: NodeView) -> None:
        self._require_unwritten(node)
        self._require_unwritten(first)
        types = ([str(output.dtype) for output in each.outputs] for each in (node, first))
        require(next(types) == next(types), "their types differ, as they may under autocast")
        self._require_apart(node, first)
        if node.kind is Kind.CONSTANT:
            require(not self._memory.storage(node.id).returned, "an output shares its memory")
            self._require_strides_unseen(node)

    def check_fold(self, node: NodeView) -> None:
        self._require_unwritten(node)
        returned = self._memory.storage(node.id).returned
        require(not returned, "every call would return the same stored tensor, not a new one")
        if any(axis_order(self[edge.source].data) for edge in list(self.in_edges(node.id))):
            self._require_strides_unseen(node)  # a stored result is contiguous

    def _require_unwritten(self, node: NodeView, *, unless_hidden: bool = False) -> None:
        for storage in self._memory.around(node.id):
            if unless_hidden and not (storage.external or storage.forked):
                continue
            for writer in sorted(storage.writers):
                refuse(f"{self[writer].label} may write to memory that {node.name} uses")
            for held in map(self.__getitem__, sorted(storage.holders)):
                if held.kind is Kind.INPUT and held.data:  # another buffer may be a view of it
                    refuse(f"the model writes to the memory of {held.label}")

    def _require_apart(self, node: NodeView, other: NodeView) -> None:
        if self._memory.storage(node.id).returned:
            edges = (e for e in self.in_edges(node.id) if e.source == other.id)
            if next(edges, None) and other.id in self._memory.bases(node.id):
                refuse(f"an output may need the copy that {node.name} can make")
            storage = self._memory.storage(other.id)
            require(not storage.external, "an output would share memory with an input or a weight")
            require(not storage.returned, "two outputs would share memory")

    def _require_strides_unseen(self, node: NodeView) -> None:
        """Most ops lay their results out like their inputs, so strides travel far."""
        reached = [node.id]
        for at in reached:
            for edge in self.out_edges(at):
                reader = self[edge.target]
                sees = reader.op in SEES_STRIDES or is_random(reader) or reader.isolated
                if sees or not self._memory.behaviour(reader.id).known:
                    refuse(f"{reader.label} may depend on the strides that {node.name} gives")
                if self._memory.storage(reader.id).shows_writes:  # a reshape copies or not by them
                    refuse(f"its strides may decide which tensors see a write near {reader.label}")
                if reader.kind is Kind.OUTPUT and _sets_strides(node.record):
                    refuse(f'the output "{reader.label}" may get other strides')
                if not _is_contiguous(reader) and reader.id not in reached:
                    reached.append(reader.id)
            require(len(reached) <= _MOST_FOLLOWED, "a later view may depend on its strides")


def _format(node: Node) -> str:
    """The memory format that a node asks for."""
    asked = (str(value).removeprefix("torch.") for value in node.attrs.values())
    found = (each for each in asked if each.startswith(("contiguous_format", "channels_last")))
    return next(found, "contiguous_format" if node.op == "contiguous" else "")


def _sets_strides(node: Node) -> bool:
    return bool(_format(node)) or node.op in ("repeat", "cat", "pad", "constant_pad_nd")


def _may_copy(node: Node) -> bool:
    """Of a node that is known to change nothing."""
    if node.op in _CONVERT:
        return bool(_format(node)) or any(
            value is True for name, value in node.attrs.items() if name != "non_blocking"
        )
    return node.op == "contiguous" or behaviour(node).pure


def _is_contiguous(node: Node) -> bool:
    copies = node.op in ("contiguous", "clone")
    return node.full_op in _CONTIGUOUS or (copies and _format(node) == "contiguous_format")


def _keeps_strides(node: Node, source: Node) -> bool:
    if _is_contiguous(source):
        return _format(node) in ("", "contiguous_format")
    return node.op in ("clone", "_to_copy") and not _format(node) and behaviour(source).pure

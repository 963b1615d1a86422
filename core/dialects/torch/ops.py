"""The traits of torch's ops, and its vetoes on the shared passes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passlens.core.dialects.torch.arguments import to_plain
from passlens.core.dialects.torch.behaviour import (
    DROPOUTS,
    FRESH,
    SPELLINGS,
    argument,
    behaviour,
    ports,
)
from passlens.core.dialects.torch.folding import compute
from passlens.core.dialects.torch.sharing import Sharing
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait, has
from passlens.core.graph import Array, Dim
from passlens.core.rewrite import NodeView, ValueView, no_match, require


@dataclass(frozen=True)
class _Argument(Operand):
    position: int = 1

    def of(self, node: NodeView) -> tuple[Dim, ...] | None:
        given = argument(node.record, self.position, self.attr, default=self.default)
        items = given if isinstance(given, tuple) else (given,)
        if f"arg{self.position + 1}" in node.record.attrs and node.record.domain == "Tensor":
            items = tuple(node.record.attrs.values())[self.position :]
        return items if all(type(item) is int for item in items) else None


class _Order(Operand):
    def of(self, node: NodeView) -> tuple[Dim, ...] | None:
        record, rank = node.record, node.input(0).rank
        if not rank:
            return None
        if record.op == "permute":
            axes = _Argument(attr="dims").numbers(node)
            return tuple(axis % rank for axis in axes) if axes else None
        pair = argument(record, 1, "dim0"), argument(record, 2, "dim1")
        if not all(type(axis) is int for axis in pair):
            return None
        first, second = (axis % rank for axis in pair)
        return tuple({first: second, second: first}.get(axis, axis) for axis in range(rank))


def _spelled(ops: str) -> str:
    return " ".join(f"{domain}.{op}" for op in ops.split() for domain in SPELLINGS)


_BY_NAME: dict[str, OpDefinition | Trait] = {
    " ".join(sorted(FRESH)): Trait.PURE,
    " ".join(["clone alias detach contiguous", *sorted(DROPOUTS)]): Trait.IDENTITY,
    "to _to_copy type_as float double half bfloat16 long": Trait.CAST,
    "view _unsafe_view reshape flatten squeeze": Trait.RESHAPE,
    "permute transpose": OpDefinition(Trait.TRANSPOSE, order=_Order()),
    "expand expand_as broadcast_to": Trait.BROADCAST,
    "repeat": Trait.TILE,
    "pad constant_pad_nd": OpDefinition(Trait.PAD, pads=(_Argument(attr="pad"),)),
    "add": Trait.ADD,
    "sub": Trait.SUBTRACT,
    "mul": Trait.MULTIPLY,
    "div truediv": Trait.DIVIDE,
    "pow": Trait.POWER,
    "reciprocal rsqrt atan2 copysign signbit": Trait.SEES_SIGN,
    "div truediv mul neg sqrt tanh": Trait.KEEPS_SIGN,
    "abs add sub mul div truediv neg relu clamp maximum minimum": Trait.ELEMENTWISE,
    "ceil floor round trunc sign remainder fmod floor_divide eq ne lt le gt ge": Trait.STEPPED,
    """alias cat clone contiguous detach expand flatten gather permute reshape select slice split
    squeeze stack t to _to_copy transpose unsqueeze view where""": Trait.MOVES,
}
_TABLE: dict[str, OpDefinition | Trait] = {
    **{_spelled(ops): entry for ops, entry in _BY_NAME.items()},
    "get_attr": Trait.CONSTANT,
    "nn.Identity nn.Dropout nn.Dropout1d nn.Dropout2d nn.Dropout3d": Trait.IDENTITY,
    "aten.slice": OpDefinition(
        Trait.SLICE,
        starts=_Argument(attr="start", default=(0,), position=2),
        ends=_Argument(attr="end", position=3),
        steps=_Argument(attr="step", default=(1,), position=4),
    ),
    "aten.cat": OpDefinition(Trait.CONCAT, axis=_Argument(attr="dim", default=(0,))),
}
_ARITHMETIC = Trait.ADD | Trait.SUBTRACT | Trait.MULTIPLY | Trait.DIVIDE


class TorchOps(OpSet):
    def is_pure(self, node: NodeView) -> bool:
        return behaviour(node.record).pure

    def literal_operand(self, node: NodeView) -> Array | None:
        number = argument(node.record, 1, "other", "exponent")
        return np.asarray(number) if type(number) in (int, float) else None

    def compute(self, node: NodeView) -> Sequence[Array | None]:
        return [compute(node)]

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        record, does = node.record, behaviour(node.record)
        if does.ordered:
            no_match(f"{node.name} is not known to be in evaluation mode")
        require(not does.writes, "it writes to its input")
        if not has(node, Trait.IDENTITY):
            _require_same_type(node, source)
        if has(node, _ARITHMETIC):
            require(record.attrs.get("alpha", 1) == 1, "its alpha scales an operand")
            require(record.attrs.get("rounding_mode") is None, "it also rounds")
            more = record.attrs.keys() - {"self", "input", "other", "arg0", "arg1"}
            require(more <= {"alpha", "rounding_mode"}, "it has more than two operands")
        if has(node, Trait.SUBTRACT | Trait.DIVIDE | Trait.CAST):
            first = ports([argument(record, 0, "self", "input")])
            require(first == {0}, f'"{source.name}" is not its first argument')
        if has(node, Trait.CAST):
            _require_same_device(node)
        Sharing(node, source.producer).check_bypass(node, source)

    def check_sharing(self, node: NodeView, first: NodeView) -> None:
        Sharing(node, first).check_merge(node, first)

    def check_fold(self, node: NodeView) -> None:
        Sharing(node).check_fold(node)


def _require_same_type(node: NodeView, source: ValueView) -> None:
    """`x * 1.0` makes floats of integers, and `view` can read the same bits as another type."""
    only_moves = Trait.SLICE | Trait.TRANSPOSE | Trait.BROADCAST | Trait.TILE | Trait.PAD
    before, after = source.dtype, node.output.dtype
    if not has(node, only_moves) and (before is None or after is None or before != after):
        no_match(f"{node.name} is not known to keep the type")


def _require_same_device(node: NodeView) -> None:
    """Devices are not followed, but an export asserts a tensor's device before it converts it."""
    record = node.record
    require(len(node.inputs) == 1, "it may move the tensor to the device of another")
    asserted = (r.record for r in node.input(0).readers if r.op == "aten._assert_tensor_metadata")
    known = [each.attrs.get("device") for each in asserted]
    for name, value in record.attrs.items():
        plain = to_plain(value)
        if name == "device" or type(plain) in (str, int) or "device" in str(plain):
            require(value is None or value in known, f"it may move the tensor to {value}")
    require(not record.attrs.get("pin_memory"), "it pins the tensor's memory")
    require(str(record.attrs.get("layout")) in ("None", "torch.strided"), "it changes the layout")


OPS = TorchOps(_TABLE)

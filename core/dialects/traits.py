"""What an op is like, in terms that every dialect shares.

The passes in `core/passes` know ops only by their traits. A dialect gets them from a table:

    OpSet({
        "copy": Trait.PURE | Trait.IDENTITY,
        "plus": Trait.PURE | Trait.COMMUTATIVE | Trait.ADD,
        "permute": OpDefinition(Trait.PURE | Trait.TRANSPOSE, order=Operand(attr="dims")),
    })

What a table cannot say, such as a veto, it says by overriding a method of `OpSet`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import TYPE_CHECKING

from passlens.core.dialects.registry import definition_of, definitions
from passlens.core.errors import PasslensError
from passlens.core.graph import Array, Dim, Fact, Kind, Node
from passlens.core.inference.call import misfit

if TYPE_CHECKING:
    from passlens.core.passes.founding.conversion import Conversion
    from passlens.core.passes.fusion.layer import Fusion
    from passlens.core.passes.merging.reshaping import Reshaping
    from passlens.core.rewrite import NodeView, ValueView

TO_THE_END = 2**31 - 1
"""Exporters write this, or a larger number, for a slice with no end."""


class Trait(Flag):
    """A property of an op. In a pattern, `op(Trait.ADD | Trait.MULTIPLY)` is an op with either."""

    NONE = 0
    PURE = auto()  # the same inputs give the same results, and nothing else happens
    COMMUTATIVE = auto()
    ELEMENTWISE = auto()
    PER_ELEMENT = auto()  # each place is computed alike, so it suits any order of the axes
    SIZES = auto()  # inference follows the values of sizes through it
    MOVES = auto()  # it hands values on and does no arithmetic
    QUANTISES = auto()
    STEPPED = auto()  # the last bit of an input can move the result by a whole step
    KEEPS_SIGN = auto()  # of a zero
    SEES_SIGN = auto()  # of a zero, as 1/x does

    CONSTANT = auto()
    FILL = auto()
    IDENTITY = auto()
    CAST = auto()
    RESHAPE = auto()
    TRANSPOSE = auto()
    SLICE = auto()
    BROADCAST = auto()
    TILE = auto()
    PAD = auto()
    CONCAT = auto()
    SPLIT = auto()
    RESIZE = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    POWER = auto()
    CONVOLUTION = auto()
    MATMUL = auto()
    TAKES_BIAS = auto()
    BATCH_NORM = auto()

    @property
    def title(self) -> str:
        return f"any {' or '.join(f'{each.name}-like'.lower() for each in self)} op"

    def op_names(self) -> frozenset[str]:
        """The ops that have one of these traits in some dialect."""
        return frozenset(name for each in definitions() for name in each.ops.named(self))

    def includes(self, node: Node) -> bool:
        return node.full_op in definition_of(node.dialect).ops.named(self)


@dataclass(frozen=True)
class Operand:
    """Where a node keeps a list of integers: in the attribute if that is set, else on the port."""

    port: int | None = None  # a negative one counts from the last input
    attr: str = ""
    default: tuple[int, ...] = ()

    def of(self, node: NodeView) -> tuple[Dim, ...] | None:
        """None if it is not known."""
        if self.attr in node.record.attrs:
            return node.attr_ints(self.attr)
        given = None if self.port is None else node.optional_input(self.port_in(node))
        return self.default if given is None else given.elements

    def numbers(self, node: NodeView) -> tuple[int, ...] | None:
        """Like `of`, but None if an item is symbolic too."""
        items = self.of(node)
        plain = tuple(item for item in items or () if isinstance(item, int))
        return plain if plain == items else None

    def port_in(self, node: NodeView) -> int:
        assert self.port is not None
        return self.port if self.port >= 0 else max(self.port + len(node.inputs), 0)


_ABSENT = Operand()


@dataclass(frozen=True)
class OpDefinition:
    """An op's traits, and where the operands are that those traits speak of."""

    traits: Trait = Trait.NONE
    data: int = 0  # the port of the tensor that it works on
    order: Operand = _ABSENT  # of a transpose's axes; if empty, they are reversed
    starts: Operand = _ABSENT
    ends: Operand = _ABSENT
    steps: Operand = _ABSENT
    repeats: Operand = _ABSENT
    pads: tuple[Operand, ...] = ()
    axis: Operand = _ABSENT
    parts: Operand = _ABSENT  # how many a concat takes or a split gives
    fill: int | None = None  # the port of the value that it repeats


_UNDEFINED = OpDefinition()


class CannotComputeError(PasslensError):
    pass


class OpSet:
    """A dialect's ops and their traits. An op that is not listed has none, and is left alone.

    Each `check_` method is a veto: it calls `refuse` to stop a shared pass.
    """

    copies_outputs = False
    """Whether saving adds a copy where an output needs one to keep its name."""
    shares_outputs = True
    """Whether the runtime can give one tensor under two output names."""
    computes_exactly = False
    """Whether `compute` gives the runtime's own bits."""
    zero_copies_size = False
    """Whether a 0 in a Reshape's target copies the input's size, unless `allowzero` is set."""

    def __init__(self, table: Mapping[str, OpDefinition | Trait] | None = None) -> None:
        """A key is one op or several, with spaces between. An op may be under many keys."""
        self._ops: dict[str, OpDefinition] = {}
        self._named: dict[Trait, frozenset[str]] = {}
        for names, entry in (table or {}).items():
            for name in names.split():
                self._ops[name] = _joined(self[name], entry)

    def __getitem__(self, op: str) -> OpDefinition:
        return self._ops.get(op, _UNDEFINED)

    def named(self, traits: Trait) -> frozenset[str]:
        """The ops that have one of these traits."""
        if traits not in self._named:
            found = (name for name, each in self._ops.items() if each.traits & traits)
            self._named[traits] = frozenset(found)
        return self._named[traits]

    @property
    def conversion(self) -> Conversion | None:
        """The dialect's part in the founding rules, if it has one."""
        return None

    @property
    def fusion(self) -> Fusion | None:
        """How the dialect spells its layers, if rules may change their weights."""
        return None

    @property
    def reshaping(self) -> Reshaping | None:
        """How the dialect spells a reshape, if rules may merge them."""
        return None

    def broadcasts_plainly(self, node: NodeView) -> bool:
        """Whether the node lines its operands up at their last axes, as numpy does."""
        return True

    def is_pure(self, node: NodeView) -> bool:
        return node.op in self.named(Trait.PURE)

    def is_commutative(self, node: NodeView) -> bool:
        return node.op in self.named(Trait.COMMUTATIVE)

    def outputs_given(self, node: NodeView) -> tuple[bool, ...]:
        """For each output, whether the node computes it."""
        return (True,) * len(node.record.outputs)

    def proved(self, value: ValueView) -> Fact:
        """What holds for a tensor whatever the file says of it."""
        return value.fact

    def filled_with(self, node: NodeView) -> Array | None:
        port = self[node.op].fill
        return None if port is None else node.input(port).const

    def literal_operand(self, node: NodeView) -> Array | None:
        """The second operand of arithmetic, if the node holds it and reads only the first."""
        return None

    def why_copied(self, old: ValueView, new: ValueView) -> str:
        """Why `new` cannot itself be returned in the place of the output `old`, if it cannot."""
        end = next(reader for reader in old.readers if reader.kind is Kind.OUTPUT)
        if new.producer.kind is Kind.INPUT:
            return f'it joins the input "{new.name}" to the output "{end.name}"'
        if new.producer.scope != end.scope:
            return f'a body cannot return the outer tensor "{new.name}" directly'
        if new.is_output:
            return f'"{new.name}" is an output already, and a tensor has only one name'
        return ""

    def compute(self, node: NodeView) -> Sequence[Array | None]:
        """The outputs of a node that reads only constants. Raises CannotComputeError.

        With no kernel in the dialect's runtime, they are the inferred values.
        """
        kernel = definition_of(node.dialect).runtime.kernel(node.record, node.graph.info)
        given = [value.const for value in node.inputs if value]
        found = [output.const for output in node.outputs]
        if kernel is not None:
            try:
                found = [*kernel(node.record, [each for each in given if each is not None])]
            except Exception as error:  # numpy has many ways to refuse a wrong shape or type
                why = misfit(error, node.record, (value.fact for value in node.inputs if value))
                raise CannotComputeError(f"it cannot be computed: {why}") from error
        if len(found) != len(node.outputs) or any(each is None for each in found):
            raise CannotComputeError(f"there is no built-in kernel for this {node.op}")
        for output, result in zip(node.outputs, found, strict=True):
            if result is not None and output.fact.contradicts(Fact.constant(result)):
                raise CannotComputeError(f"its result would not be the {output.fact} expected")
        return found

    def check_bypass(self, node: NodeView, source: ValueView) -> None:
        """Before the readers of a node that does nothing take `source`."""

    def check_merge(self, node: NodeView) -> None:
        """Before the readers of a node take the results of an equal one."""

    def check_sharing(self, node: NodeView, first: NodeView) -> None:
        """Before the results of two equal nodes, or two equal constants, become one tensor."""

    def check_copy(self, value: ValueView) -> None:
        """Before an output comes to need a copy of `value`."""

    def check_fold(self, node: NodeView) -> None:
        """Before a node is computed."""

    def check_known(self, node: NodeView) -> None:
        """Before a node that computes sizes is replaced by its inferred value."""

    def check_target(self, reshape: NodeView) -> None:
        """Before a reshape's computed target is replaced by a constant."""

    def check_rewritten(self, constant: ValueView) -> None:
        """Before a constant is replaced by one that is computed from it."""

    def check_reordering(self, last: NodeView) -> None:
        """Before the elementwise operations that lead to a transpose work on other axes."""

    def check_folded(self, node: NodeView, result: Array) -> None:
        """Before a node's only result is stored."""


def _joined(known: OpDefinition, entry: OpDefinition | Trait) -> OpDefinition:
    entry = entry if isinstance(entry, OpDefinition) else OpDefinition(entry)
    given = {name: own for name, own in vars(entry).items() if own != getattr(_UNDEFINED, name)}
    return OpDefinition(**{**vars(known), **given, "traits": known.traits | entry.traits})


def ops_of(node: NodeView) -> OpSet:
    return definition_of(node.dialect).ops


def model_ops(node: NodeView) -> OpSet:
    """The ops of the dialect in which the node will be saved, which may not be its own."""
    return definition_of(node.graph.format).ops


def definition(node: NodeView) -> OpDefinition:
    return ops_of(node)[node.op]


def has(node: NodeView, traits: Trait) -> bool:
    """Whether the node has one of these traits."""
    return traits.includes(node.record)


def vetoers(node: NodeView) -> tuple[OpSet, ...]:
    """The op sets that have a say about a node: its own and the model's."""
    return tuple(dict.fromkeys((ops_of(node), model_ops(node))))

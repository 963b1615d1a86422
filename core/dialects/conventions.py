"""How a dialect's graphs are put together and named."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class TensorNames(Enum):
    REQUIRED = auto()  # each tensor has a name of its own, by which its readers find it
    OPTIONAL = auto()  # a tensor may have one
    AFTER_NODE = auto()  # a tensor goes by "node:port", and that is how an output is fetched


@dataclass(frozen=True, slots=True)
class Conventions:
    """The ops are those that passlens gives to the inputs, outputs and constants that it makes.

    `loop_ends` are the ops whose results go back to the top of a loop, which is then no cycle.
    `ordered_ends` is false if a model's inputs and outputs are only ever used by name.
    `typed_outputs` is true if a file must give the type of each output.
    `states_outputs` is false if a file does not say which tensors are its outputs.
    `default_domain` is what the page calls the domain that has no name.
    `spellings` gives what files call the ops that the dialect's own library calls otherwise.
    """

    input_op: str = "Input"
    output_op: str = "Output"
    constant_op: str = "Const"
    tensor_names: TensorNames = TensorNames.OPTIONAL
    ordered_ends: bool = True
    typed_outputs: bool = False
    states_outputs: bool = True
    loop_ends: frozenset[str] = frozenset()
    default_domain: str = ""
    spellings: Mapping[str, str] = field(default_factory=dict)

    def spelled(self, op: str) -> str:
        return self.spellings.get(op, op)

    def synonyms(self, *ops: str) -> set[str]:
        """The other spellings of these ops."""
        pairs = (pair for pair in self.spellings.items() if pair[0] in ops or pair[1] in ops)
        return {op for pair in pairs for op in pair}.difference(ops)

"""How a dialect's nodes are run, for checks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passlens.core.dialects.kernels import Caller, Kernel
from passlens.core.graph import Array, Fact, Graph, ModelInfo, Node, Value
from passlens.core.verify.engines.machine import Machine
from passlens.core.verify.engines.results import Cause, Data, Failure

AS_LEFT = " (as the call leaves it)"
"""After the name of an input or a buffer, it names the result of writing to it."""


class Engine:
    """A library that runs nodes, usually in a child process. This one runs none."""

    def start(self) -> None:
        """Get ready, if it is sure to be needed, and do not wait."""

    def run_node(
        self, graph: Graph, node: Node, inputs: Sequence[Array], lack: str
    ) -> Sequence[Array] | Failure:
        """Run a node that no kernel will. `lack` says why none does."""
        return Failure(Cause.UNSUPPORTED, lack)

    def run(
        self, graph: Graph, feeds: Sequence[Mapping[int, Data]]
    ) -> list[list[Data] | Failure] | None:
        """Run a graph of its dialect alone on each feed. None leaves it to go node by node."""
        return None

    def load(self, graph: Graph) -> Failure | None:
        """Why a whole model does not load, which its pieces may not show."""
        return None

    def close(self) -> None:
        """Any thread may call it, to abort a run."""


@dataclass(frozen=True, slots=True)
class BodyInput:
    """What a body's input holds in the first iteration: the owner's input `source`, or its first
    slice along `axis`. With no source it is the loop's count, or else its condition."""

    source: Value | None = None
    axis: int | None = None
    counts: bool = False
    part: int | None = None  # the length of a slice that keeps its axis


class Runtime:
    """`kernels` are numpy functions by op.

    `engine` is called with a time limit in seconds, and the Python of `--python` or None.
    """

    shares_memory = False
    """Whether a node may write to a tensor, so that control edges bear on the results."""
    absent: Failure | None = None
    """What a result of None means, unless it is an empty optional."""
    standalone: Callable[[Path, dict[str, Any], int], list[Any]] | None = None
    """Runs a file on named inputs, and gives so many results. Its source goes into a reproducer's
    script, so it imports its own library, and may use only `np`, `Path` and `Any` besides."""

    def __init__(
        self,
        kernels: Mapping[str, Kernel] | None = None,
        engine: Callable[[float, Path | None], Engine] = lambda timeout, python: Engine(),
    ) -> None:
        self.kernels = kernels or {}
        self.engine = engine

    def kernel(self, node: Node, info: ModelInfo) -> Kernel | None:
        return self.kernels.get(node.full_op)

    def caller(self, node: Node, graph: Graph) -> Caller | None:
        return None

    def run_flow(
        self, graph: Graph, nodes: Sequence[Node], machine: Machine
    ) -> Mapping[Value, Data] | None:
        """The tensors of a scope whose nodes do not each run once. Otherwise None."""
        return None

    def why_undefined(self, node: Node) -> str:
        """Why the real runtime would reject an op that a kernel runs all the same."""
        return ""

    def body_input(self, graph: Graph, node: Node, owner: Node, position: int) -> BodyInput | None:
        return None

    def replayed(self, graph: Graph, node: int) -> Collection[int]:
        """The nodes that must run again with this one, since their results alone would not do."""
        return ()

    def is_local(self, graph: Graph, nodes: Iterable[int]) -> bool:
        """Whether a change to these nodes can show only in the tensors that they give."""
        return True

    def layout_readers(self, graph: Graph, nodes: Iterable[int]) -> Collection[int]:
        """Those of these nodes, and of the views after them, that depend on strides."""
        return ()

    def observed(self, graph: Graph) -> Graph:
        """A graph whose outputs hold all that a caller could see, writes included."""
        return graph

    def sequence_of(self, item: Array) -> Fact:
        """The type of a list of such tensors."""
        return Fact()

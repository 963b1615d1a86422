"""The contract between the cache of facts and each dialect's inference."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from passlens.core.errors import one_line, reason_of
from passlens.core.graph import NOTHING_KNOWN, Fact, Graph, ModelInfo, Node


class InferenceError(Exception):
    """The node cannot run on these inputs. The message need not name the node."""


def misfit(error: BaseException, node: Node, inputs: Iterable[Fact | None]) -> str:
    """Why a node's inference or its kernel raised this, as a sentence about the node."""
    key = error.args[0] if isinstance(error, KeyError) and error.args else None
    if isinstance(key, str) and key.isidentifier() and _names_attribute(node, key):
        return f'it lacks the attribute "{key}"'
    given = one_line(", ".join(str(fact) for fact in inputs if fact) or "none", 120)
    return reason_of(error, f"its attributes and its inputs ({given}) do not suit {node.op}")


def _names_attribute(node: Node, key: str) -> bool:
    """The key might instead be an attribute's value, which some table lacks."""
    texts = (value.lower() for value in node.attrs.values() if isinstance(value, str))
    return key not in node.attrs and not any(key.lower() in text for text in texts)


@dataclass(frozen=True, slots=True)
class Call:
    """A node, with what is known about its inputs and about the outputs of its bodies.

    `graph` is only for looking up the functions that the node calls.
    """

    node: Node
    inputs: Sequence[Fact | None]
    info: ModelInfo
    bodies: Mapping[str, Sequence[Fact]] = field(default_factory=dict)
    graph: Graph | None = field(default=None, compare=False, repr=False)

    def input(self, port: int) -> Fact:
        """An input that is left out counts as unknown."""
        return self.optional_input(port) or NOTHING_KNOWN

    def optional_input(self, port: int) -> Fact | None:
        return self.inputs[port] if port < len(self.inputs) else None


@dataclass(frozen=True, slots=True)
class Inferred:
    """The facts about a node's outputs. Those beyond the tuple are unknown.

    `notes` are labelled lines for the inspector. `detail` is for rules that know the op.
    If some of `outputs` is only a hint, `proved` holds the part that is not.
    """

    outputs: tuple[Fact, ...] = ()
    notes: tuple[tuple[str, str], ...] = ()
    detail: object = None
    error: str = ""
    proved: tuple[Fact, ...] | None = None

    def output(self, port: int) -> Fact:
        return self.outputs[port] if port < len(self.outputs) else NOTHING_KNOWN


Infer: TypeAlias = Callable[[Call], Inferred]

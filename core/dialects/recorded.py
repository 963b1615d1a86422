"""How a dialect reads the items that the probe writes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from passlens.core.graph import Delta, Graph

if TYPE_CHECKING:
    from passlens.core.record.events import Edit, Item


@dataclass(frozen=True, slots=True)
class Fragment:
    """The nodes that an edit brings, in a graph of their own, to be wired in by name.

    What they read from elsewhere is a missing node there. `nodes` gives each node that is in no
    body a key, by which a later fragment lists it as `stale`. `names` has the tensors of those
    whose outputs could not keep theirs, because another node has them too. `retyped` are nodes
    that now take or give other types, in a dialect whose nodes state them exactly.
    """

    graph: Graph
    nodes: Mapping[Hashable, int]
    stale: Collection[Hashable]
    names: Mapping[int, Sequence[str]]
    retyped: Collection[int] = ()


class Links(NamedTuple):
    """The tensors by which an item is wired to others."""

    defines: Sequence[str] = ()
    reads: Sequence[str] = ()


class ItemReader(ABC):
    """Follows one recorded graph."""

    @abstractmethod
    def read(self, gone: Iterable[Item], new: Iterable[Item]) -> Fragment: ...

    @abstractmethod
    def interface(self, items: Iterable[Item]) -> Hashable:
        """Equal for a model and what an optimiser makes of it."""

    def take_call(self, item: Item) -> None:  # noqa: B027
        """Before anything is read: what a run of the model showed of its inputs."""

    def with_order(self, graph: Graph, delta: Delta) -> Delta:
        """The delta, with the control edges that the graph needs after it."""
        return delta

    def links(self, item: Item) -> Links:
        """Without these, the pieces of a rewrite are not put together."""
        return Links()

    @abstractmethod
    def is_rewrite(self, edits: Sequence[Edit]) -> bool:
        """Whether edits do more than only rewire nodes, or only remove them."""

"""The graph. `apply` is the one way to change it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx

from passlens.core.graph.delta import Delta
from passlens.core.graph.fork import CopyOnWrite, fork
from passlens.core.graph.levels import Levels
from passlens.core.graph.node import CONTROL, Edge, Kind, ModelInfo, Node, Output, Scope, Value

if TYPE_CHECKING:
    from passlens.core.graph.fork import Network


class Graph:
    """A networkx multigraph of node ids, with indexes. An edge's key is (output, input)."""

    def __init__(self, info: ModelInfo, nodes: Iterable[Node] = (), edges: Iterable[Edge] = ()):
        self.info = info
        self.files: frozenset[Path] = frozenset()
        """The absolute paths of the model and the weights that it was read from."""
        self.revision = 0
        self.next_id = 0  # never goes back, so an id means one node for good
        self.may_have_cycles = False
        """Edits make none, so a change is searched for one only in a model known to be broken."""
        self._network: Network = nx.MultiDiGraph()
        self._copy_on_write: CopyOnWrite | None = None
        self._nodes: dict[int, Node] = {}
        self._inputs: dict[int, list[Value | None]] = {}
        self._by_op: defaultdict[str, set[int]] = defaultdict(set)
        self._by_kind: dict[Kind, set[int]] = {kind: set() for kind in Kind}
        self._by_owner: defaultdict[int, set[int]] = defaultdict(set)
        self._names: dict[str, int] = {}
        self._functions: dict[str, int] = {}
        self._returned: Counter[Value] = Counter()
        self._levels: Levels | None = None
        self.weight_bytes = 0
        self.had_external_weights = False
        """It stays true when rewrites have replaced them all."""
        for node in nodes:
            self._add_node(node)
        self.original_weight_bytes = self.weight_bytes
        for edge in edges:
            self._add_edge(edge)

    def __getitem__(self, node: int) -> Node:
        return self._nodes[node]

    def __contains__(self, node: int) -> bool:
        return node in self._nodes

    def __iter__(self) -> Iterator[Node]:
        """Every node of every kind, in no promised order."""
        return iter(self._nodes.values())

    def __len__(self) -> int:
        return len(self._nodes)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Graph)
            and (self.info, self._nodes, self._inputs) == (other.info, other._nodes, other._inputs)
            and set(self.edges()) == set(other.edges())
        )

    @property
    def ids(self) -> Collection[int]:
        """A live view of the nodes' ids."""
        return self._nodes.keys()

    @property
    def network(self) -> Network:
        """A live, read-only view. Each node has the attributes `name`, `op` and `node`."""
        return self._network.copy(as_view=True)

    @property
    def levels(self) -> Levels:
        if self._levels is None:
            self._levels = Levels(self)
        return self._levels

    @property
    def op_count(self) -> int:
        """What users mean by the number of nodes: no inputs, outputs or constants."""
        return len(self._by_kind[Kind.OP])

    def op_counts(self) -> dict[str, int]:
        counts = Counter(self._nodes[node].op for node in self._by_kind[Kind.OP])
        return dict(sorted(counts.items()))

    def of_kind(self, kind: Kind) -> list[Node]:
        return self.in_order(self._by_kind[kind])

    def with_op(self, full_op: str) -> Collection[int]:
        return self._by_op.get(full_op, ())

    def owned_by(self, owner: int) -> Collection[int]:
        """The nodes directly inside the bodies of a function, an If or a loop."""
        return self._by_owner.get(owner, ())

    @property
    def functions(self) -> Mapping[str, int]:
        """The id of each function, by its name."""
        return self._functions

    def function_around(self, node: Node) -> Node | None:
        """The function that holds a node, however deep."""
        while node.scope is not None:
            node = self._nodes[node.scope.owner]
            if node.kind is Kind.FUNCTION:
                return node
        return None

    def in_order(self, nodes: Iterable[int]) -> list[Node]:
        return sorted(map(self._nodes.__getitem__, nodes), key=lambda node: node.place)

    def places(self, nodes: Iterable[int]) -> list[tuple[int, int]]:
        return [(self._nodes[node].order, node) for node in nodes]

    def name_count(self, name: str) -> int:
        """How many nodes use the name, for themselves or for a tensor."""
        return self._names.get(name, 0)

    def inputs(self, node: int) -> Sequence[Value | None]:
        """The value on each input port. None is an optional input that is left out."""
        return self._inputs[node]

    def control_inputs(self, node: int) -> list[int]:
        return [edge.source for edge in self.in_edges(node) if edge.target_port == CONTROL]

    def predecessors(self, node: int) -> Collection[int]:
        return self._network.pred[node]

    def successors(self, node: int) -> Collection[int]:
        return self._network.succ[node]

    def descendants(self, nodes: Iterable[int]) -> set[int]:
        """These nodes, and all that depend on them."""
        return {node for layer in nx.bfs_layers(self._network, list(nodes)) for node in layer}

    # networkx's edge views take several times as long to set up as a node's edges take to list.
    def in_edges(self, node: int) -> Iterator[Edge]:
        network: Any = self._network  # its stubs give the keys no type
        for source in network.predecessors(node):
            for source_port, target_port in network.get_edge_data(source, node):
                yield Edge(source, source_port, node, target_port)

    def out_edges(self, node: int) -> Iterator[Edge]:
        network: Any = self._network
        for target in network.successors(node):
            for source_port, target_port in network.get_edge_data(node, target):
                yield Edge(node, source_port, target, target_port)

    def edges_between(self, source: int, target: int) -> Iterator[Edge]:
        network: Any = self._network
        for source_port, target_port in network.get_edge_data(source, target, default=()):
            yield Edge(source, source_port, target, target_port)

    def readers(self, value: Value) -> Iterator[Edge]:
        return (edge for edge in self.out_edges(value.node) if edge.source_port == value.port)

    def is_output(self, value: Value) -> bool:
        """Whether the graph, or a body, returns the value."""
        return self._returned[value] > 0

    def edges(self) -> Iterator[Edge]:
        for node in self._nodes:
            yield from self.in_edges(node)

    def has_edge(self, edge: Edge) -> bool:
        key = edge.source_port, edge.target_port
        return self._network.has_edge(edge.source, edge.target, key)

    def enclosing(self, scope: Scope | None) -> Iterator[Scope | None]:
        """A scope and those around it, innermost first."""
        while scope is not None:
            yield scope
            scope = self._nodes[scope.owner].scope
        yield None

    def visible(self, scope: Scope | None) -> Iterator[Scope | None]:
        """The scopes whose values can be read from `scope`, innermost first."""
        for each in self.enclosing(scope):
            yield each
            if each is not None and self._nodes[each.owner].isolated:
                return

    def output(self, value: Value) -> Output:
        """A blank one if the node does not say that it has this port."""
        outputs = self[value.node].outputs
        return outputs[value.port] if 0 <= value.port < len(outputs) else Output()

    def tensor_name(self, value: Value) -> str:
        return self._nodes[value.node].tensor_name(value.port)

    def fork(self) -> Graph:
        """An independent graph. It shares the nodes, and their edges until those change."""
        twin = Graph(self.info)
        twin.files, twin.had_external_weights = self.files, self.had_external_weights
        twin._network = fork(self._network)
        twin._inputs, twin._nodes = self._inputs.copy(), self._nodes.copy()
        twin._names, twin._functions = self._names.copy(), self._functions.copy()
        self._copy_on_write, twin._copy_on_write = map(CopyOnWrite, (self._network, twin._network))
        twin._by_op.update({op: set(nodes) for op, nodes in self._by_op.items()})
        twin._by_kind = {kind: set(nodes) for kind, nodes in self._by_kind.items()}
        twin._by_owner.update({owner: set(nodes) for owner, nodes in self._by_owner.items()})
        twin._returned, twin.weight_bytes = self._returned.copy(), self.weight_bytes
        twin.next_id, twin.revision = self.next_id, self.revision
        twin.may_have_cycles = self.may_have_cycles
        twin.original_weight_bytes = self.original_weight_bytes
        return twin

    def fits(self, delta: Delta) -> bool:
        """Whether a delta that was built against another state can be applied to this one."""
        before = (*delta.removed, *(node for node, _ in delta.changed))
        gone, cut = {node.id for node in delta.removed}, set(delta.removed_edges)
        new = {node.id for node in delta.added}
        ends = {end for edge in delta.added_edges for end in (edge.source, edge.target)}
        return (
            all(self._nodes.get(node.id) == node for node in before)
            and all(map(self.has_edge, cut))
            and all(cut.issuperset((*self.in_edges(n), *self.out_edges(n))) for n in gone)
            and all(node not in self for node in new)
            and all(end in self and end not in gone for end in ends - new)
            and (delta.info is None or delta.info[0] == self.info)
        )

    def apply(self, delta: Delta) -> None:
        """Make a change that was built against the graph as it now stands."""
        for edge in delta.removed_edges:
            self._unshare(edge)
            self._remove_edge(edge)
        for node in delta.removed:
            self._unindex(node)
            self._network.remove_node(node.id)
            del self._nodes[node.id], self._inputs[node.id]
        for before, after in delta.changed:
            if self._copy_on_write:
                self._copy_on_write.attributes(before.id)
            self._unindex(before)
            self._index(after)
        for node in delta.added:
            self._add_node(node)
        for edge in delta.added_edges:
            self._unshare(edge)
            self._add_edge(edge)
        if delta.info is not None:
            self.info = delta.info[1]
        if self._levels is not None:
            self._levels.update(delta)
        self.revision += 1

    def _unshare(self, edge: Edge) -> None:
        if self._copy_on_write:
            for node in self._copy_on_write.edges(edge.source, edge.target):
                self._inputs[node] = self._inputs[node].copy()

    def _add_node(self, node: Node) -> None:
        self._inputs[node.id] = []
        self._index(node)
        if node.id >= self.next_id:
            self.next_id = node.id + 1

    def _index(self, node: Node) -> None:
        self._nodes[node.id] = node
        self._network.add_node(node.id, name=node.label, op=node.op, node=node)
        self._by_op[node.full_op].add(node.id)
        self._by_kind[node.kind].add(node.id)
        if node.kind is Kind.FUNCTION:
            self._functions[node.name] = node.id
        if (data := node.data) is not None:
            self.weight_bytes += data.nbytes
            self.had_external_weights |= data.is_external
            if (file := data.file) and file.path not in self.files:
                self.files |= {file.path}
        if node.scope is not None:
            self._by_owner[node.scope.owner].add(node.id)
        for name in names_of(node):
            self._names[name] = self._names.get(name, 0) + 1

    def _unindex(self, node: Node) -> None:
        self._by_op[node.full_op].remove(node.id)
        self._by_kind[node.kind].remove(node.id)
        if self._functions.get(node.name) == node.id:
            del self._functions[node.name]
        self.weight_bytes -= 0 if node.data is None else node.data.nbytes
        if node.scope is not None:
            self._by_owner[node.scope.owner].remove(node.id)
        for name in names_of(node):
            self._names[name] -= 1

    def _add_edge(self, edge: Edge) -> None:
        source, source_port, target, target_port = edge
        self._network.add_edge(source, target, (source_port, target_port))
        if target_port >= 0:
            ports = self._inputs[target]
            while len(ports) <= target_port:
                ports.append(None)
            ports[target_port] = Value(source, source_port)
            if self._nodes[target].kind is Kind.OUTPUT:
                self._returned[edge.value] += 1

    def _remove_edge(self, edge: Edge) -> None:
        source, source_port, target, target_port = edge
        self._network.remove_edge(source, target, (source_port, target_port))
        if target_port >= 0:
            ports = self._inputs[target]
            ports[target_port] = None
            while ports and ports[-1] is None:
                ports.pop()
            if self._nodes[target].kind is Kind.OUTPUT:
                self._returned[edge.value] -= 1


def names_of(node: Node) -> set[str]:
    """The names that a node takes up."""
    names = {node.name}
    for output in node.outputs:
        names.add(output.name)
    names.discard("")
    return names

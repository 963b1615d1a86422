"""From what a pass did in OpenVINO to a delta, which leaves every other layer as it was read."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from passlens.core.dialects.openvino.adapters.hosted.messages import TAG, Change
from passlens.core.dialects.openvino.files.parsing import freeze, thaw
from passlens.core.dialects.openvino.files.reader import read_net
from passlens.core.dialects.openvino.files.results import name_result
from passlens.core.dialects.openvino.files.weights import HeldWeights
from passlens.core.graph import (
    NOTHING_KNOWN,
    Delta,
    Edge,
    Fact,
    Graph,
    Kind,
    Node,
    Scope,
    Shape,
    Tensor,
)
from passlens.core.graph.bodies import with_bodies
from passlens.core.rewrite.draft import Draft

_SOURCE = Path("the result of the pass")


def delta_of(change: Change, graph: Graph, anchor: Node | None) -> tuple[Delta, set[int]]:
    """Also gives the ids of the new nodes that the pass asked to have matched."""
    draft = Draft(graph)
    ids = _add_layers(draft, change, anchor) if change.xml else {}
    for number, sources in change.inputs.items():
        target = ids.get(number, number)
        for edge in [edge for edge in draft.in_edges(target) if edge.carries_data]:
            draft.cut(edge)
        for port, (source, source_port) in enumerate(sources):
            draft.join(Edge(ids.get(source, source), source_port, target, port))
    for node in map(graph.__getitem__, change.gone):
        if node.scope is None and node.kind in (Kind.INPUT, Kind.OUTPUT):
            draft.doomed.append(node.id)
        elif node.op == "Assign":
            draft.doomed += (n for n in graph.successors(node.id) if graph[n].op == "Sink")
    for node in [n for n in draft.nodes.values() if n.op == "Result" and n.scope is None]:
        for edge in draft.in_edges(node.id):
            read = draft[edge.source]
            draft.nodes[node.id] = name_result(node, thaw(node.native), read, edge.source_port)
    delta = _with_unique_names(draft.finish(), graph, anchor)
    return delta, {ids.get(number, number) for number in change.again}


def _add_layers(draft: Draft, change: Change, anchor: Node | None) -> dict[int, int]:
    """Returns the id that each number gets."""
    graph, weights = draft.graph, HeldWeights(_SOURCE, memoryview(change.weights))

    def constant(data: Element, name: str) -> Tensor:
        held = weights.tensor(data.attrib, name)
        return Tensor.of(held.array) if held.readable else held

    net = thaw(change.xml)
    numbers = [int(each.attrib["name"].partition(TAG)[0]) for each in net.iterfind("layers/layer")]
    part = read_net(_SOURCE, net, constant)
    ids: dict[int, int] = {}
    moved: dict[int, int] = {}
    for at, number in sorted(enumerate(numbers), key=lambda pair: -pair[1]):
        node = _restated(part[at], number, change)
        if number >= 0:
            draft.nodes[number] = _altered(graph[number], node)
            continue
        sinks = [reader for reader in part.successors(at) if part[reader].op == "Sink"]
        family = [*with_bodies(part, [at]), *sinks]
        moved |= {member: graph.next_id + len(moved) + k for k, member in enumerate(family)}
        scope = graph[change.beside[number]].scope if number in change.beside else None
        for member in (_with_layer_id(node, ""), *map(part.__getitem__, family[1:])):
            inner = member.scope and Scope(moved[member.scope.owner], member.scope.name)
            new = moved[member.id]
            order = anchor.order if anchor and member.kind not in (Kind.INPUT, Kind.OUTPUT) else new
            draft.nodes[new] = replace(member, id=new, scope=inner or scope, order=order)
        ids[number] = moved[at]
    for source, source_port, target, port in part.edges():
        if source in moved and target in moved:
            draft.join(Edge(moved[source], source_port, moved[target], port))
    return ids


def _restated(node: Node, number: int, change: Change) -> Node:
    """IR writes a scalar as it does an unknown rank, and these layers came without their inputs."""
    outputs = (
        replace(output, stated=Fact((output.stated or NOTHING_KNOWN).dtype, Shape()))
        if (number, port) in change.scalars
        else output
        for port, output in enumerate(node.outputs)
    )
    return replace(node, name=node.name.partition(TAG)[2], outputs=tuple(outputs))


def _altered(old: Node, new: Node) -> Node:
    if old.isolated:  # the layers of its bodies speak for themselves
        return replace(old, name=new.name, outputs=new.outputs)
    new = _with_layer_id(new, thaw(old.native).get("id", "") if old.native else "")
    return replace(new, id=old.id, scope=old.scope, order=old.order)


def _with_layer_id(node: Node, key: str) -> Node:
    layer = thaw(node.native)
    layer.set("id", key)
    layer.set("name", layer.attrib["name"].partition(TAG)[2] or node.op)
    return replace(node, native=freeze(layer))


def _with_unique_names(delta: Delta, graph: Graph, anchor: Node | None) -> Delta:
    """A new layer may take the name of one that goes, or that the pass has renamed."""
    taken: Counter[str] = Counter(new.name for _, new in delta.changed)
    for node in (*delta.removed, *(old for old, _ in delta.changed)):
        taken.subtract({node.name, *(output.name for output in node.outputs)})

    def named(node: Node) -> Node:
        if node.kind is Kind.OUTPUT:
            return node
        wish = name = node.name or (f"{anchor.label}/{node.op}" if anchor else node.op)
        fetched = sum(each.name == name for each in graph.of_kind(Kind.OUTPUT))
        tries = 0
        while graph.name_count(name) + taken[name] > (fetched if name == wish else 0):
            name = f"{wish}_{(tries := tries + 1)}"
        taken[name] += 1
        return replace(node, name=name)

    return replace(delta, added=tuple(map(named, delta.added)))

"""Loops, If and the CPU plugin's Subgraph, which run their bodies as their port maps say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count

import numpy as np

from passlens.core.dialects.kernels import Caller, EndlessError, RunFunction, UnsettledError
from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.port_maps import maps_of
from passlens.core.graph import Array, Fact, Graph, Kind, Node, Opaque, Scope
from passlens.core.graph.bodies import body_ends

_MOST_ITERATIONS = 100_000


def _entries(node: Node, name: str, tag: str) -> list[dict[str, str]]:
    held = node.attrs.get(name)
    return [e.attrib for e in thaw(held.data).iterfind(tag)] if isinstance(held, Opaque) else []


def _position(layer: str) -> int:
    return int(layer.removeprefix("in").removeprefix("out"))


def _given(node: Node, inputs: Sequence[Array]) -> dict[str, Array]:
    ports = (port.attrib["id"] for port in thaw(node.native).iterfind("input/port"))
    return dict(zip(ports, inputs, strict=True))


def _results(node: Node, body: str) -> list[dict[str, str]]:
    """In the order of the node's outputs."""
    entries = (e for e in _entries(node, maps_of(body)[0], "output") if "purpose" not in e)
    return sorted(entries, key=lambda entry: int(entry["external_port_id"]))


def _if(node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    return _once("then_body" if inputs[0].item() else "else_body", node, inputs, run)


def _once(body: str, node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    given = _given(node, inputs)
    feed = {
        _position(entry["internal_layer_id"]): given[entry["external_port_id"]]
        for entry in _entries(node, maps_of(body)[0], "input")
    }
    found = run(Scope(node.id, body), [feed[at] for at in sorted(feed)])
    return [found[_position(entry["internal_layer_id"])] for entry in _results(node, body)]


def _direction(entry: Mapping[str, str]) -> int:
    stride, part = int(entry.get("stride", 1)), int(entry.get("part_size", 1))
    ends = int(entry.get("start", 0)), int(entry.get("end", -1))
    if abs(stride) != part or ends != ((0, -1) if stride > 0 else (-1, 0)):
        raise UnsettledError("there is no built-in kernel for a loop over a part of an axis")
    return 1 if stride > 0 else -1


def _slices(entry: Mapping[str, str], x: Array) -> list[Array]:
    axis, direction = int(entry["axis"]), _direction(entry)
    return np.split(x, x.shape[axis] // int(entry.get("part_size", 1)), axis)[::direction]


def _loop(
    parameters: Sequence[Node], node: Node, inputs: Sequence[Array], run: RunFunction
) -> Sequence[Array]:
    given, feed, sliced, counters = _given(node, inputs), {}, {}, []
    for entry in _entries(node, "port_map", "input"):
        at = _position(entry["internal_layer_id"])
        if entry["external_port_id"] not in given:
            counters.append(at)
        elif "axis" in entry:
            sliced[at] = _slices(entry, given[entry["external_port_id"]])
        else:
            feed[at] = given[entry["external_port_id"]]
    limits = list(map(len, sliced.values()))
    if node.op == "Loop":
        limits += [inputs[0].item()] * (inputs[0].item() >= 0) + [0] * (not inputs[1].item())
    if 0 in limits:
        raise UnsettledError("there is no built-in kernel for a loop that never runs")
    tests = [entry for entry in _entries(node, "port_map", "output") if "purpose" in entry]
    back, results = _entries(node, "back_edges", "edge"), _results(node, "body")
    kept: list[list[Array]] = [[] for _ in results]
    for turn in count():
        if turn >= _MOST_ITERATIONS:
            raise EndlessError(f"the loop did not end in {_MOST_ITERATIONS:,} iterations")
        feed |= {at: parts[turn] for at, parts in sliced.items()}
        feed |= {at: _counter(parameters[at], turn) for at in counters}
        found = run(Scope(node.id, "body"), [feed[at] for at in sorted(feed)])
        feed |= {_position(e["to-layer"]): found[_position(e["from-layer"])] for e in back}
        for entry, own in zip(results, kept, strict=True):
            own[len(own) * ("axis" in entry) :] = [found[_position(entry["internal_layer_id"])]]
        if turn + 1 in limits or not all(found[_position(e["internal_layer_id"])] for e in tests):
            break
    return [
        np.concatenate(own[:: _direction(entry)], int(entry["axis"])) if "axis" in entry else own[0]
        for entry, own in zip(results, kept, strict=True)
    ]


def _counter(parameter: Node, turn: int) -> Array:
    stated = parameter.outputs[0].stated or Fact()
    return np.full([1] * (stated.rank or 0), turn, stated.dtype or np.int64)


def caller_of(node: Node, graph: Graph) -> Caller | None:
    if node.op in ("Loop", "TensorIterator"):
        return partial(_loop, body_ends(graph, Scope(node.id, "body"), Kind.INPUT))
    if node.op == "Subgraph":
        return partial(_once, "body")
    return _if if node.op == "If" else None

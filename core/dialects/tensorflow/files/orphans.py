"""Drops the NodeDefs that saving leaves unread. On reopening, each would count as an output."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from passlens.core.dialects.tensorflow.files.builder import Builder
from passlens.core.dialects.tensorflow.files.references import Reference
from passlens.core.graph import CONTROL, Dialect, Kind


def drop_orphans(builder: Builder) -> None:
    """These are constants, and whatever computed an operand that was spelled out as a constant."""
    graph, protos = builder.graph, {proto.name: proto for proto in builder.graph_def.node}
    readers = Counter(name for proto in protos.values() for name in _sources(proto))
    readers.update(Reference.parse(end.name).name for end in graph.of_kind(Kind.OUTPUT))
    readers.update(builder.name(node) for node in graph.of_kind(Kind.INPUT))
    dropped: set[str] = set()

    def drop(names: list[str], heir: Any = None) -> None:
        for name in names:
            if readers[name] or name in dropped or name not in protos:
                continue
            dropped.add(name)
            for text in protos[name].input:
                source = Reference.parse(text)
                if heir is not None and source.port == CONTROL and text not in heir.input:
                    heir.input.append(text)
                else:
                    readers[source.name] -= 1
                    names.append(source.name)

    for node in graph.of_kind(Kind.OP):
        if node.dialect is not Dialect.TENSORFLOW:
            operands = [builder.name(graph[source]) for source in graph.predecessors(node.id)]
            drop(operands, protos[builder.name(node)])
    drop([name for name in protos if _is_stored(name, protos)])
    for at in reversed([at for at, name in enumerate(protos) if name in dropped]):
        del builder.graph_def.node[at]


def _is_stored(name: str, protos: Mapping[str, Any]) -> bool:
    """A Const, or the Identity through which a frozen graph reads one."""
    proto = protos[name]
    if proto.op == "Identity" and len(proto.input) == 1:
        proto = protos.get(_sources(proto)[0], proto)
    return proto.op == "Const" and not proto.input


def _sources(proto: Any) -> list[str]:
    return [Reference.parse(text).name for text in proto.input]

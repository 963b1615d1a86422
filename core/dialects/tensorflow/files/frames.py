"""Puts new constants into the TensorFlow 1 loops that read them.

A node runs in the frame of its inputs. A constant has none, so inside a loop it needs a control
input from that loop, or TensorFlow refuses the graph.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, TypeAlias

from passlens.core.dialects.tensorflow.files.builder import Builder
from passlens.core.dialects.tensorflow.files.references import Reference

_Frame: TypeAlias = bytes
"""A loop's name. Outside all loops it is empty."""


def anchor_constants(builder: Builder) -> None:
    protos = list(builder.graph_def.node)
    if not any(_is(proto, "Enter") for proto in protos):
        return
    loops = _Loops(builder, protos)
    for constant in protos:
        if constant.op != "Const" or constant.input:
            continue
        by_anchor = defaultdict(list)
        for reader, slot in loops.readers[constant.name]:
            by_anchor[loops.anchor_for(reader)].append((reader, slot))
        if None not in by_anchor and len(by_anchor) == 1:
            constant.input.append(f"^{next(iter(by_anchor))}")
            continue
        by_anchor.pop(None, None)
        for anchor, readers in by_anchor.items():
            copy = builder.graph_def.node.add()
            copy.CopyFrom(constant)
            copy.name = builder.unique(constant.name)
            copy.input.append(f"^{anchor}")
            for reader, slot in readers:
                port = Reference.parse(reader.input[slot]).port
                reader.input[slot] = str(Reference(copy.name, port))


class _Loops:
    def __init__(self, builder: Builder, protos: list[Any]) -> None:
        self._builder = builder
        self._by_name = {proto.name: proto for proto in protos}
        self.readers: defaultdict[str, list[tuple[Any, int]]] = defaultdict(list)
        for proto in protos:
            for slot, text in enumerate(proto.input):
                self.readers[Reference.parse(text).name].append((proto, slot))
        enters: defaultdict[_Frame, list[Any]] = defaultdict(list)
        for proto in protos:
            if _is(proto, "Enter"):
                enters[_loop_name(proto)].append(proto)
        self._frames: dict[str, _Frame] = {}
        self._spread_forwards(enters)
        self._spread_backwards(enters)
        self._switches: dict[_Frame, Any] = {}
        self._pivots: dict[_Frame, str] = {}
        self._in_header: set[str] = set()
        ends: defaultdict[_Frame, list[Any]] = defaultdict(list)
        for proto in protos:
            if _is(proto, "Switch") and any(s.op == "LoopCond" for s in self._sources(proto)):
                self._switches.setdefault(self._frames.get(proto.name, b""), proto)
            elif proto.op == "LoopCond" or _is(proto, "Exit"):
                ends[self._frames.get(proto.name, b"")].append(proto)
        for frame in self._switches:
            self._mark_header(frame, ends[frame])

    def anchor_for(self, reader: Any) -> str | None:
        """A node that runs whenever the reader's part of its loop does; None outside loops."""
        frame = self._frames.get(reader.name, b"")
        if not frame or frame not in self._switches:
            return None
        switch = self._switches[frame]
        if reader.name in self._in_header:
            return Reference.parse(switch.input[0]).name
        # The body's constants must not be live on the last test, or the loop may never end.
        if frame not in self._pivots:
            name = self._builder.unique(f"{switch.name}/body")
            pivot = self._builder.graph_def.node.add(name=name, op="Identity")
            pivot.input.append(f"{switch.name}:1")
            pivot.attr["T"].CopyFrom(switch.attr["T"])
            self._pivots[frame] = name
        return self._pivots[frame]

    def _sources(self, proto: Any) -> list[Any]:
        names = (Reference.parse(text).name for text in proto.input)
        return [self._by_name[name] for name in names if name in self._by_name]

    def _spread_forwards(self, enters: dict[_Frame, list[Any]]) -> None:
        """Note the loop from which each node reads, as far as its inputs tell."""
        outer: dict[_Frame, _Frame] = {}
        exits: defaultdict[_Frame, list[Any]] = defaultdict(list)
        stack = [(enter, frame) for frame in enters for enter in enters[frame]]
        while stack:
            proto, frame = stack.pop()
            for reader, _ in self.readers[proto.name]:
                if reader.name in self._frames:
                    continue
                self._frames[reader.name] = frame
                # An Exit leads to the loop around its own, which may be found earlier or later.
                if _is(reader, "Enter"):
                    outer[_loop_name(reader)] = frame
                    stack += [(each, frame) for each in exits.pop(_loop_name(reader), [])]
                elif not _is(reader, "Exit"):
                    stack.append((reader, frame))
                elif frame in outer:
                    stack.append((reader, outer[frame]))
                else:
                    exits[frame].append(reader)

    def _spread_backwards(self, enters: dict[_Frame, list[Any]]) -> None:
        """What is computed from constants alone, even a whole loop, belongs where it is read."""
        stack = [self._by_name[name] for name in self._frames]
        while stack:
            proto = stack.pop()
            peers = enters.pop(_loop_name(proto), []) if _is(proto, "Enter") else []
            for source in self._sources(proto):
                if _is(source, "Exit"):
                    peers += enters.pop(self._frames.get(source.name, b""), [])
                elif not _is(source, "Enter"):
                    peers.append(source)
            for peer in peers:
                if peer.name not in self._frames:
                    self._frames[peer.name] = self._frames[proto.name]
                    stack.append(peer)

    def _mark_header(self, frame: _Frame, ends: list[Any]) -> None:
        """Mark what runs even when the loop's test fails: the test, and the way out."""
        seen = {end.name for end in ends}
        while ends:
            proto = ends.pop()
            if self._frames.get(proto.name) == frame:
                self._in_header.add(proto.name)
            for source in self._sources(proto):
                leaves = _is(source, "Enter") and _loop_name(source) == frame
                if not (leaves or source.name in seen or _is(source, "NextIteration")):
                    seen.add(source.name)
                    ends.append(source)


def _is(proto: Any, op: str) -> bool:
    return proto.op in (op, f"Ref{op}")


def _loop_name(enter: Any) -> bytes:
    return bytes(enter.attr["frame_name"].s) if "frame_name" in enter.attr else b""

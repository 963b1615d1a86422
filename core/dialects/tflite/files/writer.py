"""From a graph to a .tflite. Parts that came from a file keep their order in it.

Metadata that counts tensors or ops, `OfflineMemoryAllocation` and `model_control_dependencies`, is
left out after an edit, with a note.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import networkx as nx
import numpy as np

from passlens.core.dialects.formats import FactLookup
from passlens.core.dialects.tflite.files import appendix, options, schema
from passlens.core.dialects.tflite.state import CUSTOM, VARIABLE
from passlens.core.dialects.tflite.tables import Table, freeze, name_for, numbers, text_of, thaw
from passlens.core.dialects.tflite.tensors import (
    HANDLES,
    TYPE_NAMES,
    Stored,
    content_of,
    restated,
    stated_by,
)
from passlens.core.errors import ModelError, reason_of
from passlens.core.graph import NOTHING_KNOWN, Dialect, Fact, Graph, Kind, Node, Value
from passlens.core.graph.storage import Content, Span, chunks

_MOST_INSIDE = 2**31 - 2**27
"""Weights beyond this go after the flatbuffer, which cannot pass 2 GB."""
_BY_POSITION = (b"OfflineMemoryAllocation", b"model_control_dependencies")
"""Metadata that counts tensors or ops, and so is wrong after a rewrite."""
_FIRST_VERSION = {"BROADCAST_TO": 2}
_VARIADIC = ("ADD_N", "CONCATENATION", "PACK")
_LARGE_CODE = 127
_NO_PLACE = 2**31


def write(graph: Graph, stream: BinaryIO, facts: FactLookup | None) -> list[str]:
    try:
        return _ModelWriter(graph, facts).write(stream)
    except schema.MALFORMED as error:
        why = reason_of(error, "an option is of the wrong kind, or out of range")
        raise ModelError(f"a value does not fit TFLite's schema: {why}") from error


class _ModelWriter:
    def __init__(self, graph: Graph, facts: FactLookup | None) -> None:
        self.graph, self.facts, self.rest = graph, facts, thaw(graph.info.native)
        if self.rest.unknown:
            raise ModelError(
                f"the model's {self.rest.unknown[0]} has fields that this LiteRT does not know, "
                "which would be lost; upgrade ai-edge-litert"
            )
        functions = map(graph.__getitem__, graph.functions.values())
        self._functions = sorted(functions, key=lambda f: (thaw(f.native).index or _NO_PLACE, f.id))
        self._subgraphs = {f.name: at for at, f in enumerate(self._functions, 1)}
        self._subgraphs.setdefault(self.rest.mainName, 0)
        self._codes: list[Table] = [] if facts else [*(self.rest.operatorCodes or ())]
        self._code_numbers = {freeze(code): at for at, code in reversed([*enumerate(self._codes)])}
        self._buffers: list[Table] = [*(self.rest.buffers or [Table()])]

    def write(self, stream: BinaryIO) -> list[str]:
        rest, notes = self.rest, []
        members: defaultdict[int | None, list[Node]] = defaultdict(list)
        for node in self.graph.in_order(self.graph.ids):
            if node.kind is not Kind.FUNCTION:
                members[node.scope and node.scope.owner].append(node)
        parts = [_SubgraphWriter(self, members[None], rest.main or Table("SubGraph"))]
        parts += (_SubgraphWriter(self, members[f.id], thaw(f.native)) for f in self._functions)
        metadata = rest.metadata
        if self.facts and metadata:
            stale = [text_of(each.name) for each in metadata if each.name in _BY_POSITION]
            notes += [f"the metadata {name} no longer holds, and is left out" for name in stale]
            metadata = [each for each in metadata if each.name not in _BY_POSITION]
        if rest.externalBuffers:
            notes.append("the weights that the model keeps in other files are not copied")
        signatures = rest.signatureDefs and [
            parts[index].signature(at, each).but(subgraphIndex=index)
            for at, each in enumerate(rest.signatureDefs)
            if (index := self._subgraphs.get(each.subgraph)) is not None
        ]
        model = Table(
            "Model",
            **{"version": 3, **rest.fields},
        ).but(
            subgraphs=[part.table for part in parts],
            operatorCodes=self._codes or rest.operatorCodes,
            metadata=metadata,
            signatureDefs=signatures,
        )
        size = self._write_with_buffers(model, stream)
        if rest.zip:
            stream.write(appendix.moved(rest.zip, rest.zipAt, size))
        return notes

    def _write_with_buffers(self, model: Table, stream: BinaryIO) -> int:
        is_large = sum(len(each.content or b"") for each in self._buffers) > _MOST_INSIDE
        outside = {
            at: each.content
            for at, each in enumerate(self._buffers)
            if each.content and (each.isOutside or is_large)
        }
        buffers = [
            Table("Buffer", offset=1, size=len(each.content))
            if at in outside
            else Table("Buffer", data=None if each.content is None else _vector(each.content))
            for at, each in enumerate(self._buffers)
        ]
        aligned = bool(self.facts or self.rest.isAligned)
        packed = schema.pack(model.but(buffers=buffers), aligned=aligned)
        size, placed = len(packed), dict[object, tuple[int, Content]]()
        for at, content in outside.items():
            if (key := content if isinstance(content, Span) else at) not in placed:
                placed[key] = size + -size % schema.ALIGNMENT, content
                size = placed[key][0] + len(content)
            buffers[at] = buffers[at].but(offset=placed[key][0])
        if outside:  # only the offsets differ, so the length stays
            packed = schema.pack(model.but(buffers=buffers), aligned=aligned)
        written = stream.write(packed)
        for offset, content in placed.values():
            written += stream.write(bytes(offset - written)) + sum(
                map(stream.write, chunks(content))
            )
        return written

    def buffer(self, tensor: Table) -> int:
        """A tensor keeps the buffer that it had, if that is free or holds the same bytes."""
        buffers, was, content = self._buffers, tensor.buffer or 0, tensor.content
        is_own = bool(content) == bool(tensor.hadData) and 0 < was < len(self.rest.buffers or ())
        if not content:
            return was if is_own else 0
        held = buffers[was] if is_own else Table()
        if is_own and (not held.content or _are_equal(held.content, content)):
            buffers[was] = held.but(content=content)
            return was
        buffers.append(held.but(content=content))
        return len(buffers) - 1

    def subgraph(self, name: str) -> int:
        if name not in self._subgraphs:
            raise ModelError(f'there is no subgraph "{name}"')
        return self._subgraphs[name]

    def code(self, node: Node, was: Table) -> int:
        if not self.facts and was.code and was.opcodeIndex < len(self._codes):
            return int(was.opcodeIndex)
        code = was.code or self._new_code(node)
        if (key := freeze(code)) not in self._code_numbers:
            self._code_numbers[key] = len(self._codes)
            self._codes.append(code)
        return self._code_numbers[key]

    def _new_code(self, node: Node) -> Table:
        """It has the latest version that the model already needs of this op."""
        custom = node.op.encode() if node.domain == CUSTOM else None
        number = schema.members("BuiltinOperator").get("CUSTOM" if custom else node.full_op)
        if number is None or node.dialect is not Dialect.TFLITE:
            raise ModelError(f"{node.label} is a {node.full_op}, which TFLite does not have")
        peers = [
            code
            for code in self.rest.operatorCodes or ()
            if (max(code.builtinCode, code.deprecatedBuiltinCode), code.customCode)
            == (number, custom)
        ]
        first = Table(
            "OperatorCode",
            builtinCode=number,
            deprecatedBuiltinCode=min(number, _LARGE_CODE),
            customCode=custom,
            version=_FIRST_VERSION.get(node.op, 1),
        )
        return max(peers, key=lambda code: code.version, default=first)


class _SubgraphWriter:
    def __init__(self, model: _ModelWriter, nodes: list[Node], rest: Table) -> None:
        self._model, self._graph = model, model.graph
        self._ends = {
            "inputs": {n.id: Value(n.id) for n in nodes if n.kind is Kind.INPUT},
            "outputs": {
                n.id: value
                for n in nodes
                for value in self._graph.inputs(n.id)
                if n.kind is Kind.OUTPUT and value
            },
        }
        tensors = dict(self._tensors(nodes))
        ops = [node for node in self._in_running_order(nodes) if node.op != VARIABLE]
        attached = [*(rest.tensors or ())]
        attached += (each for node in ops for each in _record(node).intermediates or ())
        attached += (each for tensor in tensors.values() for each in _scales(tensor).values())
        places: dict[Value | bytes, Table] = {**tensors, **{freeze(t): t for t in attached}}  # type: ignore[dict-item]
        order = sorted(places, key=lambda k: _NO_PLACE if (at := places[k].index) is None else at)
        self._numbers = {key: at for at, key in enumerate(order)}
        operators = [self._operator(node) for node in ops]
        self.table = rest.but(
            tensors=[self._placed(places[key]) for key in order],
            operators=operators or rest.operators,
            **{side: self._indices([*ends.values()]) for side, ends in self._ends.items()},
        )

    def signature(self, index: int, signature: Table) -> Table:
        """An input or an output that is new joins it, under its own name."""
        for side, ends in self._ends.items():
            entries = []
            for at, value in ends.items():
                node = self._graph[at]
                was = thaw(node.native)
                own = [each for each in was.entries or () if each.signature == index]
                for entry in own if node.native else [Table("TensorMap", index=_NO_PLACE)]:
                    is_alias = node.native and text_of(entry.name) != was.shown
                    name = entry.name if is_alias else name_for(node.label, entry.name)
                    entries.append(entry.but(name=name, tensorIndex=self._numbers[value]))
            if entries:
                signature = signature.but(**{side: sorted(entries, key=lambda each: each.index)})
        return signature

    def _in_running_order(self, nodes: list[Node]) -> list[Node]:
        ops = {node.id: node for node in nodes if node.kind is Kind.OP}
        flow: nx.DiGraph[int] = nx.DiGraph()
        flow.add_nodes_from(at for at in ops if ops[at].op != VARIABLE)
        flow.add_edges_from(
            [(s, at) for at in flow for s in self._graph.predecessors(at) if s in flow]
        )
        try:
            return [
                ops[at] for at in nx.lexicographical_topological_sort(flow, lambda n: ops[n].place)
            ]
        except nx.NetworkXUnfeasible:
            return list(ops.values())

    def _tensors(self, nodes: list[Node]) -> Iterator[tuple[Value, Table]]:
        has_signature = bool(self._model.rest.signatureDefs)
        fetched: dict[Value, str] = {}
        for at, value in self._ends["outputs"].items():
            end = self._graph[at]
            if (end.native or not has_signature) and self._graph[value.node].kind is not Kind.INPUT:
                fetched.setdefault(value, end.outputs[0].name if end.native else end.name)
        for node in nodes:
            absent = _record(node).absentOutputs or ()
            for port in range(0 if node.kind is Kind.OUTPUT else len(node.outputs)):
                value = Value(node.id, port)
                if port not in absent:
                    name = fetched.get(value) or _tensor_name(node, port)
                    tensor = self._typed(node, value)
                    yield value, tensor.but(name=name_for(name, tensor.name))

    def _typed(self, node: Node, value: Value) -> Table:
        output, facts = node.outputs[value.port], self._model.facts
        tensor, stated = Table("Tensor", **thaw(output.native).fields), output.stated
        if (data := node.data) is not None:
            tensor = tensor.but(content=content_of(data))
            if not isinstance(data.origin, Stored):
                tensor = tensor.but(sparsity=None, externalBuffer=None)
            if not output.native or data.shape != tuple(numbers(tensor.shape)):
                tensor = restated(tensor, Fact.of(None, data.shape))
            is_text = data.dtype is not None and data.dtype.kind in "SU"
            return _of_type(node, tensor, Fact(np.dtype(object) if is_text else data.dtype))
        fact = facts(value) if facts and node.kind is Kind.OP else stated or NOTHING_KNOWN
        was = stated_by(tensor)
        if tensor.type in HANDLES and fact.dtype is None:
            return tensor
        if not (output.native and stated and stated.shape == was.shape) or fact.contradicts(was):
            tensor = restated(tensor, fact)
        return _of_type(node, tensor, fact)

    def _placed(self, tensor: Table) -> Table:
        if scales := _scales(tensor):
            indices = {field: self._numbers[freeze(each)] for field, each in scales.items()}
            details = tensor.quantization.details.but(**indices)
            tensor = tensor.but(quantization=tensor.quantization.but(details=details))
        return tensor.but(buffer=self._model.buffer(tensor))

    def _indices(self, values: Sequence[Value | bytes | None]) -> Any:
        return np.array([self._numbers.get(v, -1) if v else -1 for v in values], np.int32)

    def _operator(self, node: Node) -> Table:
        was, inputs = _record(node), list(self._graph.inputs(node.id))
        if was.inputCount and node.op not in _VARIADIC:
            inputs += [None] * (was.inputCount - len(inputs))
        operator = Table("Operator", **was.fields).but(
            opcodeIndex=self._model.code(node, was),
            inputs=self._indices(inputs),
            outputs=self._indices([Value(node.id, port) for port in range(len(node.outputs))]),
            intermediates=was.intermediates and self._indices([*map(freeze, was.intermediates)]),
        )
        custom = was.customOptions
        if node.domain == CUSTOM:
            custom = options.write_custom(custom, node.attrs)
        elif (held := was.builtinOptions or was.builtinOptions2) or node.attrs or not was.op:
            kind = held.kind if held else options.kind_for(node.op)
            if why := options.why_unfit(node.op, kind, node.attrs):
                raise ModelError(f"{node.label}: {why}")
            if kind:
                table = options.write_builtin(held or Table(kind), node.attrs, self._model.subgraph)
                is_first = kind in schema.members("BuiltinOptions")
                operator = operator.but(**{f"builtinOptions{'' if is_first else 2}": table})
        return operator.but(customOptions=None if custom is None else _vector(custom))


def _record(node: Node) -> Table:
    """What the file said of an op, unless it has become another."""
    was = thaw(node.native)
    return was if was.op == node.full_op else Table()


def _tensor_name(node: Node, port: int) -> str:
    """An op has no name in the file, so one that is renamed hands that to its first tensor."""
    output, tensor = node.outputs[port], thaw(node.outputs[port].native)
    if tensor.index is None:
        return node.tensor_name(port)
    if port or node.kind is Kind.INPUT or output.name not in ("", text_of(tensor.name)):
        return output.name
    return output.name if node.name == output.name.partition(";")[0] else node.name


def _scales(tensor: Table) -> dict[str, Table]:
    """The tensors that hold the scales and zero points of a tensor's blocks, by field."""
    details = tensor.quantization and tensor.quantization.details
    fields = details.fields.items() if details else ()
    return {field: held for field, held in fields if isinstance(held, Table)}


def _of_type(node: Node, tensor: Table, fact: Fact) -> Table:
    if fact.dtype is None:
        if tensor.type is None:
            raise ModelError(f"the type of {node.label} is not known; give it one with dtype=")
        return tensor
    if fact.dtype not in TYPE_NAMES:
        raise ModelError(f"{node.label} is of type {fact.dtype}, which TFLite does not have")
    name = TYPE_NAMES[fact.dtype]
    is_stale = tensor.type not in (name, None) and "INT" not in name
    return tensor.but(type=name, quantization=None if is_stale else tensor.quantization)


def _vector(content: Content | bytes) -> Any:
    return np.frombuffer(bytes(content), np.uint8)


def _are_equal(one: Content | bytes, other: Content | bytes) -> bool:
    if one is other or (isinstance(one, Span) and one == other):
        return True
    return len(one) == len(other) and all(map(bytes.__eq__, chunks(one), chunks(other)))

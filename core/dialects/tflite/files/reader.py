"""From a .tflite to a graph.

Each `native` is the table that the part came from, less what the graph itself says, and with its
`index`, so that an untouched model is written in the same order.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from passlens.core import limits
from passlens.core.dialects.tflite.files import appendix, options, schema
from passlens.core.dialects.tflite.functions import called_by
from passlens.core.dialects.tflite.state import CUSTOM, SINK, VARIABLE, is_state
from passlens.core.dialects.tflite.tables import Table, freeze, numbers, text_of, thaw
from passlens.core.dialects.tflite.tensors import Stored, constant, stated_by
from passlens.core.errors import ModelError, unknown_name
from passlens.core.graph import (
    BODY,
    CONTROL,
    Dialect,
    Edge,
    Graph,
    Kind,
    Layout,
    ModelInfo,
    Node,
    Output,
    Scope,
    Value,
)
from passlens.core.graph.storage import Content, DataFile, Span

_NO_BYTES = memoryview(b"")
_MOST_GROWTH = 32
"""A node holds a copy of each table that it refers to, and a file may refer to one often."""


def read(path: Path, outputs: Sequence[str]) -> Graph:
    file = DataFile(path)
    if file.read(0, min(file.size, 8))[4:] != schema.IDENTIFIER:
        raise ModelError(f"{path} is {'not a TFLite model' if file.size else 'empty'}")
    with path.open("rb") as stream:
        content = mmap(stream.fileno(), 0, access=ACCESS_READ)
    unpacker = schema.Unpacker(content)
    try:
        model = unpacker.model()
    except schema.MALFORMED:
        raise ModelError(f"{path} is cut off or damaged: its tables do not fit in it") from None
    model = model.but(unknown=sorted(unpacker.unknown))
    return _ModelReader(path, file, model).graph(outputs, appendix.start_of(content))


class _ModelReader:
    def __init__(self, path: Path, file: DataFile, model: Table) -> None:
        self.path, self.file, self.model = path, file, model
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.subgraphs: list[Table] = model.subgraphs or []
        if not self.subgraphs:
            raise self.damaged("it has no subgraph")
        tensors = sum(len(each.tensors or ()) for each in self.subgraphs)
        limits.require_within(path, tensors, limits.MAX_TENSORS, "tensors")
        ops = sum(len(each.operators or ()) for each in self.subgraphs)
        limits.require_within(path, ops, limits.MAX_NODES, "nodes")
        self._native_left = _MOST_GROWTH * file.size + (16 << 20)
        self.names = _distinct_names(self.subgraphs)
        self.signatures: defaultdict[int, list[tuple[int, Table]]] = defaultdict(list)
        for at, signature in enumerate(model.signatureDefs or ()):
            self.item(self.subgraphs, signature.subgraphIndex, "subgraph")
            self.charge(len(self.names[signature.subgraphIndex]))
            self.signatures[signature.subgraphIndex].append((at, signature))
        self.entries = {self.names[at] for at in (0, *self.signatures)}
        self._claimed: set[tuple[int, int]] = set()
        self._unclaimed = 2 * file.size
        self.buffers = [self._content(buffer) for buffer in model.buffers or ()]
        self.in_graph: set[int] = set()

    def damaged(self, why: str) -> ModelError:
        return ModelError(f"{self.path} is cut off or damaged: {why}")

    def frozen(self, table: Table) -> bytes:
        self.charge(len(native := freeze(table)))
        return native

    def charge(self, size: int) -> None:
        self._native_left -= size
        if self._native_left < 0:
            raise self.damaged("it refers to the same tables too often")

    def item(self, items: Sequence[Any], index: int, what: str) -> Any:
        if not 0 <= index < len(items):
            raise self.damaged(f"it refers to {what} {index}, but has {len(items)}")
        return items[index]

    def span(self, offset: int, size: int, *, is_copied: bool = False) -> Span:
        if offset + size > self.file.size:
            raise self.damaged(f"it has {self.file.size:,} bytes, but needs {offset + size:,}")
        if is_copied or (offset, size) not in self._claimed:
            self._claimed.add((offset, size))
            self._unclaimed -= size
        if self._unclaimed < 0:
            raise self.damaged("its buffers overlap")
        return Span(self.file, offset, size)

    def buffer(self, index: int) -> Content:
        return self.item(self.buffers, index, "buffer") if index else _NO_BYTES

    def copy_of(self, content: Content) -> bytes:
        if isinstance(content, Span):
            content = self.span(content.offset, content.size, is_copied=True)
        return bytes(content)

    def _content(self, buffer: Table) -> Content:
        if buffer.offset > 1:
            return self.span(buffer.offset, buffer.size)
        return self.span(buffer.data.start, len(buffer.data)) if buffer.data else _NO_BYTES

    def graph(self, outputs: Sequence[str], zip_at: int | None) -> Graph:
        readers = [_SubgraphReader(self, at) for at in range(len(self.subgraphs))]
        for at, reader in enumerate(readers):
            reader.read(() if at else outputs)
        stateful = self._with_state(readers)
        for reader in readers:
            reader.chain(stateful)
        limits.require_within(self.path, len(self.nodes), limits.MAX_NODES, "nodes")
        native = self._rest(zip_at).but(main=readers[0].rest, mainName=self.names[0])
        info = ModelInfo(Dialect.TFLITE, Layout.NHWC, native=freeze(native))
        return Graph(info, self.nodes, self.edges)

    def _with_state(self, readers: list[_SubgraphReader]) -> set[str]:
        """The subgraphs that use state, themselves or in those that they call."""
        callers: defaultdict[str, set[str]] = defaultdict(set)
        for name, reader in zip(self.names, readers, strict=True):
            for callee in (callee for node in reader.ops for callee in called_by(node)):
                callers[callee].add(name)
        waiting = [name for name, each in zip(self.names, readers, strict=True) if each.users]
        found = set(waiting)
        for name in waiting:
            waiting += callers[name] - found
            found |= callers[name]
        return found

    def _rest(self, zip_at: int | None) -> Table:
        model = self.model
        named = {each.buffer for each in model.metadata or ()} | {*numbers(model.metadataBuffer)}
        for index in named:
            self.buffer(index)
        buffers = []
        for at, (buffer, content) in enumerate(zip(model.buffers or (), self.buffers, strict=True)):
            is_kept = len(content) and (at in named or at not in self.in_graph)
            data = self.copy_of(content) if is_kept else b"" if buffer.data == range(0) else None
            buffers.append(Table(content=data, isOutside=buffer.offset > 1 or None))
        spans = [each for each in self.buffers if isinstance(each, Span)]
        if zip_at is not None and any(each.offset + each.size > zip_at for each in spans):
            zip_at = None
        return model.but(
            subgraphs=None,
            buffers=buffers,
            signatureDefs=model.signatureDefs
            and [
                each.but(
                    inputs=each.inputs and [],
                    outputs=each.outputs and [],
                    subgraph=self.names[each.subgraphIndex],
                )
                for each in model.signatureDefs
            ],
            isAligned=all(each.offset % schema.ALIGNMENT == 0 for each in spans),
            zip=zip_at and self.file.read(zip_at, self.file.size - zip_at),
            zipAt=zip_at,
        )


class _SubgraphReader:
    def __init__(self, model: _ModelReader, index: int) -> None:
        self._model, self._index, self._table = model, index, model.subgraphs[index]
        self._tensors: list[Table] = self._table.tensors or []
        self._scope: Scope | None = None
        self._values: dict[int, Value] = {}
        self._taken = {text_of(tensor.name) for tensor in self._tensors}
        self._attached: set[int] = set()
        self.ops: list[Node] = []
        self.users: set[int] = set()
        """The ops that use state, or that give nothing and so are there for their effect."""
        self.rest = Table()

    def read(self, wanted: Sequence[str]) -> None:
        model, table = self._model, self._table
        if self._index:
            name = model.names[self._index]
            owner = self._add("Function", name, Kind.FUNCTION, isolated=True)
            self._scope = Scope(owner.id, name)
        for index, name, native in self._ends("inputs"):
            outputs = (self._output(index),)
            self._define(index, self._add("Input", name, Kind.INPUT, outputs, native=native))
        operators = table.operators or []
        self.ops = [self._op(operator) for operator in operators]
        for operator, node in zip(operators, self.ops, strict=True):
            self._connect(operator, node)
        ends = list(self._ends("outputs"))
        for index, name, native in self._chosen(ends, wanted) if wanted else ends:
            output = replace(self._output(index), native=b"")
            value = self._value(index)
            self._end(self._add("Output", name, Kind.OUTPUT, (output,), native=native), value, 0)
        spare = [self._whole(index) for index in self._unused()]
        self.rest = table.but(
            tensors=spare,
            inputs=None,
            outputs=None,
            operators=None if table.operators is None else [],
            index=self._index,
        )
        if self._scope:
            model.nodes[owner.id] = replace(owner, native=freeze(self.rest))

    def chain(self, stateful: set[str]) -> None:
        users = [n.id for n in self.ops if n.id in self.users or stateful & {*called_by(n)}]
        self._model.edges += (Edge(a, CONTROL, b, CONTROL) for a, b in pairwise(users))
        if users:
            self._end(self._add(SINK, "state", Kind.OUTPUT), Value(users[-1], CONTROL), CONTROL)

    def _add(
        self, op: str, name: str, kind: Kind, outputs: tuple[Output, ...] = (Output(),), **more: Any
    ) -> Node:
        at = len(self._model.nodes)
        node = Node(
            at, op, Dialect.TFLITE, name, kind, outputs=outputs, scope=self._scope, order=at, **more
        )
        self._model.nodes.append(node)
        return node

    def _end(self, end: Node, value: Value, port: int) -> None:
        self._model.edges.append(Edge(*value, end.id, port))
        if self._scope:
            self._model.edges.append(Edge(end.id, BODY, self._scope.owner, BODY))

    def _tensor(self, index: int) -> Table:
        tensor: Table = self._model.item(self._tensors, index, "tensor")
        rank = max(len(numbers(tensor.shape)), len(numbers(tensor.shapeSignature)))
        limits.require_within(self._model.path, rank, limits.MAX_RANK, "axes in a tensor")
        return tensor.but(index=index)

    def _whole(self, index: int) -> Table:
        """A tensor that is no part of the graph, such as the scales of another's blocks."""
        self._attached.add(index)
        tensor = self._tensor(index)
        self._model.charge(len(freeze(tensor)))
        self._model.in_graph.add(tensor.buffer)
        content = self._model.copy_of(self._model.buffer(tensor.buffer)) or None
        return tensor.but(content=content, hadData=bool(content))

    def _output(self, index: int) -> Output:
        tensor = self._tensor(index)
        self._model.buffer(tensor.buffer)
        details = tensor.quantization and tensor.quantization.details
        if details and details.scales is not None:
            held = {name: details.fields[name] for name in ("scales", "zeroPoints")}
            details = details.but(**{k: self._whole(at) for k, at in held.items() if at >= 0})
            tensor = tensor.but(quantization=tensor.quantization.but(details=details))
        return Output(text_of(tensor.name), stated_by(tensor), self._model.frozen(tensor))

    def _named(self, outputs: list[Output]) -> tuple[str, tuple[Output, ...]]:
        """A node goes by its first tensor. Of the names of fused ops, `a;b;c`, it takes one."""
        whole = outputs[0].name if outputs else ""
        first = whole.partition(";")[0]
        if first and first != whole and first not in self._taken:
            self._taken.add(first)
            return first, tuple(outputs)
        return whole, (*(replace(each, name="") for each in outputs[:1]), *outputs[1:])

    def _define(self, index: int, node: Node, port: int = 0) -> None:
        if index in self._values:
            name = text_of(self._tensors[index].name) or index
            raise self._model.damaged(f"the tensor {name} is written twice")
        self._values[index] = Value(node.id, port)

    def _value(self, index: int) -> Value:
        if index not in self._values:
            self._define(index, self._source(index))
        return self._values[index]

    def _source(self, index: int) -> Node:
        """A node for a tensor that no op writes."""
        tensor, output = self._tensor(index), self._output(index)
        name, outputs = self._named([output])
        content, shape = self._model.buffer(tensor.buffer), tuple(numbers(tensor.shape))
        if tensor.isVariable:
            return self._add(VARIABLE, name, Kind.OP, outputs)
        if not (len(content) or tensor.externalBuffer or 0 in shape):
            return self._add("Missing", name, Kind.MISSING, outputs)
        if min(shape, default=0) < 0 or math.prod(size or 1 for size in shape) >= 2**56:
            raise self._model.damaged(f"the constant {name} has the shape {list(shape)}")
        self._model.in_graph.add(tensor.buffer)
        is_plain = isinstance(tensor.type, str) and not (tensor.sparsity or tensor.externalBuffer)
        data = constant(Stored(tensor.type if is_plain else "", content), shape, name)
        native = freeze(thaw(output.native).but(hadData=bool(len(content))))
        outputs = (replace(outputs[0], native=native),)
        return self._add("Const", name, Kind.CONSTANT, outputs, data=data)

    def _unused(self) -> list[int]:
        """Constants that nothing reads become nodes. The other such tensors are returned."""
        rest = (at for at in range(len(self._tensors)) if at not in self._values)
        spare = []
        for at in [at for at in rest if at not in self._attached]:
            if len(self._model.buffer(self._tensors[at].buffer)):
                self._value(at)
            else:
                spare.append(at)
        return spare

    def _op(self, operator: Table) -> Node:
        model = self._model
        code = model.item(model.model.operatorCodes or (), operator.opcodeIndex, "operator code")
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        op, domain = schema.names("BuiltinOperator").get(number, f"BUILTIN_{number}"), ""
        custom = None if operator.customOptions is None else operator.customOptions.tobytes()
        if operator.largeCustomOptionsOffset > 1:
            place = operator.largeCustomOptionsOffset, operator.largeCustomOptionsSize
            custom = bytes(model.span(*place, is_copied=True))
        if op == "CUSTOM":
            op, domain = text_of(code.customCode) or op, CUSTOM
            attrs = options.read_custom(custom or b"")
        elif held := operator.builtinOptions or operator.builtinOptions2:
            attrs = options.read_builtin(held, lambda at: model.item(model.names, at, "subgraph"))
        else:
            attrs = {}
        indices = numbers(operator.outputs)
        name, outputs = self._named([Output() if at == -1 else self._output(at) for at in indices])
        node = self._add(op, name, Kind.OP, outputs, attrs=attrs, domain=domain)
        rest = operator.but(
            op=node.full_op,
            code=code,
            inputs=None,
            outputs=None,
            inputCount=len(numbers(operator.inputs)),
            absentOutputs=[port for port, at in enumerate(indices) if at == -1] or None,
            customOptions=None if options.RAW in attrs else custom,
            largeCustomOptionsOffset=None,
            largeCustomOptionsSize=None,
            intermediates=None
            if operator.intermediates is None
            else [self._whole(at) for at in numbers(operator.intermediates)],
            callsEntry=not model.entries.isdisjoint(called_by(node)) or None,
        )
        model.nodes[node.id] = node = replace(node, native=model.frozen(rest))
        for port, at in enumerate(indices):
            if at != -1:
                self._define(at, node, port)
        return node

    def _connect(self, operator: Table, node: Node) -> None:
        if not node.outputs:
            self.users.add(node.id)
        for port, index in enumerate(numbers(operator.inputs)):
            if index != -1:
                value = self._value(index)
                self._model.edges.append(Edge(*value, node.id, port))
                if is_state(self._model.nodes[value.node].outputs[value.port]):
                    self.users.add(node.id)

    def _ends(self, side: str) -> Iterator[tuple[int, str, bytes]]:
        """Each input's or output's tensor, name and `native`. A signature's name comes first."""
        entries: defaultdict[int, list[Table]] = defaultdict(list)
        for at, signature in self._model.signatures.get(self._index, ()):
            for place, entry in enumerate(signature.fields.get(side, ())):
                key = signature.signatureKey
                self._model.charge(len(key or b""))
                entries[entry.tensorIndex].append(entry.but(signature=at, key=key, index=place))
        for index in numbers(self._table.fields.get(side)):
            own = entries.pop(index, [])
            name = text_of((own[0] if own else self._tensor(index)).name) or f"{side}_{index}"
            yield index, name, freeze(Table(entries=own, shown=name))
        for index in entries:
            raise self._model.damaged(
                f"a signature names tensor {index}, which is not in its {side}"
            )

    def _chosen(
        self, ends: list[tuple[int, str, bytes]], wanted: Sequence[str]
    ) -> list[tuple[int, str, bytes]]:
        named = [
            (at, self._model.nodes[v.node].name) for at, v in self._values.items() if not v.port
        ]
        named += [(at, text_of(self._tensors[at].name)) for at in self._values]
        known = {name: (at, name, b"") for at, name in named}
        for end in ends:
            known[text_of(self._tensor(end[0]).name)] = known[thaw(end[2]).shown] = end
        for name in wanted:
            if name not in known:
                raise unknown_name("output", name, known)
        return list(dict.fromkeys(known[name] for name in wanted))


def _distinct_names(subgraphs: Sequence[Table]) -> list[str]:
    names: dict[str, None] = {}
    for at, subgraph in enumerate(subgraphs):
        name = text_of(subgraph.name) or "subgraph"
        while name in names:
            name = f"{name}_{at}"
        names[name] = None
    return list(names)

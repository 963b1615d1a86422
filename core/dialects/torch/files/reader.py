"""From an exported program to a graph."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from passlens.core import limits
from passlens.core.dialects.torch.arguments import to_attribute
from passlens.core.dialects.torch.effects import control_edges
from passlens.core.dialects.torch.files import calls
from passlens.core.dialects.torch.files.archive import (
    OLD_PROGRAM,
    ZIP_ERRORS,
    Archive,
    open_zip,
)
from passlens.core.dialects.torch.files.records import (
    ROLES,
    TARGETS,
    WEIGHTS,
    ProgramRecord,
    checked_program,
    ranges_of,
)
from passlens.core.dialects.torch.files.values import SCALARS, TABLES, Types, dump
from passlens.core.dialects.torch.files.weights import Stored, Weights
from passlens.core.dialects.torch.memory import Memory
from passlens.core.errors import ModelError, one_line, unknown_name
from passlens.core.graph import (
    BODY,
    Delta,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Output,
    Scope,
    Tensor,
    Value,
)
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError

SCHEMA = (8, 20)
SAMPLE_INPUTS = "data/sample_inputs/model.pt"
MAX_KEPT_BYTES = 16 << 20

_OLDEST_SCHEMA = 7
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
_OPS = {Kind.INPUT: "placeholder", Kind.CONSTANT: "get_attr", Kind.OUTPUT: "output"}


def read(path: Path, outputs: Sequence[str]) -> Graph:
    version = SCHEMA
    try:
        with open_zip(path) as opened:
            archive = Archive(path, opened)
            name = archive.program_name()
            program = archive.json(f"models/{name}.json" if name else OLD_PROGRAM)
            version = _version(path, program["schema_version"])
            return _graph(archive, name, program, outputs)
    except RecursionError:
        raise ModelError(f"{path} is nested too deeply to read") from None
    except (DamageError, *ZIP_ERRORS, *MALFORMED) as error:
        cause = one_line(f"{error} is missing" if isinstance(error, KeyError) else error, 120)
        if version > SCHEMA:
            raise ModelError(f"{_newer(path, version)}: {cause}") from error
        raise ModelError(f"{path} is damaged: {cause}") from error


def _version(path: Path, spelled: Any) -> tuple[int, int]:
    version = f.natural(spelled["major"]), f.natural(spelled["minor"])
    if version[0] > SCHEMA[0]:
        raise ModelError(f"{_newer(path, version)}; upgrade passlens, or export in an older torch")
    if version[0] < _OLDEST_SCHEMA:
        raise ModelError(f"{path} is from a torch before 2.5; export it again in 2.9 or later")
    return version


def _newer(path: Path, version: tuple[int, int]) -> str:
    theirs, ours = (".".join(map(str, each)) for each in (version, SCHEMA))
    return (
        f"{path} has the export schema {theirs}, which is newer than the {ours} that passlens knows"
    )


def _graph(archive: Archive, name: str, program: Any, outputs: Sequence[str]) -> Graph:
    body, signature = (program["graph_module"].pop(key) for key in ("graph", "signature"))
    types = Types(ranges_of(checked_program(program)))
    reader = _Reader(archive.path, types)
    inputs, results = reader.main(body, signature, Weights(archive, name), outputs)
    files, left_out = _other_files(archive, name)
    record = ProgramRecord(program, inputs, results, types.examples, files, left_out)
    info = ModelInfo(Dialect.TORCH, native=record.native)
    nodes = sorted(reader.nodes, key=lambda node: node.id)
    ordering = control_edges(nodes, reader.edges)
    graph = Graph(info, nodes, [*reader.edges, *ordering])
    if ordering or reader.mutated:
        _unfreeze_state(graph, reader.mutated)
    return graph


def _unfreeze_state(graph: Graph, mutated: Collection[int]) -> None:
    """What each call writes to is no constant. It is an input that starts with the stored value."""

    def storage(node: Node) -> object:
        origin = node.data.origin if node.data else None
        return origin.storage if isinstance(origin, Stored) else node.id

    memory = Memory(graph, wary=False)
    weights = [node for node in graph.of_kind(Kind.CONSTANT) if node.native]
    written = {storage(n) for n in weights if n.id in mutated or memory.storage(n.id).writers}
    state = (node for node in weights if storage(node) in written)
    changed = tuple((n, replace(n, op=_OPS[Kind.INPUT], kind=Kind.INPUT)) for n in state)
    graph.apply(Delta(changed=changed))
    graph.revision = 0


def _other_files(archive: Archive, program: str) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """The files that a save hands on unopened, and the names of what it cannot."""
    files, room = {}, MAX_KEPT_BYTES
    left_out = [f"the program {name}" for name in archive.programs if name != program]
    for name, member in archive.members.items():
        is_sample = name == f"data/sample_inputs/{program}.pt"
        if name.startswith(("data/aotinductor/", "executorch/")):
            left_out.append("the compiled code")
        elif (is_sample or name.startswith("extra/")) and member.file_size > room:
            left_out.append(f"{name}, which is too large to keep")
        elif is_sample or name.startswith("extra/"):
            files[SAMPLE_INPUTS if is_sample else name] = archive.read(name)
            room -= member.file_size
    return files, tuple(dict.fromkeys(left_out))


@dataclass
class _Body:
    """One graph of the file, and the values that it has named so far."""

    spelled: Any
    scope: Scope | None = None
    depth: int = 0
    values: dict[str, Value] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    ends: set[str] = field(default_factory=set)


class _Reader:
    def __init__(self, path: Path, types: Types) -> None:
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.mutated: set[int] = set()
        self._path, self._types = path, types
        self._ids = count()

    def main(
        self, spelled: Any, signature: Any, weights: Weights, wanted: Sequence[str]
    ) -> tuple[int, int]:
        """Returns how many inputs and outputs are the user's."""
        body = _Body(spelled)
        inputs, outputs = (_records(signature[key]) for key in ("input_specs", "output_specs"))
        if (len(inputs), len(outputs)) != (len(spelled["inputs"]), len(spelled["outputs"])):
            raise DamageError("its signature does not fit its graph")
        mutated = {each["target"] for each in outputs if each["role"].endswith("_mutation")}
        for argument, record in zip(spelled["inputs"], inputs, strict=True):
            node = self._input(body, argument, record)
            if record["role"] in WEIGHTS:
                if record["target"] in mutated:
                    self.mutated.add(node.id)
                data = weights.tensor(record["target"], node.outputs[0].stated)
                node = replace(node, op=_OPS[Kind.CONSTANT], kind=Kind.CONSTANT, data=data)
            self.nodes.append(node)
        self._calls(body)
        for argument, record in zip(spelled["outputs"], outputs, strict=True):
            if not (wanted and record["role"] == "user_output"):
                self._output(body, argument, record)
        for name in dict.fromkeys(wanted):
            self._select(body, name)
        return sum("position" in r for r in inputs), sum("position" in r for r in outputs)

    def _inner(self, body: _Body, owner: int) -> None:
        limits.require_within(self._path, body.depth, limits.MAX_BODY_DEPTH, "nested bodies")
        for argument in body.spelled["inputs"]:
            self.nodes.append(self._input(body, argument, {}))
        self._calls(body)
        bare = {"bare": True} if body.spelled.get("is_single_tensor_return") else {}
        for argument in body.spelled["outputs"]:
            end = self._output(body, argument, {"role": "user_output", **bare})
            self.edges.append(Edge(end, BODY, owner, BODY))

    def _input(self, body: _Body, argument: Any, record: dict[str, Any]) -> Node:
        at, attrs = next(self._ids), {}
        if named := calls.reference(argument):
            output = self._define(body, *named, Value(at))
        else:  # export has written its value into the graph
            attrs["value"] = literal = _literal(argument)
            dtype = SCALARS.get(type(literal).__name__)
            stated = Fact(container=b"none") if dtype is None else Fact.of(dtype, ())
            output = Output(record.get("target") or f"argument_{at}", stated)
        if "position" in record:
            record = record | {"target": output.name}
        return replace(_node(at, Kind.INPUT, body, output, record), attrs=attrs)

    def _calls(self, body: _Body) -> None:
        spelled = f.items(body.spelled["nodes"])
        limits.require_within(self._path, len(self.nodes) + len(spelled), limits.MAX_NODES, "nodes")
        for call in spelled:
            self._call(body, call)

    def _call(self, body: _Body, call: Any) -> None:
        at, ports, bodies = next(self._ids), count(), list[str]()

        def slot(kind: str, name: str) -> Any:
            port = next(ports)
            self.edges.append(Edge(*self._value(body, name), at, port))
            kind = body.kinds.get(name, kind)  # a list of operands calls its sizes tensors
            return {kind if kind in SCALARS else "tensor": port}

        def inner(held: Any) -> str:
            name = f.text(held["name"])
            bodies.append(name := f"{name}_{len(bodies)}" if name in bodies else name)
            self._inner(_Body(held["graph"], Scope(at, name), body.depth + 1), at)
            return name

        domain, op, version = calls.split_target(target := f.text(call["target"]))
        attrs: dict[str, Any] = {}
        arguments = []
        for given in call["inputs"]:
            name, kind = f.text(given["name"]), given.get("kind")
            arguments.append((name, None if kind is None else f.natural(kind)))
            has_name = name and (
                version or kind == calls.KEYWORD or (not kind and not _is_python(target))
            )
            plain = calls.read_argument(given["arg"], slot, inner)
            attrs[name if has_name else f"arg{len(attrs)}"] = to_attribute(plain)
        outputs, returns = self._results(body, at, call["outputs"])
        metadata = f.named(f.text)(call["metadata"])
        record: dict[str, Any] = {
            "metadata": metadata,
            "target": target,
            "arguments": arguments,
            "returns": returns,
        }
        if (single := call.get("is_hop_single_tensor_return")) is not None:
            record["single"] = f.flag(single)
        only = outputs[0].name if returns == [0] else ""
        self.nodes.append(
            Node(
                at,
                op,
                Dialect.TORCH,
                f.text(call.get("name") or only or f"{op}_{at}"),
                attrs=attrs,
                outputs=outputs,
                domain=domain,
                version=version,
                scope=body.scope,
                order=at,
                native=dump(record).encode(),
                isolated=bool(bodies),
            )
        )

    def _results(
        self, body: _Body, at: int, spelled: Any
    ) -> tuple[tuple[Output, ...], list[int | None]]:
        """Each item of a list has a port, and so has a None among other results."""
        outputs: list[Output] = []
        returns: list[int | None] = []
        for result in spelled:
            items = calls.list_items(result)
            if "as_none" in result and len(spelled) == 1:
                return (), [None]
            returns.append(0 if items is None else len(items) or None)
            for item in [result] if items is None else items:
                if named := calls.reference(item):
                    outputs.append(self._define(body, *named, Value(at, len(outputs))))
                else:
                    outputs.append(self._types.output("", "none", item))
        return tuple(outputs), returns

    def _output(self, body: _Body, argument: Any, record: dict[str, Any]) -> int:
        value: Value | None = None
        if named := calls.reference(argument):
            kind, name = named
            value, output = self._value(body, name), self._described(body, kind, name)
        elif (kind := type(literal := _literal(argument)).__name__) in SCALARS:
            value = Value(at := next(self._ids))
            data = Tensor.of(np.array(literal, SCALARS[kind]))
            output = self._types.output(f"result_{at}", kind, {f"as_{kind}": literal})
            self.nodes.append(replace(_node(at, Kind.CONSTANT, body, output, {}), data=data))
        else:
            output = self._types.output("none", "none", argument)
        return self._end(body, value, output, record)

    def _select(self, body: _Body, name: str) -> None:
        nodes = {node.id: node for node in self.nodes if node.scope is None and node.outputs}
        known = {n.name: Value(n.id) for n in nodes.values() if n.kind is Kind.OP} | body.values
        if (value := known.get(name)) is None:
            raise unknown_name("output", name, known)
        output = replace(nodes[value.node].outputs[value.port], name=name)
        self._end(body, value, output, {"role": "user_output"})

    def _end(self, body: _Body, value: Value | None, output: Output, record: dict[str, Any]) -> int:
        at = next(self._ids)
        name = f"{output.name}_{at}" if output.name in body.ends else output.name
        body.ends.add(name)
        self.nodes.append(_node(at, Kind.OUTPUT, body, replace(output, name=name), record))
        if value is not None:
            self.edges.append(Edge(*value, at, 0))
        return at

    def _described(self, body: _Body, kind: str, name: str) -> Output:
        return self._types.output(name, kind, body.spelled.get(TABLES[kind], {}).get(name))

    def _define(self, body: _Body, kind: str, name: str, value: Value) -> Output:
        if body.values.setdefault(name, value) != value:
            raise DamageError(f"{name!a} is defined twice, or after it is read")
        body.kinds[name] = kind
        return self._described(body, kind, name)

    def _value(self, body: _Body, name: str) -> Value:
        if name not in body.values:
            body.values[name] = Value(at := next(self._ids))
            self.nodes.append(_node(at, Kind.MISSING, body, Output(name), {}))
        return body.values[name]


def _node(at: int, kind: Kind, body: _Body, output: Output, record: dict[str, Any]) -> Node:
    return Node(
        at,
        _OPS.get(kind, "Missing"),
        Dialect.TORCH,
        output.name,
        kind,
        outputs=(output,),
        scope=body.scope,
        order=at,
        native=dump(record).encode() if record else b"",
    )


def _records(specs: Any) -> list[dict[str, Any]]:
    """What a signature says of each input, or of each output."""
    records, positions = [], count()
    for spec in specs:
        ((role, held),) = spec.items()
        if role not in ROLES:
            raise DamageError(f"its signature has an unknown {role!a}")
        record: dict[str, Any] = {"role": role}
        if role in TARGETS or role == "constant_input":
            record["target"] = f.text(held[TARGETS.get(role, "name")])
        if role in ("user_input", "constant_input", "user_output"):
            record["position"] = next(positions)
        if role == "buffer":
            record["persistent"] = f.flag(held["persistent"])
        records.append(record)
    return records


def _literal(argument: Any) -> Any:
    def refuse(*_: Any) -> Any:
        raise DamageError("an input or output is neither one value nor a literal")

    literal = calls.read_argument(argument, refuse, refuse)
    return refuse() if isinstance(literal, list | dict) else literal


def _is_python(target: str) -> bool:
    """Before torch 2.7 arguments had no kind, and those of arithmetic on sizes had names."""
    return not target.startswith(calls.OPS)

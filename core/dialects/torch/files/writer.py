"""From a graph to an exported program."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from passlens.core.dialects.formats import FactLookup
from passlens.core.dialects.torch.files.archive import MODEL, Member, write_archive
from passlens.core.dialects.torch.files.bodies import GraphWriter, Program
from passlens.core.dialects.torch.files.describing import Describer
from passlens.core.dialects.torch.files.reader import MALFORMED, SAMPLE_INPUTS, SCHEMA
from passlens.core.dialects.torch.files.records import WEIGHTS, NodeRecord, ProgramRecord
from passlens.core.dialects.torch.files.signature import WeightsPlan, module_calls, spec
from passlens.core.errors import FileChangedError, ModelError, one_line, reason_of
from passlens.core.graph import Graph, Kind, Node, Value
from passlens.core.inference.facts import Facts
from passlens.core.trace.fields import DamageError

_ATEN_OPSET = 10
_USERS = ("user_input", "constant_input", "user_output")
_TRAINING = "TRAINING"
"""The verifier that allows ops to write in place."""


def write(graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
    try:
        writer = _Writer(graph, facts or Facts(graph))
        files = {f"models/{MODEL}.json": json.dumps(writer.program()).encode(), **writer.files}
    except FileChangedError:
        raise
    except ModelError as error:
        raise ModelError(f"cannot save {path}: {error}") from error
    except (DamageError, *MALFORMED) as error:  # in what was passed through unread
        why = reason_of(error, "an argument is missing or of the wrong kind")
        raise ModelError(f"cannot save {path}: the model is damaged: {why}") from error
    small = ((name, Member(memoryview(data))) for name, data in files.items())
    write_archive(path, chain(writer.weights.members(), small))
    return writer.notes


class _Writer:
    def __init__(self, graph: Graph, facts: FactLookup) -> None:
        self._graph = graph
        self._record = record = ProgramRecord.of(graph.info.native)
        self._program = Program(graph, Describer(graph, record, facts))
        self.weights = WeightsPlan()
        self.files = {SAMPLE_INPUTS: b"", **record.files}
        self.notes = [f"left out {what}" for what in record.left_out]

    def program(self) -> dict[str, Any]:
        inputs = self._inputs()
        main = GraphWriter(self._program, None, inputs)
        roles, ends = self._input_roles(inputs, main), self._outputs(inputs, main)
        for node, role in zip(inputs, roles, strict=True):
            if node.data is not None and role.role in WEIGHTS:
                self.weights.add(role, node.data, main.description(Value(node.id)))
        users = [(n, role) for n, role in zip(inputs, roles, strict=True) if role.role in _USERS]
        results = [role for role, _ in ends if role.role in _USERS]
        fresh_inputs, fresh_outputs = self._fresh_pytrees(main, users, results)
        program, ranges = dict(self._record.program), self._program.describer.ranges
        if fresh_inputs is not None or not all(self._is_as_read(main, node) for node, _ in users):
            if self.files[SAMPLE_INPUTS] or program.get("guards_code"):
                self.notes.append("left out the sample inputs and guards, as the inputs changed")
            self.files[SAMPLE_INPUTS], program["guards_code"] = b"", []
        module = dict(program.get("graph_module", {}))
        calls = module.get("module_call_graph", [])
        module["module_call_graph"] = module_calls(calls, fresh_inputs, fresh_outputs, main.taken)
        module["graph"] = main.spelled([argument for _, argument in ends])
        module["signature"] = {
            "input_specs": list(map(spec, roles, main.inputs)),
            "output_specs": [spec(*end) for end in ends],
        }
        if not program.get("verifiers") or any(_writes(node) for node in self._graph):
            program["verifiers"] = [_TRAINING]
        program.setdefault("opset_version", {"aten": _ATEN_OPSET})
        if program.get("schema_version", {}).get("major") != SCHEMA[0]:
            program["schema_version"] = dict(zip(("major", "minor"), SCHEMA, strict=True))
        bounds = {name: {"min_val": low, "max_val": high} for name, (low, high) in ranges.items()}
        return program | {"graph_module": module, "range_constraints": bounds}

    def _inputs(self) -> list[Node]:
        """Tokens come first, then the weights, then what the user passes."""
        program = self._program
        weights = program.weights(node.id for node in program.members[None])

        def rank(node: Node) -> tuple[int, tuple[int, int]]:
            role = program.records[node.id].role
            if node.data is None:
                return 0 if role == "token" else 3, node.place
            return 1 if role in WEIGHTS else 2, node.place

        return sorted([*program.ends(None, Kind.INPUT), *weights], key=rank)

    def _input_roles(self, inputs: Sequence[Node], main: GraphWriter) -> list[NodeRecord]:
        records = [self._program.records[node.id] for node in inputs]
        roots = {each.target.partition(".")[0] for each in records if each.role in WEIGHTS}
        roles, targets = [], set()
        for node, record in zip(inputs, records, strict=True):
            role, target, name = record.role, record.target, main.names[Value(node.id)]
            if node.data is None and role != "token":
                role, target = "constant_input" if "value" in node.attrs else "user_input", name
            elif node.data is not None and (role not in WEIGHTS or target in targets):
                role = "buffer" if node.kind is Kind.INPUT else "tensor_constant"
                target = f"lifted_{name}"
                while target in roots:
                    target += "_"
                roots.add(target)
            if node.data is not None:
                targets.add(target)
            roles.append(replace(record, role=role, target=target))
        return roles

    def _outputs(self, inputs: Sequence[Node], main: GraphWriter) -> list[tuple[NodeRecord, Any]]:
        records = self._program.records
        users = {records[n.id].target: main.names[Value(n.id)] for n in inputs if n.data is None}
        state = {records[node.id].target for node in inputs if node.data is not None}
        ends: list[tuple[NodeRecord, Any]] = []
        for end in self._program.ends(None, Kind.OUTPUT):
            record, argument = records[end.id], main.output(end)
            record = replace(record, role=record.role or "user_output")
            if record.role.endswith("_mutation"):
                is_users = record.role == "user_input_mutation"
                if record.target not in (users if is_users else state):
                    raise ModelError(f"{end.label} is written to {record.target}, which is gone")
                record = replace(record, target=users[record.target]) if is_users else record
                # torch finds a mutation by its tensor's name.
                if any(argument == other for _, other in ends):
                    argument = main.copy_of(argument)
            ends.append((record, argument))
        return sorted(ends, key=lambda end: (end[0].role != "token", "_mut" not in end[0].role))

    def _fresh_pytrees(
        self, main: GraphWriter, users: list[tuple[Node, NodeRecord]], results: list[NodeRecord]
    ) -> tuple[list[str] | None, int | None]:
        """The inputs' names and the number of outputs, where the file's nesting no longer fits."""
        names, count = None, None
        if not _in_place([record for _, record in users], self._record.inputs):
            names = [main.names[Value(node.id)] for node, _ in users]
            self.notes.append(f"the program is called as ({one_line(', '.join(names), 200)})")
        if not _in_place(results, self._record.outputs):
            count = len(results)
            if count != 1:
                self.notes.append(f"the program returns a flat tuple of {count}")
        return names, count

    def _is_as_read(self, main: GraphWriter, node: Node) -> bool:
        if "value" in node.attrs:
            return True
        value = Value(node.id)
        return bool(main.description(value) == self._program.describer.original(value))


def _in_place(records: Sequence[NodeRecord], count: int | None) -> bool:
    return len(records) == count and all(r.position == at for at, r in enumerate(records))


def _writes(node: Node) -> bool:
    return node.domain == "aten" and node.op.endswith("_") and not node.op.endswith("__")

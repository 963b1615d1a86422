"""Adds ops that are checked against their definitions, for `Edit.call` and `Edit.swap`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.editing.literals import OpCall, array_of
from passlens.core.errors import EditError, PasslensError
from passlens.core.graph import Array, DType, Fact, Kind, Node, Value
from passlens.core.inference.call import Call, Inferred, misfit
from passlens.core.limits import MAX_RULE_ELEMENTS, MAX_RULE_OUTPUTS, MAX_RULE_RESULT
from passlens.core.rewrite.outcome import no_match, refuse
from passlens.core.rewrite.pattern import same_setting
from passlens.core.rewrite.views import NodeView, ValueView

if TYPE_CHECKING:
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.rewrite.draft import Draft
    from passlens.core.rewrite.edit import Edit
    from passlens.core.rewrite.workspace import Workspace

_NOT_INFERRED = "could not be inferred: "


class Calls:
    """Infers each new op as it is added, so that the next one can be typed and checked."""

    def __init__(self, edit: Edit, space: Workspace, draft: Draft, anchor: NodeView) -> None:
        self._edit, self._space, self._draft, self._anchor = edit, space, draft, anchor
        self._inferred: dict[int, Inferred] = {}

    def call(self, call: OpCall, like: NodeView | None, outputs: int | None) -> NodeView:
        try:
            return self._add(call, like, outputs)
        except PasslensError as error:
            refuse(str(error))

    def swap(self, old: ValueView | NodeView, new: Any) -> None:
        is_whole = isinstance(old, NodeView)
        old = old.output if isinstance(old, NodeView) else old
        new = new.output if isinstance(new, NodeView) else new
        if not isinstance(new, ValueView):
            new = self._filled(old, new)
        was, now, node = old.fact, self._fact(new.value), old.producer
        if new == old or (new.port == old.port and self._repeats(new.producer.id, node.id)):
            no_match(f"{node.name} is already what the rule would make it")
        if was.contradicts(now):
            refuse(f"the replacement gives {now}, but {node.name} gives {was}")
        is_new = new.producer.id not in self._space.graph
        is_first = is_new and new.port == old.port == 0
        read = [] if is_first and new.producer.op == node.op else node.outputs[1:]
        if is_whole and (other := next((each for each in read if each.readers), None)):
            refuse(f"output {other.port} of {node.name} is read too, and nothing replaces it")
        if is_first and (is_whole or len(node.outputs) == 1):
            self._edit.substitute(node, new)
        else:
            self._edit.replace_uses(old, new)

    def _add(self, call: OpCall, like: NodeView | None, outputs: int | None) -> NodeView:
        graph, draft = self._space.graph, self._draft
        definition = definition_of(like.dialect if like else graph.info.format)
        catalogue, op = definition.catalogue, call.op
        if like and graph.owned_by(like.id):
            raise EditError(f"{op} has a body, which a rule cannot copy")
        signature = catalogue.new_signature(graph, op, like.record if like else None)
        operands = tuple(o.output if isinstance(o, NodeView) else o for o in call.operands)
        while operands and operands[-1] is None:
            operands = operands[:-1]
        call = catalogue.with_arguments_named(graph, replace(call, operands=operands))
        given = {
            name: catalogue.given_attribute(signature, op, name, value)
            for name, value in call.attrs.items()
            if value is not None
        }
        inputs = self._inputs(call, catalogue)
        facts = [self._fact(value.value) if value else None for value in inputs]
        kept = catalogue.carried(like.attrs) if like else signature.defaults
        attrs = {name: value for name, value in kept.items() if name not in call.attrs}
        attrs |= {**catalogue.input_attrs(signature, op, facts), **given}
        count = max(outputs or 1, len(like.outputs) if like else signature.outputs)
        if isinstance(stated := attrs.get(catalogue.count_attr), int):
            least, most = outputs or 1, max(count, MAX_RULE_OUTPUTS)
            if not least <= (count := stated) <= most:
                raise EditError(f"{catalogue.count_attr} of the new {op} must be {least} to {most}")
        new = self._edit.add(
            op,
            *inputs,
            outputs=count,
            dialect=like.dialect if like else None,
            opset=signature.version,
        )
        node = replace(new.record, attrs={**new.record.attrs, **attrs})
        signature.check(node, [value.value if value else None for value in inputs])
        draft.nodes[node.id] = node
        definition.builder.complete(draft, node.id)
        self._inferred[node.id] = self._infer(draft[node.id])
        self._state_type(draft[node.id], like.output.fact if like else facts[0] if facts else None)
        return NodeView(self._space, draft[node.id])

    def _state_type(self, node: Node, otherwise: Fact | None) -> None:
        """Some files give each result's type, even where inference cannot."""
        known = (self._fact(Value(node.id)), otherwise)
        dtype = next((fact.dtype for fact in known if fact and fact.dtype is not None), None)
        if stated := definition_of(node.dialect).catalogue.stated(node.attrs, Fact(dtype)):
            outputs = replace(node.outputs[0], stated=stated), *node.outputs[1:]
            self._draft.nodes[node.id] = node = replace(node, outputs=outputs)
            self._inferred[node.id] = self._infer(node)

    def _inputs(self, call: OpCall, catalogue: Catalogue) -> list[ValueView | None]:
        """Numbers become constants, of the type that the op needs beside its other inputs."""
        inputs = [each if isinstance(each, ValueView) else None for each in call.operands]
        types = [self._fact(value.value).dtype if value else None for value in inputs]
        literals = [
            (at, o) for at, o in enumerate(call.operands) if not inputs[at] and o is not None
        ]
        for port, operand in literals:
            array = _numbers(operand)
            whole = array.dtype.kind in "iub" or not array.size
            dtype = catalogue.operand_type(self._space.graph, call.op, port, types, whole)
            is_tied = any(each is not None and each == dtype for each in types)
            if not (whole or is_tied) and (own := self._precision(array)) is not None:
                dtype = (
                    own if catalogue.takes_type(self._space.graph, call.op, port, own) else dtype
                )
            inputs[port] = self._edit.constant(array := _typed(array, dtype))
            types[port] = array.dtype
        return inputs

    def _precision(self, array: Array) -> DType | None:
        """With no other input to go by, a float keeps its own precision or takes the anchor's."""
        if array.dtype != np.float64:
            return array.dtype
        result = self._anchor.output.dtype
        return result if result is not None and "float" in result.name else None

    def _filled(self, old: ValueView, values: Any) -> ValueView:
        """A constant of the old tensor's type and shape."""
        sizes = old.shape.static if old.shape is not None else None
        if old.dtype is None or sizes is None:
            refuse(f"a constant cannot stand for {old.name}, as it is {old.fact}, of no fixed size")
        try:
            array = _typed(_numbers(values), old.dtype)
        except EditError as error:
            refuse(str(error))
        if array.shape != tuple(sizes):
            array = _spread(array, tuple(sizes), old.name)
        return self._edit.constant(array)

    def _fact(self, value: Value) -> Fact:
        if value.node in self._inferred:
            return self._inferred[value.node].output(value.port)
        return ValueView(NodeView(self._space, self._draft[value.node]), value.port).fact

    def _sources(self, node: int) -> list[Value | None]:
        edges = {e.target_port: e.value for e in self._draft.in_edges(node) if e.carries_data}
        return [edges.get(port) for port in range(max(edges, default=-1) + 1)]

    def _infer(self, node: Node) -> Inferred:
        graph, definition = self._space.graph, definition_of(node.dialect)
        facts = [value and self._fact(value) for value in self._sources(node.id)]
        types = definition.catalogue.tied_types(node, [fact.dtype for fact in facts if fact])
        try:
            found = definition.infer(Call(node, facts, self._draft.info, graph=graph))
        except Exception as error:  # inference has many ways to refuse a wrong node
            found = Inferred(error=misfit(error, node, facts))
        if problem := found.error or _mixed(types) or _failure(found.notes):
            raise EditError(f"the new {node.full_op} could not run: {problem}")
        most = max(MAX_RULE_RESULT, *map(_size, (self._anchor.output.fact, *filter(None, facts))))
        if large := next((each for each in found.outputs if _size(each) > most), None):
            raise EditError(f"the new {node.full_op} would give {large}, which is too large")
        return found

    def _repeats(self, new: int, old: int) -> bool:
        """Whether a new node is the same as an old one, so that a rule would never be done."""
        if new == old or new in self._space.graph:
            return new == old
        ours, theirs = self._draft[new], NodeView(self._space, self._draft[old])
        if ours.kind is Kind.CONSTANT:
            return ours.data == theirs.output.fact.data and theirs.kind is Kind.CONSTANT
        sources, others = self._sources(new), self._sources(old)
        if ours.full_op != theirs.op or len(sources) != len(others):
            return False
        return _same_attrs(ours.attrs, theirs) and all(
            a == b or (a and b and a.port == b.port and self._repeats(a.node, b.node))
            for a, b in zip(sources, others, strict=True)
        )


def _same_attrs(attrs: Mapping[str, Any], old: NodeView) -> bool:
    stated = old.record.attrs
    return all(name in attrs or name[:1] == "_" for name in stated) and all(
        stated.get(name) is value or same_setting(old, name, value) for name, value in attrs.items()
    )


def _numbers(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise EditError("the rows of a list differ in length") from None
    if array.dtype.kind == "O" and all(isinstance(each, int) for each in array.flat):
        return array.astype(np.int64)  # the known sizes of a shape that has symbols too
    if array.dtype.kind in "OSU":
        raise EditError(f"{values} cannot be a constant, as it is not all known numbers")
    return array


def _typed(array: Array, dtype: DType | None) -> Array:
    return array if dtype is not None and array.dtype == dtype else array_of(array, dtype)


def _spread(array: Array, sizes: tuple[int, ...], name: str) -> Array:
    if math.prod(sizes) > MAX_RULE_ELEMENTS:
        refuse(f"a constant may fill {MAX_RULE_ELEMENTS:,} elements, and {name} is {list(sizes)}")
    try:
        return np.broadcast_to(array, sizes)
    except ValueError:
        refuse(f"a constant of shape {list(array.shape)} cannot fill {name}, of {list(sizes)}")


def _size(fact: Fact) -> int:
    return math.prod(size for size in fact.shape or () if isinstance(size, int))


def _mixed(types: Sequence[DType | None]) -> str:
    names = list(dict.fromkeys(str(dtype) for dtype in types if dtype is not None))
    return f"it mixes the types {' and '.join(names)}" if len(names) > 1 else ""


def _failure(notes: Sequence[tuple[str, str]]) -> str:
    failures = (text for _, text in notes if text.startswith(_NOT_INFERRED))
    return next(failures, "").removeprefix(_NOT_INFERRED)

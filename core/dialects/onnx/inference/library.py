"""Asks onnx about one node, or onnx-shape-inference about those that onnx does not know."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import onnx
from onnx import numpy_helper, shape_inference

from passlens.core.dialects.onnx.files.types import fact_of, type_of
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.dialects.onnx.files.writer import function_protos, node_proto
from passlens.core.dialects.onnx.inference.folding import trial_types
from passlens.core.errors import one_line
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Dim, Fact, Symbolic
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.inference.call import Call, InferenceError
from passlens.core.inference.functions import callees, reachable

_CONTRIB_DOMAIN = "com.microsoft"
# No input of these is a shape, so layers that differ only in their biases share one answer.
_BLIND_TO_VALUES = frozenset(
    {
        "Add",
        "BatchNormalization",
        "Conv",
        "Div",
        "Gemm",
        "LayerNormalization",
        "MatMul",
        "Mul",
        "Sub",
    }
)


@dataclass(frozen=True, slots=True)
class _Question:
    """Layers repeat, so the answer is remembered under all that it depends on."""

    op: str
    attrs: tuple[tuple[str, Any], ...]
    inputs: tuple[Fact | None, ...]
    outputs: tuple[bool, ...]
    opsets: tuple[tuple[str, int], ...]
    call: Call = field(compare=False)


def library_facts(call: Call) -> tuple[Fact, ...] | None:
    """None means that the operator is unknown."""
    node = call.node
    if call.bodies:
        return None
    if not onnx.defs.has(node.op, call.info.opsets.get(node.domain, 1), node.domain):
        return _Query(call).ask_beyond_the_standard()
    lighten = _without_data if node.full_op in _BLIND_TO_VALUES else _without_weights
    inputs = tuple([fact and lighten(fact) for fact in call.inputs])
    outputs = tuple(bool(output.name) for output in node.outputs)
    lean = Call(node, inputs, call.info)
    opsets = tuple(call.info.opsets.items())
    return _answer(
        _Question(node.full_op, tuple(node.attrs.items()), inputs, outputs, opsets, lean)
    )


@lru_cache(maxsize=2048)
def _answer(question: _Question) -> tuple[Fact, ...]:
    return _Query(question.call).ask_onnx()


def _without_data(fact: Fact) -> Fact:
    return fact if fact.data is None else Fact(fact.dtype, fact.shape)


def _without_weights(fact: Fact) -> Fact:
    """Only a short list can be a shape, axes or scales."""
    data = fact.data
    if data is None or (len(data.shape) <= 1 and data.size <= MAX_ELEMENTS):
        return fact
    return Fact(fact.dtype, fact.shape)


class _Query:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._symbols: dict[Dim, str] = {}
        node = call.node
        self._opset = call.info.opsets.get(node.domain, 1)
        self._opsets = [onnx.helper.make_opsetid(*item) for item in call.info.opsets.items()]
        self._proto = node_proto(node, self._opset, WeightSink())
        self._proto.input[:] = [f"in{at}" if fact else "" for at, fact in enumerate(call.inputs)]
        self._proto.output[:] = [f"out{at}" if o.name else "" for at, o in enumerate(node.outputs)]
        self._types: dict[str, onnx.TypeProto] = {}
        self._data: dict[str, onnx.TensorProto] = {}
        for name, fact in zip(self._proto.input, call.inputs, strict=True):
            if fact is not None:
                self._types[name] = type_of(fact, self._name_size)
                if (data := _without_weights(fact).data) is not None and data.dtype != object:
                    self._data[name] = numpy_helper.from_array(data.array, name)

    def ask_onnx(self) -> tuple[Fact, ...]:
        node = self._call.node
        schema = onnx.defs.get_schema(node.op, self._opset, node.domain)
        try:
            if not schema.has_type_and_shape_inference_function:
                return self._ask_about_model([])
            types = shape_inference.infer_node_outputs(
                schema, self._proto, self._types, self._data, opset_imports=self._opsets
            )
        except shape_inference.InferenceError as error:
            inputs = (fact for fact in self._call.inputs if fact)
            informed = all(fact.dtype is not None and fact.shape is not None for fact in inputs)
            if informed and "ParseData" not in str(error):  # it reads no int32 list, valid or not
                # Exporters write what onnxruntime takes, which is more than the standard allows.
                if (tried := trial_types(self._call)) is not None:
                    return tried
                raise InferenceError(one_line(error).split("] ", 1)[-1]) from error
            types = {}  # some operators' inference gives up on what it does not know
        return self._facts(types)

    def ask_beyond_the_standard(self) -> tuple[Fact, ...] | None:
        node = self._call.node
        graph = self._call.graph
        if graph is not None and (called := callees(graph, node)):
            function = graph.functions[called[0].name]
            needed = dict.fromkeys([function, *reachable(graph, [function])])
            return self._ask_about_model(function_protos(graph, needed))
        if node.domain != _CONTRIB_DOMAIN:
            return None
        import onnx_ir
        from onnx_shape_inference import infer_symbolic_shapes

        model = onnx_ir.from_proto(self._model([]))
        infer_symbolic_shapes(model, warn_on_missing=False)
        facts = self._facts({v.name: v.type for v in onnx_ir.to_proto(model).graph.value_info})
        return None if all(fact == NOTHING_KNOWN for fact in facts) else facts

    def _ask_about_model(self, functions: list[onnx.FunctionProto]) -> tuple[Fact, ...]:
        inferred = shape_inference.infer_shapes(self._model(functions))
        return self._facts({value.name: value.type for value in inferred.graph.value_info})

    def _model(self, functions: list[onnx.FunctionProto]) -> onnx.ModelProto:
        helper = onnx.helper
        inputs = [
            helper.make_value_info(n, t) for n, t in self._types.items() if n not in self._data
        ]
        graph = helper.make_graph([self._proto], "node", inputs, [], list(self._data.values()))
        return helper.make_model(graph, opset_imports=self._opsets, functions=functions)

    def _name_size(self, size: Dim) -> str:
        return self._symbols.setdefault(size, f"size_{len(self._symbols)}_")

    def _facts(self, types: dict[str, onnx.TypeProto]) -> tuple[Fact, ...]:
        sizes = {name: size for size, name in self._symbols.items() if isinstance(size, Symbolic)}
        found = (types.get(name, onnx.TypeProto()) for name in self._proto.output)
        return tuple(
            fact_of(_without_symbols(type_), lambda name: sizes.get(name, UNKNOWN))
            for type_ in found
        )


def _without_symbols(type_: onnx.TypeProto) -> onnx.TypeProto:
    """A container keeps its type as bytes, where this query's names for sizes would mislead."""
    inner = type_
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    for dim in inner.tensor_type.shape.dim if inner is not type_ else ():
        dim.ClearField("dim_param")
    return type_

"""Black boxes that are Python: a function on a ModelProto, or an onnx-ir pass."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Never, Unpack

from passlens.core.adapters.black_box import BlackBox, Transform
from passlens.core.adapters.sources import written_function
from passlens.core.errors import ModelError
from passlens.core.formats import FactLookup
from passlens.core.graph import Dialect, Graph
from passlens.core.rewrite.passes import Options, Phase, check_parameters, pass_fields

if TYPE_CHECKING:
    from onnx import ModelProto
    from onnx_ir.passes import PassBase


def model_pass(
    *unbracketed: Never, **options: Unpack[Options]
) -> Callable[[Callable[[ModelProto], ModelProto]], BlackBox]:
    """Make a pass from a function from ModelProto to ModelProto, with the options of `rule`."""
    if unbracketed:
        raise TypeError('@model_pass needs brackets, as in @model_pass() or @model_pass(name="x")')

    def build(function: Callable[[ModelProto], ModelProto]) -> BlackBox:
        shown = written_function(function)
        check_parameters(function, "model")
        given: Options = {"phase": Phase.FRONT, "formats": [Dialect.ONNX], **options}
        fields: dict[str, Any] = pass_fields(shown, given)
        return BlackBox(transform=_on_graphs(function), **fields)

    return build


def ir_pass(name: str, each: PassBase, *, enabled: bool) -> BlackBox:
    import onnx_ir as ir

    def apply(model: ModelProto) -> ModelProto:
        return ir.serde.serialize_model(each(ir.serde.deserialize_model(model)).model)

    return BlackBox(
        written_function(each.call),
        name,
        Phase.FRONT,
        formats=(Dialect.ONNX,),
        enabled=enabled,
        transform=_on_graphs(apply),
        about=f"The onnx-ir pass {type(each).__name__}.",
    )


def _on_graphs(function: Callable[[ModelProto], ModelProto]) -> Transform:
    def transform(graph: Graph, facts: FactLookup | None) -> Graph:
        import onnx

        from passlens.core.dialects.onnx.files import from_proto, to_proto

        result: object = function(to_proto(graph, facts))
        if not isinstance(result, onnx.ModelProto):
            raise ModelError(f"it must return a ModelProto, not {type(result).__name__}")
        own = onnx.ModelProto()
        own.CopyFrom(result)  # weights load lazily, and the function may go on changing its own
        return from_proto(own, Path("its result"))

    return transform

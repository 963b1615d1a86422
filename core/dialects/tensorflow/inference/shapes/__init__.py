"""For each op, a function from what is known of its inputs to its outputs' types and shapes."""

from collections.abc import Mapping

from passlens.core.dialects.tensorflow.inference.shapes import (
    calls,
    control,
    convolutions,
    decoders,
    elementwise,
    images,
    indexing,
    lists,
    products,
    rearranging,
    reductions,
    sources,
    sparse,
    variables,
)
from passlens.core.dialects.tensorflow.inference.shapes.operands import ShapeRule

SHAPE_RULES: Mapping[str, ShapeRule] = {
    **calls.RULES,
    **control.RULES,
    **convolutions.RULES,
    **decoders.RULES,
    **elementwise.RULES,
    **images.RULES,
    **indexing.RULES,
    **lists.RULES,
    **products.RULES,
    **rearranging.RULES,
    **reductions.RULES,
    **sources.RULES,
    **sparse.RULES,
    **variables.RULES,
}

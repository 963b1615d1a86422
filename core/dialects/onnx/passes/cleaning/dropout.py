import math

import numpy as np

from passlens.core.dialects.onnx.passes.guards import is_training_dropout
from passlens.core.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, ValueView, known, op, require, rule

_MAX_MASK = 16 * 1024


@rule(
    op("Dropout", role="dropout"),
    formats=["onnx"],
    example="g (float[4] x) => (float[4] y) { kept = Dropout(x) y = Relu(kept) }",
)
def remove_dropout(m: Match, edit: Edit) -> None:
    """Outside training a Dropout drops nothing, so its readers take its input.

    If its mask is read, that becomes a constant, all true. It refuses if training may be on, and
    if a mask that is read is large, has no fixed shape, or is undefined, as it is before opset 12.
    """
    dropout = m.root
    require(not is_training_dropout(dropout), "it may run in training mode, where it does drop")
    for mask in dropout.outputs[1:]:
        if mask.other_reader() is not None:
            require(m.graph.opset >= 12, "its mask is read, and is undefined before opset 12")
            edit.replace_uses(mask, edit.constant(np.ones(_mask_shape(dropout.input()), bool)))
    bypass(edit, dropout, dropout.input())


def _mask_shape(data: ValueView) -> tuple[int, ...]:
    static = None if data.shape is None else data.shape.static
    shape = known(static, "its mask is read, and has no fixed shape")
    size = math.prod(shape)
    require(size <= _MAX_MASK, f"its mask is read, and storing it would take {size // 1024:,} KB")
    return shape

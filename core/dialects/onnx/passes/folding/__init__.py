"""Rules that work out ahead of time what does not depend on the data."""

from passlens.core.dialects.onnx.passes.folding.bypass_sequence import bypass_sequence
from passlens.core.dialects.onnx.passes.folding.cast_like import cast_like_to_cast
from passlens.core.dialects.onnx.passes.folding.equal_sizes import share_equal_sizes
from passlens.core.dialects.onnx.passes.folding.expand_target import fold_expand_target
from passlens.core.dialects.onnx.passes.folding.range_bounds import scalar_range_bounds
from passlens.core.dialects.onnx.passes.folding.shorten_sizes import shorten_sizes
from passlens.core.dialects.onnx.passes.folding.split_sequence import sequence_to_split
from passlens.core.passes.folding.fold_constants import fold_constants
from passlens.core.passes.folding.known_value import fold_known_value
from passlens.core.passes.folding.reshape_target import fold_reshape_target
from passlens.core.rewrite.passes import Pass

FOLDING: tuple[Pass, ...] = (
    cast_like_to_cast,
    sequence_to_split,
    bypass_sequence,
    fold_constants,
    fold_known_value,
    scalar_range_bounds,
    fold_reshape_target,
    fold_expand_target,
    share_equal_sizes,
    shorten_sizes,
)

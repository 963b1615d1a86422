"""Rules that make one node of a chain of like ones."""

from passlens.core.dialects.onnx.passes.merging.casts import merge_casts
from passlens.core.dialects.onnx.passes.merging.clips import merge_clips
from passlens.core.dialects.onnx.passes.merging.concats import merge_concats
from passlens.core.dialects.onnx.passes.merging.reduce_unsqueeze import unsqueeze_into_reduce
from passlens.core.dialects.onnx.passes.merging.slices import merge_slices
from passlens.core.passes.merging.cancel_transposes import cancel_transposes
from passlens.core.passes.merging.reshapes import merge_reshapes
from passlens.core.passes.merging.scales import merge_scales
from passlens.core.passes.merging.shifts import merge_shifts
from passlens.core.passes.merging.transposes import merge_transposes
from passlens.core.rewrite.passes import Pass

MERGING: tuple[Pass, ...] = (
    merge_transposes,
    cancel_transposes,
    merge_reshapes,
    unsqueeze_into_reduce,
    merge_slices,
    merge_casts,
    merge_concats,
    merge_clips,
    merge_scales,
    merge_shifts,
)

"""The built-in passes: those here, which serve every dialect, and each dialect's own."""

from passlens.core.dialects.registry import definitions
from passlens.core.passes.clean_up import clean_up
from passlens.core.passes.cleaning import CLEANING
from passlens.core.passes.folding.fold_constants import fold_constants
from passlens.core.passes.folding.known_value import fold_known_value
from passlens.core.passes.folding.reshape_target import fold_reshape_target
from passlens.core.passes.founding import FOUNDING
from passlens.core.passes.fusion.batch_norm import fuse_batch_norm
from passlens.core.passes.fusion.bias import fuse_bias
from passlens.core.passes.fusion.scale import fuse_scale
from passlens.core.passes.fusion.scale_into_weights import scale_into_weights
from passlens.core.passes.infer import infer
from passlens.core.passes.merging.cancel_transposes import cancel_transposes
from passlens.core.passes.merging.reshapes import merge_reshapes
from passlens.core.passes.merging.scales import merge_scales
from passlens.core.passes.merging.shifts import merge_shifts
from passlens.core.passes.merging.transposes import merge_transposes
from passlens.core.rewrite.passes import Pass

ALWAYS_ON: tuple[Pass, ...] = (infer, clean_up)
SHARED: tuple[Pass, ...] = (
    *FOUNDING,
    *CLEANING,
    fold_constants,
    fold_known_value,
    fold_reshape_target,
    merge_transposes,
    cancel_transposes,
    merge_reshapes,
    merge_scales,
    merge_shifts,
    fuse_batch_norm,
    fuse_scale,
    fuse_bias,
    scale_into_weights,
)


def built_in_passes() -> tuple[Pass, ...]:
    """In the order in which they run within a phase.

    A dialect's passes come after the shared ones, or just before one that it lists after them.
    """
    passes = list(SHARED)
    for definition in definitions():
        at = len(passes)
        for each in reversed(definition.passes.listed):
            if each in passes:
                at = passes.index(each)
            else:
                passes.insert(at, each)
    return (*passes, *ALWAYS_ON)

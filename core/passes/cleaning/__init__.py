"""Rules that remove what does nothing, or is there twice."""

from passlens.core.passes.cleaning.common_subexpression import common_subexpression
from passlens.core.passes.cleaning.equal_constants import share_equal_constants
from passlens.core.passes.cleaning.identity import remove_identity
from passlens.core.passes.cleaning.noop_arithmetic import remove_noop_arithmetic
from passlens.core.passes.cleaning.noop_cast import remove_noop_cast
from passlens.core.passes.cleaning.noop_concat import remove_noop_concat
from passlens.core.passes.cleaning.noop_expand import remove_noop_expand
from passlens.core.passes.cleaning.noop_pad import remove_noop_pad
from passlens.core.passes.cleaning.noop_reshape import remove_noop_reshape
from passlens.core.passes.cleaning.noop_slice import remove_noop_slice
from passlens.core.passes.cleaning.noop_split import remove_noop_split
from passlens.core.passes.cleaning.noop_transpose import remove_noop_transpose
from passlens.core.rewrite.passes import Pass

CLEANING: tuple[Pass, ...] = (
    remove_identity,
    remove_noop_cast,
    remove_noop_reshape,
    remove_noop_transpose,
    remove_noop_slice,
    remove_noop_expand,
    remove_noop_pad,
    remove_noop_concat,
    remove_noop_split,
    remove_noop_arithmetic,
    common_subexpression,
    share_equal_constants,
)

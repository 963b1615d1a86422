"""Rules that work out ahead of time what does not depend on the data."""

from passlens.core.passes.onnx.folding.fold_constants import fold_constants
from passlens.core.rewrite.passes import Pass

FOLDING: tuple[Pass, ...] = (fold_constants,)

"""The passes that optimise ONNX models, in the order in which they run within a phase."""

from passlens.core.passes.onnx.common_subexpression import common_subexpression
from passlens.core.passes.onnx.fold_constants import fold_constants
from passlens.core.passes.onnx.identity import remove_identity
from passlens.core.rewrite.passes import Pass

ONNX: tuple[Pass, ...] = (remove_identity, fold_constants, common_subexpression)

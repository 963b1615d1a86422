"""Rules that remove what does nothing, or is there twice."""

from passlens.core.passes.onnx.cleaning.common_subexpression import common_subexpression
from passlens.core.passes.onnx.cleaning.identity import remove_identity
from passlens.core.rewrite.passes import Pass

CLEANING: tuple[Pass, ...] = (remove_identity, common_subexpression)

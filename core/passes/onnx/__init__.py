"""The passes that optimise ONNX models, in the order in which they run within a phase."""

from passlens.core.rewrite.passes import Pass

ONNX: tuple[Pass, ...] = ()

"""The passes that optimise ONNX models, in the order in which they run within a phase."""

from passlens.core.dialects.onnx.passes.cleaning import CLEANING
from passlens.core.dialects.onnx.passes.folding import FOLDING
from passlens.core.dialects.onnx.passes.fusion import FUSION
from passlens.core.dialects.onnx.passes.merging import MERGING
from passlens.core.dialects.onnx.passes.on_request import ON_REQUEST
from passlens.core.rewrite.passes import Pass

ONNX: tuple[Pass, ...] = (*ON_REQUEST, *CLEANING, *FOLDING, *MERGING, *FUSION)

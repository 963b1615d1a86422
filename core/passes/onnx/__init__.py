"""The passes that optimise ONNX models, in the order in which they run within a phase."""

from passlens.core.passes.onnx.cleaning import CLEANING
from passlens.core.passes.onnx.folding import FOLDING
from passlens.core.passes.onnx.fusion import FUSION
from passlens.core.passes.onnx.merging import MERGING
from passlens.core.passes.onnx.on_request import ON_REQUEST
from passlens.core.rewrite.passes import Pass

ONNX: tuple[Pass, ...] = (*ON_REQUEST, *CLEANING, *FOLDING, *MERGING, *FUSION)

"""ONNX's passes, in the order in which they run within a phase."""

from passlens.core.dialects.onnx.passes.cleaning.constant_if import inline_constant_if
from passlens.core.dialects.onnx.passes.cleaning.dropout import remove_dropout
from passlens.core.dialects.onnx.passes.folding import FOLDING
from passlens.core.dialects.onnx.passes.fusion import FUSION
from passlens.core.dialects.onnx.passes.merging import MERGING
from passlens.core.dialects.onnx.passes.on_request import ON_REQUEST
from passlens.core.passes.cleaning import CLEANING
from passlens.core.rewrite.passes import Pass

_IDENTITY, *_OTHER_CLEANING = CLEANING

ORDER: tuple[Pass, ...] = (
    *ON_REQUEST,
    inline_constant_if,
    _IDENTITY,
    remove_dropout,
    *_OTHER_CLEANING,
    *FOLDING,
    *MERGING,
    *FUSION,
)

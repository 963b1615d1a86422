"""The passes that run only when they are asked for."""

from passlens.core.dialects.onnx.passes.on_request.freeze_weights import freeze_weights
from passlens.core.dialects.onnx.passes.on_request.inline_functions import inline_functions
from passlens.core.rewrite.passes import Pass

ON_REQUEST: tuple[Pass, ...] = (inline_functions, freeze_weights)

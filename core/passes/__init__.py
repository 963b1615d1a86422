"""The built-in passes."""

from passlens.core.dialects.onnx.passes import ONNX
from passlens.core.passes.clean_up import clean_up
from passlens.core.passes.founding import FOUNDING
from passlens.core.passes.infer import infer
from passlens.core.rewrite.passes import Pass

ALWAYS_ON: tuple[Pass, ...] = (infer, clean_up)
BUILT_IN: tuple[Pass, ...] = (*FOUNDING, *ONNX, *ALWAYS_ON)

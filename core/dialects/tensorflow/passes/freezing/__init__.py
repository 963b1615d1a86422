"""The passes that make a frozen graph of a SavedModel's signature."""

from passlens.core.dialects.tensorflow.passes.freezing.freeze_variables import freeze_variables
from passlens.core.dialects.tensorflow.passes.freezing.inline_calls import inline_calls

FREEZING = (inline_calls, freeze_variables)

"""The founding rules that serve several dialects. TensorFlow's own are in its folder."""

from passlens.core.passes.founding.flatten import flatten
from passlens.core.passes.founding.interpolate_transpose import interpolate_transpose
from passlens.core.passes.founding.squeeze import squeeze
from passlens.core.rewrite.passes import Pass

FOUNDING: tuple[Pass, ...] = (interpolate_transpose, flatten, squeeze)

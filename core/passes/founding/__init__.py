"""The five founding rules and their neighbours in the order."""

from passlens.core.passes.founding.crop_reshape import crop_reshape
from passlens.core.passes.founding.flatten import flatten
from passlens.core.passes.founding.interpolate_transpose import interpolate_transpose
from passlens.core.passes.founding.lower_pack import lower_pack
from passlens.core.passes.founding.nearest_upsampling import nearest_upsampling
from passlens.core.passes.founding.normalize_interpolate import normalize_interpolate
from passlens.core.passes.founding.sparse_reshape import sparse_reshape
from passlens.core.passes.founding.squeeze import squeeze
from passlens.core.rewrite.passes import Pass

FOUNDING: tuple[Pass, ...] = (
    normalize_interpolate,
    nearest_upsampling,
    interpolate_transpose,
    flatten,
    lower_pack,
    sparse_reshape,
    squeeze,
    crop_reshape,
)

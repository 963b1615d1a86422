"""TensorFlow's passes, in the order in which they run within a phase."""

from passlens.core.dialects.tensorflow.passes.cleaning.check_numerics import remove_check_numerics
from passlens.core.dialects.tensorflow.passes.cleaning.constant_switch import remove_constant_switch
from passlens.core.dialects.tensorflow.passes.cleaning.control_edges import (
    bypass_control_relay,
    remove_control_edges,
)
from passlens.core.dialects.tensorflow.passes.cleaning.identity_n import remove_identity_n
from passlens.core.dialects.tensorflow.passes.cleaning.stop_gradient import remove_stop_gradient
from passlens.core.dialects.tensorflow.passes.cleaning.unread_loop import remove_unread_loop
from passlens.core.dialects.tensorflow.passes.conversion.crop_reshape import crop_reshape
from passlens.core.dialects.tensorflow.passes.conversion.lower_pack import lower_pack
from passlens.core.dialects.tensorflow.passes.conversion.nearest_upsampling import (
    nearest_upsampling,
)
from passlens.core.dialects.tensorflow.passes.conversion.normalize_interpolate import (
    normalize_interpolate,
)
from passlens.core.dialects.tensorflow.passes.conversion.sparse_reshape import sparse_reshape
from passlens.core.dialects.tensorflow.passes.freezing import FREEZING
from passlens.core.passes.cleaning.identity import remove_identity
from passlens.core.passes.founding.flatten import flatten
from passlens.core.passes.founding.interpolate_transpose import interpolate_transpose
from passlens.core.passes.founding.squeeze import squeeze
from passlens.core.rewrite.passes import Pass

ORDER: tuple[Pass, ...] = (
    *FREEZING,
    normalize_interpolate,
    nearest_upsampling,
    interpolate_transpose,
    flatten,
    lower_pack,
    sparse_reshape,
    squeeze,
    crop_reshape,
    remove_constant_switch,
    remove_check_numerics,
    remove_control_edges,
    bypass_control_relay,
    remove_identity_n,
    remove_stop_gradient,
    remove_identity,
    remove_unread_loop,
)

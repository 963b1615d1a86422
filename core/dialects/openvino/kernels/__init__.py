"""OpenVINO's operations in numpy, under the same terms as TensorFlow's kernels."""

from collections.abc import Mapping
from functools import partial

from passlens.core.dialects.kernels import Kernel, run_function
from passlens.core.dialects.openvino.kernels import (
    convolutions,
    elementwise,
    indexing,
    internal,
    interpolate,
    layers,
    rearranging,
)

KERNELS: Mapping[str, Kernel] = {
    op: partial(run_function, function)
    for module in (convolutions, elementwise, indexing, internal, interpolate, layers, rearranging)
    for op, function in module.FUNCTIONS.items()
}
KERNELS_IN_GRAPHDEF: Mapping[str, Kernel] = {
    **KERNELS,
    "Interpolate": partial(run_function, partial(interpolate.interpolate, in_graphdef=True)),
}
"""In a TensorFlow model, an Interpolate is saved as TensorFlow's resize, and rounds as it does."""

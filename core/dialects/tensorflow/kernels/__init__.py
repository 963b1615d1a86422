"""TensorFlow's operations in numpy.

A kernel never writes into its inputs, but its results may be views of them. It raises ValueError
for values on which TensorFlow fails, and UnsettledError where it cannot say what TensorFlow
gives, as when its devices disagree.
"""

from collections.abc import Mapping
from functools import partial

from passlens.core.dialects.kernels import Kernel, run_function
from passlens.core.dialects.tensorflow.kernels import (
    convolutions,
    draws,
    elementwise,
    fused,
    images,
    indexing,
    normalization,
    quantisation,
    rearranging,
    reductions,
    sparse,
)

KERNELS: Mapping[str, Kernel] = {
    op: partial(run_function, function)
    for module in (
        convolutions,
        elementwise,
        fused,
        images,
        indexing,
        normalization,
        quantisation,
        rearranging,
        reductions,
        sparse,
    )
    for op, function in module.FUNCTIONS.items()
}
RANDOM_KERNELS: Mapping[str, Kernel] = {
    op: partial(run_function, function) for op, function in draws.FUNCTIONS.items()
}
"""Apart from the others, since inference must not take a draw for a constant."""

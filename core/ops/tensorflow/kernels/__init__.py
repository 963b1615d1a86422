"""TensorFlow's operations in numpy.

A kernel never writes into its inputs, but its results may be views of them. It raises ValueError
for values on which TensorFlow fails, or on which its devices disagree.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from passlens.core.graph import Array, Node
from passlens.core.ops.tensorflow.kernels import (
    convolutions,
    elementwise,
    images,
    indexing,
    normalization,
    rearranging,
    reductions,
    sparse,
)
from passlens.core.ops.tensorflow.kernels.signature import Function


def _run(function: Function, node: Node, inputs: Sequence[Array]) -> Sequence[Array]:
    with np.errstate(all="ignore"):
        result = function(node, *inputs)
    # numpy hands back a scalar in place of an array of rank 0.
    return [
        np.asarray(item, None if isinstance(item, np.ndarray | np.generic) else object)
        for item in (result if isinstance(result, list) else [result])
    ]


KERNELS: Mapping[str, Callable[[Node, Sequence[Array]], Sequence[Array]]] = {
    op: partial(_run, function)
    for module in (
        convolutions,
        elementwise,
        images,
        indexing,
        normalization,
        rearranging,
        reductions,
        sparse,
    )
    for op, function in module.FUNCTIONS.items()
}

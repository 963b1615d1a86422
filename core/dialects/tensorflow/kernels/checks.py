"""Ops that hand a tensor on, or stop the run."""

from collections.abc import Mapping, Sequence

import numpy as np

from passlens.core.dialects.kernels import Kernel
from passlens.core.graph import Array, Node


def _check_numerics(node: Node, inputs: Sequence[Array]) -> list[Array]:
    if not np.isfinite(inputs[0]).all():
        raise ValueError("the tensor holds an infinity or a NaN")
    return [inputs[0]]


CHECK_KERNELS: Mapping[str, Kernel] = dict.fromkeys(
    ("CheckNumerics", "CheckNumericsV2"), _check_numerics
)

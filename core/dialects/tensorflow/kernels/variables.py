"""Reads of a SavedModel's variables, each of which has its stored value as an input.

A handle is run as that value. No op that writes has a kernel, so a call that writes is not run.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from passlens.core.dialects.kernels import Kernel
from passlens.core.dialects.tensorflow.kernels import KERNELS
from passlens.core.graph import Array, Node


def _stored(node: Node, inputs: Sequence[Array]) -> Sequence[Array]:
    if not inputs:
        raise NotImplementedError(f'the variable "{node.label}" has no stored value')
    return inputs[:1]


def _gather(node: Node, inputs: Sequence[Array]) -> Sequence[Array]:
    axis = np.array(node.attrs.get("batch_dims", 0), np.int32)
    return KERNELS["GatherV2"](node, [*inputs, axis])


VARIABLE_KERNELS: Mapping[str, Kernel] = {
    **dict.fromkeys(("VarHandleOp", "Variable", "VariableV2", "ReadVariableOp"), _stored),
    "DisableCopyOnRead": lambda node, inputs: [],
    "ResourceGather": _gather,
    "ResourceGatherNd": KERNELS["GatherNd"],
    "VariableShape": KERNELS["Shape"],
    "VarIsInitializedOp": lambda node, inputs: [np.array(True)],
}

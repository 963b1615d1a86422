"""The form in which kernels are written."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from passlens.core.graph import Array, Node, Scope

Kernel: TypeAlias = Callable[[Node, Sequence[Array]], Sequence[Array]]
RunFunction: TypeAlias = Callable[[str | Scope, Sequence[Array]], Sequence[Array]]
"""Runs one of the model's functions, by its name, or a body that reads only its inputs."""
Caller: TypeAlias = Callable[[Node, Sequence[Array], RunFunction], Sequence[Array]]
"""The kernel of an op that runs functions, such as a call or a branch."""
Function: TypeAlias = Callable[..., Any]
"""Takes the node, then one array for each input. Returns an array, or a list of them."""


def ignoring_node(function: Callable[..., Any]) -> Function:
    """Adapt a function of arrays alone, for an op with no attributes to read."""
    return lambda node, *arrays: function(*arrays)


def wide(x: Array) -> Array:
    """The array in the widest type of its kind, in which sums are taken."""
    return x.astype(np.int64 if x.dtype.kind in "iu" else np.float64)


class UnsettledError(NotImplementedError, ValueError):
    """The node may well be right, but the kernel cannot say what it gives."""


class EndlessError(Exception):
    """A loop passed its limit, so no other engine is to be tried on it."""


def run_function(function: Function, node: Node, inputs: Sequence[Array]) -> Sequence[Array]:
    if any(isinstance(data, list) for data in cast(Sequence[object], inputs)):
        raise UnsettledError(f"there is no built-in kernel for {node.op} on a list of tensors")
    with np.errstate(all="ignore"):
        result = function(node, *inputs)
    # numpy hands back a scalar in place of an array of rank 0.
    return [
        np.asarray(item, None if isinstance(item, np.ndarray | np.generic) else object)
        for item in (result if isinstance(result, list) else [result])
    ]

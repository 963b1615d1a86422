"""The form in which kernels are written."""

from collections.abc import Callable
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., Any]
"""Takes the node, then one array for each input. Returns an array, or a list of them."""


def ignoring_node(function: Callable[..., Any]) -> Function:
    """Adapt a function of arrays alone, for an op with no attributes to read."""
    return lambda node, *arrays: function(*arrays)

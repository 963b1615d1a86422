"""What a rule's conditions are made of.

A rule that is turned into Python gets a copy of those that it calls, so they use only numpy and
public names, and stay short.
"""

from typing import Any

import numpy as np

from passlens.core.rewrite import NodeView, ValueView, known, require


def rank_of(tensor: ValueView) -> int:
    return known(tensor.rank, f"the rank of {tensor.name} is not known")


def type_of(tensor: ValueView) -> Any:
    return known(tensor.dtype, f"the type of {tensor.name} is not known")


def shape_of(tensor: ValueView) -> Any:
    shape = known(tensor.shape, f"the shape of {tensor.name} is not known")
    return np.array(list(shape), object if shape.static is None else np.int64)


def value_of(tensor: ValueView) -> Any:
    return known(tensor.const, f"{tensor.name} is not a constant")


def attribute_of(node: NodeView, name: str) -> Any:
    """A float that the file has rounded comes as float32, so that it equals what was meant."""
    found = known(node.setting(name), f"{name} of {node.name} is not set")
    if isinstance(found, float | tuple) and np.asarray(found).dtype == np.float64:
        with np.errstate(over="ignore"):
            single = np.array(found, np.float32)
        if np.all(single == np.array(found)) and np.any(single.astype(str).astype(float) != found):
            return single[()]
    return np.array(found) if isinstance(found, tuple) else found


def item(values: Any, at: Any) -> Any:
    count = len(values) if np.ndim(values) else 0
    require(np.all((-count <= at) & (at < count)), f"a list of {count} has no item {at}")
    return values[at]


def equal(left: Any, right: Any) -> bool:
    """Lists are compared whole. A single value must equal every element."""
    if np.ndim(left) and np.ndim(right) and np.shape(left) != np.shape(right):
        return False
    return bool(np.all(equalities(left, right)))


def unequal(left: Any, right: Any) -> bool:
    """Lists are compared whole. A single value must differ from every element."""
    if np.ndim(left) and np.ndim(right):
        return not equal(left, right)
    return not np.any(equalities(left, right))


def equalities(left: Any, right: Any) -> Any:
    """Element by element. Refuses if that hangs on a size that is only a symbol."""
    if isinstance(left, np.dtype | str) or isinstance(right, np.dtype | str):
        return str(left) == str(right)
    types = np.asarray(left).dtype, np.asarray(right).dtype
    if np.ndim(left) and np.ndim(right) and types[0].kind == types[1].kind == "f":
        return left.astype(min(types)) == right.astype(min(types))  # as numpy does for one number
    same = np.equal(left, right)
    if "O" in (types[0].kind, types[1].kind):
        pairs = [pair for pair in np.broadcast(left, right) if pair[0] != pair[1]]
        proved = not pairs or any(all(map(np.isscalar, pair)) for pair in pairs)
        require(proved, f"it is not known whether {left} equals {right}")
    return same


def numbers(values: Any) -> Any:
    """Refuses sizes that are only symbols."""
    if np.asarray(values).dtype.kind != "O":
        return values
    sizes = np.ravel(values)
    require(all(map(np.isscalar, sizes)), f"{values} is not known as a number")
    return np.array(np.asarray(values).tolist())

"""What every fusion must be sure of."""

from passlens.core.graph import DType
from passlens.core.rewrite import NodeView, ValueView, known, refuse, require

FLOATS = ("float16", "bfloat16", "float32", "float64")


def float_type(tensor: ValueView, allowed: tuple[str, ...] = FLOATS) -> DType:
    dtype = known(tensor.dtype, f'the type of "{tensor.name}" is not known')
    require(dtype.name in allowed, f'"{tensor.name}" is {dtype.name}, not {" or ".join(allowed)}')
    return dtype


def require_private(root: NodeView, *parts: NodeView | None) -> None:
    """The parts serve only each other and the root, so they go when the root is replaced."""
    inner = [part for part in parts if part is not None and part != root]
    for part in inner:
        require(part.scope == root.scope, f"{part.name} is outside the body that holds {root.name}")
        for output in part.outputs:
            if reader := output.other_reader(root, *inner):
                refuse(f'"{output.name}" is also read by {reader.name}')

import numpy as np

from passlens.core.graph import DType
from passlens.core.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, known, op, require, rule

_FLOATS = {"float16": (11, 5), "bfloat16": (8, 8), "float32": (24, 8), "float64": (53, 11)}
"""The bits of the significand and of the exponent."""


@rule(
    op("Cast", op("Cast", role="first"), role="second"),
    formats=["onnx"],
    example="""g (int32[4] x) => (float[4] y)
        { wide = Cast<to = 7>(x) y = Cast<to = 1>(wide) }""",
)
def merge_casts(m: Match, edit: Edit) -> None:
    """A Cast that loses nothing is skipped by the Cast after it.

    The first stays for any other readers. It refuses if the type in between may round, wrap or
    overflow, which is often the purpose, and it refuses text and floats of 8 bits or fewer.
    """
    source = m.first.input()
    start, middle, end = (
        known(value.dtype, f'the type of "{value.name}" is not known')
        for value in (source, m.first.output, m.second.output)
    )
    for dtype in (start, middle, end):
        name = "text" if dtype.kind == "O" else dtype.name
        require(dtype.kind in "biu" or name in _FLOATS, f"casts of {name} have rules of their own")
    require(_holds(middle, start), f"{middle.name} cannot hold every {start.name}")
    if start.kind in "iu" and middle.name in _FLOATS and end.kind in "iu":
        require(_holds(end, start), f"an integer and a float overflow {end.name} differently")
    if start == end:
        bypass(edit, m.second, source)
    else:
        edit.set_input(m.second, 0, source)


def _holds(wide: DType, narrow: DType) -> bool:
    """Whether every value of one type is also a value of the other."""
    if narrow.kind == "b":
        return True
    if wide.name not in _FLOATS:
        return narrow.kind in "iu" and np.can_cast(narrow, wide)
    significand, exponent = _FLOATS[wide.name]
    needed = _FLOATS.get(narrow.name, (8 * narrow.itemsize, 0))
    return significand >= needed[0] and exponent >= needed[1]

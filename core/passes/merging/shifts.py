import numpy as np

from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait, has
from passlens.core.graph import Array
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.merging.arithmetic import (
    constants,
    replace_both,
    two_in_a_row,
)
from passlens.core.rewrite import Edit, Match, require, rule

_MAX_RATIO = 32


@rule(
    two_in_a_row(Trait.ADD, Trait.SUBTRACT),
    phase="back",
    formats=GRAPH_FORMATS,
    example="""g (float[4] x) => (float[4] y) <float five = {5}, float two = {2}>
        { a = Add(x, five) y = Sub(a, two) }""",
)
def merge_shifts(m: Match, edit: Edit) -> None:
    """Adding or subtracting two constants in a row becomes one Add or Sub.

    It runs after the fusions, which look for some of these constants. Integers merge exactly.
    With floats it refuses constants that nearly cancel, which is a way to round, and a second one
    far smaller than the first, such as an epsilon. It also refuses float16, and a result that a
    nearby node rounds or compares.

    In ONNX it leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    a, b = constants(m)
    alike = has(m.first, Trait.ADD) == has(m.second, Trait.ADD)
    with np.errstate(all="ignore"):
        joint = np.add(a, b) if alike else np.subtract(a, b)
    if a.dtype.kind == "f":
        _require_accurate(a, b, joint)
        require_rounding_is_harmless(m.second.output)
    replace_both(m, edit, m.first, joint)


def _require_accurate(a: Array, b: Array, joint: Array) -> None:
    require(a.itemsize >= 4, f"{a.dtype.name} has too few digits to change the order of a sum")
    require(np.isfinite(joint).all(), "the sum of the constants is not finite")
    least = abs(a) / _MAX_RATIO
    require(
        (abs(joint) >= least).all(),
        "the constants nearly cancel, so the rounding in between shows in the result",
    )
    require(
        ((abs(b) >= least) | (b == 0)).all(),
        "the second constant is far smaller than the first, and their sum would lose its digits",
    )

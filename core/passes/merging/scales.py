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

_MAX_DETOUR = 2.0**16


@rule(
    two_in_a_row(Trait.MULTIPLY, Trait.DIVIDE),
    phase="back",
    formats=GRAPH_FORMATS,
    example="""g (float[4] x) => (float[4] y) <float six = {6}, float two = {2}>
        { a = Mul(x, six) y = Div(a, two) }""",
)
def merge_scales(m: Match, edit: Edit) -> None:
    """Multiplying or dividing by two constants in a row becomes one Mul or Div.

    It runs after the fusions, which look for some of these constants. The result may differ in
    the last bit, so it refuses if a nearby node rounds or compares it. It also refuses integer
    division, a joint factor that the type cannot hold, and a second factor that takes back more
    than 65,536 times of the first (in float16, any of it), since the value in between may
    overflow or underflow.

    In ONNX it leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    a, b = constants(m)
    divides = has(m.first, Trait.DIVIDE), has(m.second, Trait.DIVIDE)
    if a.dtype.kind == "f":
        factor = _joint_factor(a, b, divides)
        if not (_is_power_of_two(a) and _is_power_of_two(b)):
            require_rounding_is_harmless(m.second.output)
    else:
        require(not any(divides), "integer division rounds at each step")
        factor = np.multiply(a, b)
    replace_both(m, edit, m.second if divides[0] else m.first, factor)


def _joint_factor(a: Array, b: Array, divides: tuple[bool, bool]) -> Array:
    with np.errstate(all="ignore"):
        first, second = a.astype(np.float64), b.astype(np.float64)
        if divides[0] == divides[1]:
            joint = first * second
        else:
            joint = second / first if divides[0] else first / second
            first = 1 / first if divides[0] else first
        factor: Array = np.asarray(joint).astype(a.dtype)
    require(
        (np.isfinite(factor) & (abs(factor) >= np.finfo(a.dtype).tiny)).all(),
        f"the joint factor is 0, or too large or too small for {a.dtype.name}",
    )
    detour = 1.0 if a.dtype == np.float16 else _MAX_DETOUR
    above = abs(first) / detour > np.maximum(abs(joint), 1)
    below = abs(first) * detour < np.minimum(abs(joint), 1)
    require(not (above | below).any(), "the value in between may overflow or underflow")
    return factor


def _is_power_of_two(values: Array) -> bool:
    return bool((abs(np.frexp(values)[0]) == 0.5).all())

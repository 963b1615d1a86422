import numpy as np

from passlens.core.dialects.traits import (
    Trait,
    has,
    ops_of,
)
from passlens.core.graph import Array
from passlens.core.passes.cleaning.bypassing import (
    keeps_shape,
    remove_noop,
)
from passlens.core.passes.downstream import sensitive_reader
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    ValueView,
    either,
    no_match,
    op,
    refuse,
    require,
    rule,
    value,
)

_SHIFTS = Trait.ADD | Trait.SUBTRACT


def _is_fixed(operand: ValueView) -> bool:
    return operand.fact.data is not None or has(operand.producer, Trait.FILL)


def _has_a_literal(node: NodeView) -> bool:
    return ops_of(node).literal_operand(node) is not None


_X, _OPERAND = value("x"), value("neutral", where=_is_fixed)


@rule(
    either(
        op(Trait.ADD | Trait.MULTIPLY, _X, _OPERAND, either_order=True, role="arithmetic"),
        op(Trait.SUBTRACT | Trait.DIVIDE, _X, _OPERAND, role="arithmetic"),
        op(_SHIFTS | Trait.MULTIPLY | Trait.DIVIDE, _X, role="arithmetic", where=_has_a_literal),
    ),
    example="g (float[4] x) => (float[4] y) <float one = {1}> { a = Mul(x, one) y = Relu(a) }",
)
def remove_noop_arithmetic(m: Match, edit: Edit) -> None:
    """Adding or subtracting exactly 0, or multiplying or dividing by exactly 1, does nothing.

    It refuses if broadcasting against the constant may enlarge the tensor. Adding 0.0 does turn
    -0.0 into 0.0, an equal number, so it also refuses if a nearby node divides by the result.

    It leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    node, x = m.root, m.x
    wanted = 0 if has(node, _SHIFTS) else 1
    values = ops_of(node).literal_operand(node)
    if values is None:
        values = _neutral_values(node, x, m.neutral, wanted)
    elif not _is_all(values, wanted):
        no_match(f"{values} is not {wanted}")
    if _clears_negative_zero(node, values):
        divider = sensitive_reader(node.output, _divides_by, Trait.MOVES | Trait.KEEPS_SIGN)
        if divider is not None:
            refuse(f"it turns -0.0 into 0.0, and {divider.name} divides by the result")
    remove_noop(edit, node, x)


def _neutral_values(node: NodeView, x: ValueView, neutral: ValueView, wanted: int) -> Array:
    values = neutral.const
    if values is None:
        values = ops_of(neutral.producer).filled_with(neutral.producer)
    if values is None or not _is_all(values, wanted):
        no_match(f'"{neutral.name}" is not all {wanted}')
    require(
        neutral.rank == 0 or keeps_shape(node, x),
        f'broadcasting against "{neutral.name}" may enlarge "{x.name}"',
    )
    return values


def _is_all(values: Array, wanted: int) -> bool:
    """A complex 1 is not neutral: its imaginary 0 turns an infinity into NaN."""
    if values.size == 0 or values.dtype.kind == "c":
        return False
    return bool(values.flat[0] == wanted and (values == wanted).all())


def _clears_negative_zero(node: NodeView, zeros: Array) -> bool:
    if not has(node, _SHIFTS) or zeros.dtype.kind in "iu":
        return False
    return bool((np.signbit(zeros) == has(node, Trait.SUBTRACT)).any())


def _divides_by(reader: NodeView, tensor: ValueView) -> bool:
    if has(reader, Trait.POWER) and reader.input(0) == tensor:
        given = reader.optional_input(1)
        exponent = given.const if given else ops_of(reader).literal_operand(reader)
        return exponent is None or bool((exponent < 0).any())
    if has(reader, Trait.DIVIDE) and ops_of(reader).literal_operand(reader) is None:
        return reader.inputs[-1] == tensor
    return has(reader, Trait.SEES_SIGN)

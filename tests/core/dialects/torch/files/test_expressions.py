import random

import pytest

from passlens.core.dialects.torch.files.expressions import parse, solve
from passlens.core.graph import UNKNOWN
from passlens.core.graph.dims import symbol

A, B = "Symbol('s0', positive=True, integer=True)", "Symbol('s1', integer=True)"


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (f"Add(Mul(Integer(2), {A}), Integer(-1))", "2*s0-1"),
        (f"Pow({A}, Integer(2))", "s0*s0"),
        (f"FloorDiv(Mul(Integer(4), {A}, {B}), {B})", "4*s0"),
        (f"FloorDiv({A}, Integer(2))", "(s0//2)"),
        (f"Max(Integer(1), {A})", "max(1,s0)"),
        ("2*s0 - s1//2", "2*s0-(s1//2)"),
    ],
)
def test_a_size_is_read(text, size):
    assert str(parse(text, symbol)) == size


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Add(",
        "\0",
        "oo",
        f"Pow({A}, Integer(-1))",
        f"Mul(Rational(1, 2), {A})",
        f"FloorDiv({A}, Integer(0))",
        "Mod(3, 0)",
        "9**9**9**9",
        "Pow(" * 30 + "99" + ", 8)" * 30,
        "Identity(" * 100 + "1" + ")" * 100,
        "-" * 9000 + "1",
        "9" * 5000,
        "1+" * 50_000 + "1",
        "__import__('os').getpid()",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_anything_else_is_unknown(text):
    assert parse(text, symbol) == UNKNOWN


def test_numbers_are_worked_out_as_python_does():
    rng = random.Random(0)
    for _ in range(200):
        a, b, c = rng.randint(-20, 20), rng.randint(1, 9), rng.randint(-5, 5)
        text = f"Max(PythonMod({A}, {B}), Add(FloorDiv({A}, {B}), Integer({c})))"
        assert parse(text, {"s0": a, "s1": b}.get) == max(a % b, a // b + c)


def test_a_derived_size_gives_its_symbol():
    assert solve(2 * symbol("s0") + 1, 7) == ("s0", 3)
    assert solve(2 * symbol("s0"), 7) is None
    assert solve(symbol("s0") * symbol("s1"), 6) is None

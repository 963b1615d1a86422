"""Symbolic sizes against onnxruntime, down to the sizes 0 and 1 where special meanings set in."""

import itertools
import random

import numpy as np
import pytest

from passlens.core.debugger import internals
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.passes.folding import FOLDING
from passlens.core.graph import Value
from passlens.core.graph.dims import exact_div, is_size_given, symbol
from tests.onnx_models import debugger_from_text, model_from_text

SIZES = """s = Shape(x) n = Gather(s, zero) m = Gather(s, one) nm = Mul(n, m) m2 = Mul(m, two)
    half = Div(m, two) less = Sub(m, one) more = Add(m, one)"""
NAMES = ["n", "m", "nm", "m2", "half", "less", "more", "zero", "one", "two", "minus"]


def check(body):
    text = f"""g (float[N,M,2] x) => (int64[?] z, int64[?] all)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] minus = {{-1}},
        int64[1] far = {{9223372036854775807}}>
        {{ {SIZES} {body} z = Shape(y) all = Concat<axis = 0>(z, {",".join(NAMES)}) }}"""
    debugger = debugger_from_text(text, passes=[rule.name for rule in FOLDING])
    claims = internals(debugger).facts(Value(debugger.node("all").id)).elements
    debugger.run()
    try:
        before = start_runtime(model_from_text(text).SerializeToString())
    except Exception:
        return 0
    after, runs = None, 0
    for n, m in itertools.product([0, 1, 3], [0, 1, 2, 4]):
        feed = {"x": np.zeros((n, m, 2), "f4")}
        try:
            actual = before.run(None, feed)[1].tolist()
        except Exception:
            continue
        if n == 0 and m < 2:  # two unrelated sizes of 0 at once are taken on trust
            continue
        meaning = {}
        for claim, size in zip(claims or actual, actual, strict=True):
            expected = claim if isinstance(claim, int) else meaning.setdefault(claim, size)
            assert size == expected, (body, n, m)
        after = after or start_runtime(debugger.to_onnx().SerializeToString())
        assert after.run(None, feed)[1].tolist() == actual, (body, n, m)
        runs += 1
    return runs


@pytest.mark.parametrize("allow_zero", [0, 1])
def test_reshapes(allow_zero):
    targets = [t for rank in (2, 3) for t in itertools.product(NAMES, repeat=rank)]
    bodies = (
        f"t = Concat<axis = 0>({','.join(target)}) y = Reshape<allowzero = {allow_zero}>(x, t)"
        for target in random.Random(0).sample(targets, 40)
    )
    assert sum(map(check, bodies)) > 20


@pytest.mark.parametrize("target", ["n, minus", "nm, minus", "minus, m2", "n, m, minus"])
def test_a_minus_one_beside_a_real_zero(target):
    assert check(f"t = Concat<axis = 0>({target}) y = Reshape<allowzero = 1>(x, t)")


def test_slices():
    bounds = list(itertools.product(NAMES, [*NAMES, "far"]))
    bodies = (
        f"w = Concat<axis = 1>(x, x) y = Slice(w, {start}, {end}, one)"
        for start, end in random.Random(0).sample(bounds, 30)
    )
    assert sum(map(check, bodies)) > 20


def test_polynomials_divide():
    n = symbol("n")
    assert exact_div(2 * n * n + n - 1, n + 1) == 2 * n - 1
    assert exact_div(n * n + 1, n + 1) is None


def test_a_size_bounds_its_symbols():
    n = symbol("n")
    assert is_size_given(n - 1, 2 * n - 1)
    assert not is_size_given(n - 2, 2 * n - 1)
    assert not is_size_given(n - 1, 2 * n)

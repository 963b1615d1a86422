"""Float32 weights and outputs around layers that compute in float16."""

import numpy as np
import pytest

from passlens import op, rule
from passlens.core.debugger import Debugger
from passlens.core.debugger.pipeline import Pipeline
from tests.sketch import Sketch

HALF, FULL = np.dtype(np.float16), np.dtype(np.float32)


def mixed():
    g = Sketch()
    weights = np.random.default_rng(0).normal(size=(8, 8)).astype(FULL)
    x, w = (g.op("Cast", each, SrcT=FULL, DstT=HALF) for each in (g.input("x", [4, 8]), weights))
    scaled = g.op("Mul", g.op("MatMul", x, w), np.float16(0.7))
    return g.debugger(g.op("Cast", scaled, SrcT=HALF, DstT=FULL))


def test_a_fusion_in_float16_is_rounding():
    debugger = mixed()
    assert "fuse-scale" in {step.pass_name for step in debugger.run()}
    assert debugger.check_whole().verdict == "rounding"


@pytest.mark.parametrize("factor", [0.73, 1])
def test_a_wrong_factor_still_differs(factor):
    @rule(op("Mul"))
    def wrong(m, edit):
        edit.set_input(m.root, 1, edit.constant(np.float16(factor)))

    debugger = Debugger(mixed().graph, Pipeline.build([wrong], only=["wrong"]))
    debugger.step()
    assert debugger.check_whole().verdict == "differs"

import numpy as np
import pytest

from tests.onnx_models import assert_same_outputs, debugger_from_text


@pytest.mark.parametrize(
    "nodes",
    [
        "t = Neg(zero) p = Squeeze(x, t)",
        "t = Neg(one) r = Reshape(x, t) p = Add(r, u)",
        "s = Shape<end = 1>(x) t = Neg(s) p = Squeeze(x, t)",
    ],
)
def test_a_branch_that_cannot_run_does_not_stop_the_model_loading(nodes):
    debugger = debugger_from_text(f"""g (float[2,3] x, float[5] u, bool c) => (float[?] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
        y = If<then_branch = a () => (float[?] p) {{ {nodes} }},
               else_branch = b () => (float[?] q) {{ q = Neg(u) }}>(c) }}""")
    debugger.run()
    assert_same_outputs(debugger, feeds={"c": np.array(False)})

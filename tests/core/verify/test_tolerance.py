import pytest
from onnx.parser import parse_model

from passlens import diff, load
from passlens.core.debugger import internals
from passlens.core.errors import UsageError


def scaled(factor):
    text = f"""<ir_version: 8, opset_import: ["" : 18]>
    g (float[64] x) => (float[64] y) <float k = {{{factor}}}> {{
      [squash] a = Tanh(x)
      [scale] y = Mul(a, k)
    }}"""
    return parse_model(text)


@pytest.mark.parametrize(
    ("factor", "tolerance", "verdict", "ending"),
    [
        (1.01, {}, "differs", ""),
        (1.01, {"rtol": 0.02}, "rounding", "within rtol 0.02"),
        (1.01, {"rtol": 0.001}, "differs", "beyond rtol 0.001"),
        (1.01, {"atol": 0.011}, "rounding", "within atol 0.011"),
        (1.01, {"rtol": 0.006, "atol": 0.006}, "rounding", "within rtol 0.006 and atol 0.006"),
        (1.01, {"rtol": 0.006, "atol": 0}, "differs", "beyond rtol 0.006 and atol 0"),
        (1.000001, {}, "rounding", ""),
        (1.000001, {"rtol": 0}, "differs", "beyond rtol 0"),
    ],
)
def test_a_tolerance_judges_the_step_and_the_whole_model(factor, tolerance, verdict, ending):
    debugger = load(scaled(1.0), against=scaled(factor), **tolerance)
    debugger.run()
    for check in (debugger.check(1), debugger.check_whole()):
        assert check.verdict == verdict
        assert ending in check.reason
    debugger.close()


def test_diff_takes_a_tolerance():
    assert diff(scaled(1.0), scaled(1.01), verify=True, rtol=0.02).first_difference is None


def test_a_new_tolerance_drops_old_verdicts_and_outlives_feeds_and_a_trace(tmp_path):
    debugger = load(scaled(1.0), against=scaled(1.01))
    (step,) = debugger.run()
    assert debugger.check(1).verdict == "differs"
    debugger.set_tolerance(rtol=0.02, atol=0)
    assert internals(debugger).verification.known(step) is None
    debugger.set_feeds()
    debugger.save_trace(tmp_path / "t.passlens")
    again = load(tmp_path / "t.passlens")
    assert again.check(1).reason.endswith("within rtol 0.02 and atol 0")
    again.set_tolerance()
    assert again.check(1).verdict == "differs"
    again.close()


@pytest.mark.parametrize("bad", [-1, float("nan"), float("inf"), "much", [1]])
def test_a_bad_tolerance_is_refused(bad):
    with pytest.raises(UsageError, match="atol takes a number from 0 up"):
        load(scaled(1.0), atol=bad)

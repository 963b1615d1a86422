import json
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.decoder import write_decoder
from passlens import kernel, load, op, rule
from passlens.core.debugger import internals
from passlens.core.verify.compare import allowance, compare
from passlens.testing import assert_same_results
from passlens.viewer.examples import TOUR
from tests.onnx_models import model_from_text

FLOAT = allowance([np.dtype("f4")])


def verdicts(debugger):
    debugger.run(keep_going=True)
    try:
        numbers = [at for at, step in enumerate(debugger.steps, 1) if step.delta]
        return [debugger.check(number) for number in numbers], debugger.check_whole()
    finally:
        debugger.close()


def replacing(old, new, **options):
    return rule(op(old), name="swap", **options)(
        lambda m, e: e.replace(m.root, new, m.root.input())
    )


@given(st.integers(0, 99), st.sampled_from([1e-20, 1.0, 1e20]))
def test_the_verdict_does_not_depend_on_the_scale(seed, scale):
    values = (np.random.default_rng(seed).normal(size=50) * scale).astype("f4")
    assert compare(values, values.copy(), FLOAT).agreement == "exact"
    assert compare(values, np.nextafter(values, np.float32(0)), FLOAT).agreement == "rounding"
    assert compare(values, values * np.float32(1.001), FLOAT).agreement == "differs"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([1, np.nan, np.inf], [1, np.nan, np.inf], "exact"),
        ([1, np.nan], [1, 0], "differs"),
        ([1, np.inf], [1, -np.inf], "differs"),
        ([1, 2], [[1, 2]], "differs"),
        ([-3e38, 1, 2, 3], [-3e38, 1, 2, 4], "differs"),
        ([0, 0], [0, 1e-30], "differs"),
    ],
)
def test_special_values(before, after, verdict):
    assert compare(np.float32(before), np.float32(after), FLOAT).agreement == verdict


def test_the_tour_is_checked_by_our_own_kernels():
    checks, whole = verdicts(load(TOUR))
    fused = ["rounding"] * 3  # the batch norms
    assert sorted(check.verdict for check in checks) == ["exact"] * 27 + fused
    assert whole.verdict == "rounding"


def test_a_match_is_checked_before_it_is_applied():
    debugger = load(
        model_from_text("g (float[9] x) => (float[9] y) { y = Sin(x) }"),
        rules=replacing("Sin", "Cos"),
    )
    check = debugger.check(debugger.matches("swap")[0])
    np.testing.assert_allclose(debugger.tensor("y"), np.sin(debugger.tensor("x")), atol=1e-6)
    assert (check.verdict, check.tensor, debugger.steps) == ("differs", "y", [])
    assert sum(count for _, count in check.difference.histogram) == 9
    debugger.run()
    with pytest.raises(AssertionError, match="step 1, swap"):
        assert_same_results(debugger)


def test_a_rule_may_state_its_tolerance():
    model = model_from_text("g (float[9] x) => (float[9] y) { y = Sigmoid(x) }")
    for tolerance, verdict in ((0, "differs"), (0.5, "rounding")):
        checks, whole = verdicts(
            load(model, rules=replacing("Sigmoid", "HardSigmoid", tolerance=tolerance))
        )
        assert (checks[0].verdict, whole.verdict) == (verdict, verdict)


def test_what_cannot_run_is_unchecked_until_it_has_a_kernel():
    model = model_from_text("g (float[9] x) => (float[9] y) { y = Neg(x) }")
    swap = replacing("Neg", "acme.Minus")
    (check,), whole = verdicts(load(model, rules=swap))
    assert (check.verdict, whole.verdict, "Minus" in check.reason) == (
        "unchecked",
        "unchecked",
        True,
    )
    for function, verdict in ((lambda x: -x, "exact"), (lambda x: x, "differs")):
        (check,), whole = verdicts(load(model, rules=[swap, kernel("acme.Minus")(function)]))
        assert (check.verdict, whole.verdict) == (verdict, verdict)


def test_random_ops_raise_no_false_alarm():
    text = (
        "g (float[9] x) => (float[9] y) { i = Identity(x)  r = RandomNormalLike(i)  y = Add(r, x) }"
    )
    checks, whole = verdicts(load(model_from_text(text)))
    assert {check.verdict for check in (*checks, whole)} == {"exact"}


def test_recorded_tensors_stay_within_the_budget():
    chain = " ".join(f"i{at} = Identity(v{at})  v{at + 1} = Sin(i{at})" for at in range(30))
    debugger = load(
        model_from_text(f"g (float[1000] v0) => (float[1000] v30) {{ {chain} }}"), dims={}
    )
    debugger.set_feeds({"v0": np.arange(1000)})
    internals(debugger).verification.settings = replace(
        internals(debugger).verification.settings, budget=40_000
    )
    for number, _ in enumerate(debugger.run(), start=1):
        assert debugger.check(number).verdict == "exact"
        assert 0 < internals(debugger).verification.verifier._recording.nbytes <= 40_000
    debugger.close()


@pytest.mark.skipif("PASSLENS_CASES" not in os.environ, reason="PASSLENS_CASES is not set")
@pytest.mark.parametrize("folder", ["tf", "ir", "mobilenet", "onnx"])
def test_no_false_alarm_on_the_small_cases(folder):
    root = Path(os.environ["PASSLENS_CASES"], folder)
    for case in json.loads((root / "cases.json").read_text(encoding="utf-8")):
        checks, whole = verdicts(load(root / case["file"], layout=case.get("layout")))
        assert all(check.passed for check in checks), (case["name"], checks)
        assert whole.verdict != "differs", (case["name"], whole)


@pytest.mark.parametrize(
    ("name", "fed"),
    [
        ("minilm", False),
        *((n, True) for n in ["minilm", "piper", "ocr_rec", "ocr_cls", "silero", "magika"]),
    ],
)
def test_no_false_alarm_on_real_models(name, fed, real_models):
    feeds = real_models / f"{name}.npz" if fed else None
    checks, whole = verdicts(load(real_models / f"{name}.onnx", feeds=feeds))
    counts = Counter(check.verdict for check in checks)
    assert (counts["differs"], whole.passed) == (0, True)
    assert counts["unchecked"] <= 0.05 * len(checks)


def test_a_float16_decoder_with_a_cache_needs_no_feeds(tmp_path):
    write_decoder(tmp_path / "decoder.onnx", layers=2, width=128)
    checks, whole = verdicts(load(tmp_path / "decoder.onnx"))
    assert checks
    assert all(check.passed and "generated" not in check.reason for check in (*checks, whole))

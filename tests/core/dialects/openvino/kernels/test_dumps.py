"""Dumps of OpenVINO's own pipeline, which hold ops that it cannot read back."""

import os
from pathlib import Path

import pytest

import passlens

CASES = os.environ.get("PASSLENS_CASES")


@pytest.mark.skipif(not CASES, reason="PASSLENS_CASES is not set")
@pytest.mark.parametrize(
    ("name", "options"), [("cpu_slice", {}), ("trace_slice", {"inputs": {"x:0": (2, 16)}})]
)
def test_every_step_is_checked(name, options):
    debugger = passlens.load(Path(CASES, "faults", name), **options)
    debugger.run()
    checks = [debugger.check(at + 1) for at in range(len(debugger.steps))]
    assert {str(check.verdict) for check in (*checks, debugger.check_whole())} == {"exact"}
    assert len(checks) > 5

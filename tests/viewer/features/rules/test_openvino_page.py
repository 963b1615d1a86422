"""A user's OpenVINO MatcherPass on a float16 IR, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from tests.viewer.driving import press, rest

CY = "document.getElementById('graph')._cyreg.cy"
FOLDER = Path(__file__).parents[3] / "core" / "dialects" / "openvino"
SOON = {"timeout": 60_000}


@pytest.mark.slow
def test_find_why_it_misses_mend_it_and_step(visit, runtimes_python, tmp_path):
    text, rules = (FOLDER / "adapters" / "scale_into_weights.py").read_text(), tmp_path / "mine.py"
    rules.write_text(text)
    debugger = load(FOLDER / "models" / "scaled.xml", rules=rules, python=runtimes_python)
    page = visit(debugger)
    assert page.evaluate(f"{CY}.nodes('[op = \"Convert\"]').length") == 0
    page.locator(".pass[data-text='ScaleIntoWeights']").click()
    page.locator("#search-box").fill("conv0")
    page.keyboard.press("Enter")
    rest(page)
    press(page, "Why not?")
    verdict = page.locator("#why-verdict")
    expect(verdict).to_contain_text('wanted Constant, found Convert "w0"', **SOON)
    page.wait_for_function(f"{CY}.nodes('.misfit[name = \"w0\"]').nonempty()")

    mended = '[data, Optional(["opset13.Convert"], weights)]'
    rules.write_text(text.replace("[data, weights]", mended))
    expect(page.locator("body")).to_contain_text("now matches at scale0, scale1", **SOON)
    rest(page)
    press(page, "Preview")
    page.wait_for_function(f"{CY}.nodes('.added[op = \"Convolution\"]').nonempty()")
    for left in (12, 9):
        press(page, "Step")
        expect(page.locator("#status")).to_contain_text(f"{left} nodes", **SOON)
    assert [step.names[0] for step in debugger.steps] == ["scale0", "scale1"]

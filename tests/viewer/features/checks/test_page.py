"""Checks on the page, with a rule that is wrong."""

import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Page, expect

from passlens.core.debugger import Debugger, internals, load
from passlens.core.debugger.verifier import Verifier
from tests.viewer.driving import press, rest
from tests.viewer.own_rules import RULE

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[n,4] x) => (float[n,4] y) <float one = {1.0}, float two = {2.0}> {
  [first] a = Tanh(x)
  [same] b = Mul(a, one)
  [double] c = Mul(b, two)
  [again] d = Mul(c, one)
  [last] y = Tanh(d)
}"""


def wrong(folder: Path) -> Debugger:
    """Of its three steps, the second drops a factor of two."""
    (folder / "m.onnxtxt").write_text(MODEL)
    (folder / "mine.py").write_text(RULE.replace("{factor}, ", ""))
    return load(folder / "m.onnxtxt", rules=folder / "mine.py")


@pytest.fixture(autouse=True)
def _patience():
    expect.set_options(timeout=30_000)
    yield
    expect.set_options(timeout=5_000)


def click_edge_from(page: Page, name: str) -> None:
    page.evaluate(
        """(name) => document.getElementById("graph")._cyreg.cy.edges()
            .filter((edge) => edge.source().data("name") === name)[0].emit("tap") && null""",
        name,
    )


@pytest.mark.slow
def test_a_wrong_rewrite_is_shown_before_it_is_applied(visit, tmp_path):
    page = visit(wrong(tmp_path))
    expect(page.locator("#match-check")).to_have_text("✓ exact")
    press(page, "Step")
    expect(page.locator("#match-check")).to_have_text("≠ differs")
    page.locator("#match-check a").click()
    expect(page.locator("#match-state")).to_have_text("in preview")
    expect(page.locator("#check dl")).to_contain_text("float32[")
    expect(page.get_by_role("img", name="Histogram of the error")).to_be_visible()
    _, before, after = page.locator("#check tbody tr").first.locator("td").all_inner_texts()
    assert float(before) == pytest.approx(2 * float(after), rel=1e-4)
    expect(page.locator("#timeline-place")).to_have_text("1 of 1")


@pytest.mark.slow
def test_verdicts_are_counted_and_lead_to_their_steps(visit, tmp_path):
    page = visit(wrong(tmp_path))
    press(page, "Run all")
    expect(page.locator("#count-differs")).to_have_text("≠ 1 differs")
    page.locator("#count-differs").click()
    expect(page.locator("#match-state")).to_have_text("step 2")
    press(page, "Whole model")
    expect(page.locator("#check")).to_contain_text("Whole model: ≠ differs")


@pytest.mark.slow
def test_a_run_stops_at_the_first_difference_even_with_checks_off(visit, tmp_path):
    page = visit(wrong(tmp_path))
    press(page, "Check every step")
    press(page, "Stop on difference")
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text("Stopped at a difference")
    expect(page.locator("#timeline-place")).to_have_text("2 of 2")


@pytest.mark.slow
def test_bisect_opens_on_the_bad_step_and_gives_a_reproducer(visit, tmp_path):
    page = visit(wrong(tmp_path))
    press(page, "Bisect")
    expect(page.locator("#past")).to_contain_text("Step 2 changes the results")
    expect(page.locator("#check")).to_contain_text("≠ differs")
    with page.expect_download() as download:
        press(page, "Reproducer")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert {"before.onnx", "after.onnx", "inputs.npz"} <= set(archive.namelist())


@pytest.mark.slow
def test_a_model_that_is_opened_after_steps_shows_the_last_check(visit, tmp_path):
    debugger = wrong(tmp_path)
    debugger.jump(debugger.bisect().number)
    page = visit(debugger)
    expect(page.locator("#check")).to_contain_text("≠ differs")


@pytest.mark.slow
def test_an_edge_shows_its_numbers_on_the_feeds_and_sizes_given(visit, tmp_path):
    page = visit(wrong(tmp_path))
    click_edge_from(page, "double")
    press(page, "Inputs…")
    page.locator("#dims").fill("m=7")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text('no dimension named "m"')
    page.locator("#dims").fill("n=7")
    page.keyboard.press("Enter")
    expect(page.locator("#tensor")).to_contain_text("float32[7")
    np.savez(tmp_path / "real.npz", x=np.array([[0, 0, 99, np.nan]] * 7, np.float32))
    page.locator("#file-picker").set_input_files(tmp_path / "real.npz")
    expect(page.locator(".figures")).to_have_text("min0max2mean0.66667zeros14NaN7inf0")
    (tmp_path / "bad.npz").write_text("no archive")
    page.locator("#file-picker").set_input_files(tmp_path / "bad.npz")
    expect(page.locator("#notice")).to_contain_text("bad.npz is not a file from numpy.savez")
    expect(page.locator("#tensor")).to_contain_text("your feeds")


@pytest.mark.slow
def test_a_check_that_hangs_and_then_fails_holds_nothing_up(visit, tmp_path, monkeypatch):
    released = threading.Event()

    def hang(*_):
        released.wait()
        raise RuntimeError("the engine is gone")

    monkeypatch.setattr(Verifier, "check", hang)
    try:
        page = visit(wrong(tmp_path))
        press(page, "Step")
        expect(page.locator("#match-check")).to_have_text("checking…")
        page.get_by_role("button", name="Bisect").click()
        expect(page.locator("#progress-text")).to_contain_text("Bisect: checking step 1")
        press(page, "Stop")
    finally:
        released.set()
    rest(page)
    page.get_by_role("tab", name="Check").click()
    expect(page.locator("#check")).to_contain_text("the engine is gone")


def test_the_verifier_is_closed_with_its_model(visit, serve, tmp_path, monkeypatch):
    closed, close = [], Verifier.close
    monkeypatch.setattr(Verifier, "close", lambda self: (closed.append(self), close(self)))
    server = serve(debugger := wrong(tmp_path))
    page = visit(server)
    expect(page.locator("#match-check")).to_have_text("✓ exact")
    first = internals(debugger).verification.verifier
    (tmp_path / "other.onnxtxt").write_text(MODEL)
    page.locator("#file-picker").set_input_files(tmp_path / "other.onnxtxt")
    expect(page.locator("#model-name")).to_have_text("other.onnxtxt")
    assert first in closed


def test_the_page_says_when_rules_are_no_longer_watched(visit, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("too many watches")

    monkeypatch.setattr("watchfiles.watch", refuse)
    page = visit(wrong(tmp_path))
    expect(page.locator("#rules")).to_contain_text("not watchedOSError: too many watches")


@pytest.mark.slow
def test_a_tolerance_judges_the_steps_afresh(visit, tmp_path):
    debugger = wrong(tmp_path)
    debugger.run()
    page = visit(debugger)
    expect(page.locator("#count-differs")).to_have_text("≠ 1 differs")
    page.keyboard.press("q")
    page.get_by_role("link", name="rounding only").click()
    page.locator("#rtol").fill("much")
    page.keyboard.press("Enter")
    expect(page.get_by_text("rtol takes a number from 0 up")).to_be_visible()
    page.locator("#rtol").fill("0.6")
    page.keyboard.press("Enter")
    expect(page.locator("#count-rounding")).to_have_text("≈ 1 rounding")
    expect(page.locator("#count-differs")).to_have_text("≠ 0 differs")
    page.locator("#count-rounding").click()
    expect(page.locator("#check")).to_contain_text("within rtol 0.6")

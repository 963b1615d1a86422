"""Why not, lineage, the pipeline and live rules, in Chromium."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from passlens.viewer.examples import TOUR
from tests.viewer.driving import press, rest
from tests.viewer.own_rules import RULE, with_rule

CY = "document.getElementById('graph')._cyreg.cy"
expect_soon = {"timeout": 30_000}


def find(page, name):
    page.locator("#search-box").fill(name)
    page.keyboard.press("Enter")
    rest(page)


def row(page, name):
    return page.locator(f".pass[data-text='{name}']")


def camera(page):
    page.wait_for_function(f"!{CY}.animated()")
    return page.evaluate(f"[{CY}.zoom(), {CY}.pan()]")


@pytest.mark.slow
def test_a_wrong_constant_is_explained_and_the_fix_shows_without_a_click(visit, tmp_path):
    debugger, rules = with_rule(tmp_path, 2)
    page = visit(debugger)
    row(page, "times-one").click()
    find(page, "scale")
    press(page, "Why not?")
    verdict = page.locator("#why-verdict")
    expect(verdict).to_contain_text("port 1 of scale is 1")
    expect(page.locator(".part.misfit")).to_have_text("✗2factor")
    page.wait_for_function(f"{CY}.nodes('.misfit[name = \"scale\"]').nonempty()")
    before = camera(page)

    rules.write_text(RULE.format(factor="1 1"))
    expect(page.locator("#rules")).to_contain_text("mine.py, line 4: SyntaxError", **expect_soon)
    page.keyboard.press("Shift+U")
    rest(page)
    expect(page.locator("#rules")).to_contain_text("SyntaxError")
    expect(verdict).to_contain_text("port 1 of scale is 1")

    draft = tmp_path / "mine.py.new"
    draft.write_text(RULE.format(factor=1))
    draft.replace(rules)
    expect(page.locator("#rules")).to_contain_text("times-one now matches at scale", **expect_soon)
    expect(page.locator("#rules")).not_to_contain_text("SyntaxError")
    expect(verdict).to_contain_text("Matches")
    page.wait_for_function(f"{CY}.nodes('.match[name = \"scale\"]').nonempty()")
    assert camera(page) == before
    page.get_by_role("tab", name="Rule").click()
    expect(page.locator("#rule pre")).to_contain_text('const(1, role="factor")')
    press(page, "Step")
    assert "Mul" not in debugger.graph.op_counts()


@pytest.mark.slow
def test_a_miss_leads_to_its_explanation_and_a_node_offers_the_passes(visit, tmp_path):
    page = visit(with_rule(tmp_path, 2)[0])
    row(page, "times-one").click()
    page.get_by_text("See what comes closest").click()
    page.locator(".miss", has_text="2 of 3 fit").click()
    expect(page.locator("#why-verdict")).to_contain_text("port 1 of scale")
    page.locator("#ask-pass").select_option("interpolate-transpose")
    expect(page.locator("#match-pass")).to_have_text("interpolate-transpose")
    expect(page.locator("#why-verdict")).not_to_contain_text("port 1 of scale")


@pytest.mark.slow
def test_dragging_a_pass_warns_and_the_step_that_hid_a_match_is_a_link(visit):
    debugger = load(TOUR, passes=["default", "lower-pack"])
    name = debugger.matches("flatten")[0].names[0]
    page = visit(debugger)
    row(page, "lower-pack").drag_to(row(page, "flatten"))
    expect(page.locator("#order-warnings")).to_contain_text("flatten must run before lower-pack")
    row(page, "lower-pack").click()
    press(page, "Run pass")
    find(page, name)
    page.locator("#ask-pass").select_option("flatten")
    expect(page.locator("#why-verdict")).to_contain_text("matched until lower-pack")
    page.get_by_text("just before it").click()
    expect(page.locator("#why-verdict")).to_contain_text("Matches")
    press(page, "Restore order")
    expect(page.locator("#order-warnings")).to_be_empty()


@pytest.mark.slow
def test_switches_and_breakpoints_in_the_list(visit):
    debugger = load(TOUR)
    page = visit(debugger)
    page.get_by_role("switch", name="Use flatten", exact=True).click()
    page.get_by_role("switch", name="Break on squeeze", exact=True).press("Space")
    press(page, "Run all")
    assert "flatten" not in {step.pass_name for step in debugger.steps}
    assert internals(debugger).scheduler.upcoming().pass_name == "squeeze"


@pytest.mark.slow
def test_search_leads_from_a_gone_node_to_its_removal_and_back(visit, tmp_path):
    debugger, _ = with_rule(tmp_path, 1, passes=["default", "times-one"])
    page = visit(debugger)
    press(page, "Run all")
    removal = debugger.lineage("copy").removed_by
    assert removal < len(debugger.steps)
    find(page, "copy")
    assert internals(debugger).history.position == removal
    expect(page.locator("#inspector")).to_contain_text(f"Removed bystep {removal}")
    page.get_by_text("See it just before").click()
    page.wait_for_function(f"{CY}.nodes('.selected[name = \"copy\"]').nonempty()")

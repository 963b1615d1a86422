import pytest
from playwright.sync_api import expect

from passlens.viewer.features.registry import ACTIONS
from tests.viewer.driving import press, rest
from tests.viewer.scoped import layers

CY = "document.getElementById('graph')._cyreg.cy"


def wait_for_boxes(page, selector, count):
    page.wait_for_function(f"([s, n]) => {CY}.nodes(s).length === n", arg=[selector, count])
    rest(page)


def point_of(page, name):
    return page.evaluate(
        f"""(name) => {{
            const {{ x, y }} = {CY}.nodes().filter((n) => n.data('name') === name)
                .renderedPosition();
            const {{ left, top }} = {CY}.container().getBoundingClientRect();
            return [left + x, top + y];
        }}""",
        name,
    )


def test_no_two_actions_share_a_key():
    keys = [key for action in ACTIONS.values() for key in action.keys]
    assert len(keys) == len(set(keys))


@pytest.mark.slow
def test_a_box_opens_under_the_pointer_and_folds_again(visit, tmp_path):
    page = visit(layers(tmp_path, 4))
    press(page, "Fold to depth 1")
    wait_for_boxes(page, ".scope", 4)
    assert page.evaluate(f"{CY}.nodes('.tag').map((n) => n.data('label'))") == ["2 matches"] * 4
    point = point_of(page, "net/layer.2")
    page.mouse.dblclick(*point)
    wait_for_boxes(page, ".scope", 5)
    assert point_of(page, "net/layer.2/up") == pytest.approx(point, abs=1)

    page.mouse.click(*point)
    expect(page.locator("#inspector .label")).to_have_text("net/layer.2/up")
    page.keyboard.press("Shift+G")
    wait_for_boxes(page, ".scope", 4)
    assert point_of(page, "net/layer.2") == pytest.approx(point, abs=1)

    page.keyboard.press("p")
    wait_for_boxes(page, ".removed", 1)
    page.keyboard.press("s")
    wait_for_boxes(page, "[op]", 2)


@pytest.mark.slow
def test_focus_mode_follows_the_keys(visit, tmp_path):
    page = visit(layers(tmp_path, 4))
    page.keyboard.press("Shift+M")
    wait_for_boxes(page, "[op]", 3)
    page.keyboard.press("j")
    wait_for_boxes(page, ".current[name *= 'layer.0/down']", 1)
    page.keyboard.press("Shift+M")
    wait_for_boxes(page, "[op]", 24)


@pytest.mark.slow
def test_hits_turn_pages_and_op_counts_are_a_click_away(visit, tmp_path):
    page = visit(layers(tmp_path, 10))
    page.locator("#search-box").fill("net")
    page.get_by_role("link", name="Page 5", exact=True).click()
    expect(page.locator("#hits .pager small")).to_have_text("49–60 of 60")
    page.get_by_role("button", name="Run all").click()
    rest(page)
    press(page, "Op counts")
    first = page.locator("#op-counts tbody tr").nth(1)
    expect(first.locator("th, td")).to_have_text(["Identity", "", "20", "0", "−20"])

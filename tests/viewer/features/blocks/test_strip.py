"""The strip of repeated blocks, in Chromium."""

import pytest
from playwright.sync_api import expect

import passlens
from passlens.viewer.examples import TOUR
from tests.layered import layered_model, write_case
from tests.viewer.driving import press, rest


def with_rule(folder, model):
    path, rules = write_case(folder, model)
    return passlens.load(path, rules=rules, passes=["norm"])


@pytest.mark.slow
def test_the_missed_layer_is_shown_beside_one_that_fired(visit, tmp_path):
    page = visit(with_rule(tmp_path, layered_model(odd={(2, 1): "constant"})))
    cells = page.locator("#blocks .cell")
    expect(cells).to_have_text(["▸ 0", "▸ 1", "✗ 2", "▸ 3"])
    press(page, "Run all")
    expect(cells).to_have_text(["✓ 0", "✓ 1", "✗ 2", "✓ 3"])
    expect(page.locator("#blocks-counts")).to_have_text("7 fired, 1 missed")

    press(page, "layers.2: 1 fired, 1 missed")
    expect(page.locator("#contrast-reason")).to_contain_text("total1 is 1e-05, not 1e-06")
    captions = ["✓ layers.1.norm1: fired", "✗ layers.2.norm1: missed"]
    expect(page.locator("#contrast figcaption")).to_have_text(captions)
    pictures = page.locator("#contrast img:visible")
    expect(pictures).to_have_count(2)
    drawn = pictures.evaluate_all("all => all.map((image) => atob(image.src.split(',')[1]))")
    assert ">Elu<" in drawn[0]
    assert " 1e-06</text>" in drawn[0]
    assert " 1e-05</text>" in drawn[1]

    press(page, "Go to the node")
    expect(page.locator("#why-verdict")).to_contain_text("1e-05, not 1e-06")
    misfit = "nodes('.misfit[name = \"layers.2/norm1/total1\"]').nonempty()"
    page.wait_for_function(f"document.getElementById('graph')._cyreg.cy.{misfit}")


@pytest.mark.slow
def test_eighty_layers_fit_one_line_and_keys_reach_each_odd_place(visit, tmp_path):
    page = visit(with_rule(tmp_path, layered_model(80, {(37, 2): "op", (79, 1): "reader"})))
    expect(page.locator("#blocks .cell")).to_have_text(["▸ 0–36", "✗ 37", "▸ 38–78", "⊘ 79"])
    assert page.locator("#blocks-cells").evaluate("e => e.scrollWidth <= e.clientWidth")
    page.keyboard.press("Shift+O")
    rest(page)
    expect(page.locator("#contrast-verdict")).to_contain_text("missed in layers.37.norm2")
    page.locator("#do-next-odd").press("Enter")
    expect(page.locator("#contrast-reason")).to_have_text("the sum has another reader")
    expect(page.locator("#contrast-differences")).to_contain_text(
        "also read by layers.79/norm1/spy"
    )
    page.keyboard.press("Escape")
    expect(page.locator("#contrast")).to_have_count(0)
    page.locator(".cell.refused").press("Enter")
    rest(page)
    press(page, "Go to the node")
    expect(page.locator("#why-verdict")).to_contain_text("the sum has another reader")


def test_a_model_with_no_repeated_blocks_shows_nothing(visit):
    expect(visit(TOUR).locator("#blocks")).to_be_hidden()

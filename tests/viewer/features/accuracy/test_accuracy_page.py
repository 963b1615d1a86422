"""The page on the lesson's four layers, of which the third has one large weight."""

import json
import re
import threading

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import passlens
from docs.make_lessons import layers_with_an_outlier
from passlens.core.accuracy.accuracy import Accuracy
from passlens.core.debugger import internals
from passlens.viewer.cli import main
from passlens.viewer.examples import LESSONS, TOUR
from tests.core.accuracy.test_across import converted, graph_def
from tests.viewer.driving import press, rest

LESSON = LESSONS["outlier"]
BOXES = """() => document.getElementById("graph")._cyreg.cy.nodes(".box").map((box) => [
    box.data("name"),
    box.classes().find((name) => name.startsWith("heat-")),
    box.cy().getElementById(`tag ${box.id()}`).data("label"),
])"""


def settle(page):
    rest(page)
    page.locator("html[data-state=idle][data-checks=idle]").wait_for(timeout=120_000)
    return page


def click(page, selector):
    page.locator(selector).click()
    settle(page)


def boxes(page):
    return {name: (heat, tag) for name, heat, tag in page.evaluate(BOXES)}


def ratios(page):
    text = page.locator("#noise-outputs strong").inner_text()
    return [float(db) for db in re.findall(r"(-?[\d.]+) dB", text)]


def renamed(name_of):
    *models, feeds = layers_with_an_outlier()
    for node in (node for model in models for node in model.graph.node):
        node.name = name_of(node.name)
    return passlens.accuracy(*models, feeds=feeds)


@pytest.fixture
def files(tmp_path):
    paths = tmp_path / "float.onnx", tmp_path / "int8.onnx"
    for model, path in zip(layers_with_an_outlier(), paths, strict=False):
        onnx.save(model, path)
    return paths


def test_the_lesson_ships_the_model_and_the_feeds_of_its_script():
    original, _, feeds = layers_with_an_outlier()
    assert onnx.load(LESSON.original) == original
    np.testing.assert_array_equal(np.load(LESSON.feeds)["x"], feeds["x"])


@pytest.mark.slow
def test_a_learner_finds_the_layer_and_cures_it(visit):
    page = settle(visit(LESSON.path))
    drawn = boxes(page)
    assert [name for name, (heat, _) in drawn.items() if heat == "heat-5"] == ["dense3"]
    assert re.fullmatch(r"[\d.]+ dB · worst", drawn["dense3"][1])
    assert drawn["relu3"] == ("heat-0", None)
    expect(page.locator("#noise-cause")).to_contain_text(re.compile(r"one weight is \d+ times"))
    expect(page.locator("#noise .histogram")).to_contain_text("range")
    expect(page.locator("#noise-0")).to_contain_text("dense3")
    click(page, "th[data-text=Node]")
    expect(page.locator("#noise-0")).to_contain_text("dense1")
    click(page, "th[data-text=Node]")
    expect(page.locator("#noise-0")).to_contain_text("relu4")
    click(page, "[role=tab][data-text=Weights]")
    expect(page.locator("#noise-0")).to_contain_text("w3")
    click(page, "#depth .point[title^=dense2]")
    expect(page.locator("#inspector")).to_contain_text("dense2")

    click(page, "#do-step")
    expect(page.locator("#kept")).to_contain_text("1 kept in float")
    before, after = ratios(page)
    assert before < 15
    assert 25 < after < 36
    assert boxes(page)["dense3"][0] == "heat-0"
    page.locator("#target-db").fill("36")
    expect(page.locator("#target-db")).to_have_accessible_description("Not applied")
    page.locator("#target-db").press("Enter")
    expect(page.locator("#target-db.unapplied")).to_have_count(0, timeout=60_000)
    expect(page.locator("#timeline-place")).to_have_text("2 of 2", timeout=60_000)
    assert ratios(settle(page))[1] >= 36


@pytest.mark.slow
def test_a_folded_scope_shows_its_worst_and_is_kept_whole(visit, serve):
    odd = '<img src=x onerror="fail()">'
    found = renamed(lambda name: f"block.{re.search(r'[0-9]', name)[0]}/{odd}{name}")
    server = serve(found.debugger)
    page = settle(visit(server))
    expect(page.locator("#noise-news")).to_contain_text(f"block.3/{odd}dense3")
    press(page, "Fold scope")
    (folded,) = (look for name, look in boxes(page).items() if name == "block.3")
    assert folded[0] == "heat-5"
    (start,) = ratios(page)
    click(page, "#do-keep-in-float")
    expect(page.locator("#kept")).to_contain_text("1 kept in float")
    assert ratios(page)[0] == start < ratios(page)[1] - 10
    page.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text; }; 0")
    press(page, "Copy list")
    assert json.loads(page.evaluate("window.copied")) == [f"block.3/{odd}dense3"]
    click(page, "#do-undo")
    assert ratios(page) == [start]
    expect(page.locator("#kept")).to_be_empty()
    click(page, "#noise-1")
    click(page, "#do-keep-in-float")
    click(page, "[data-action=confirm]")
    expect(page.locator("#kept")).to_contain_text("1 kept in float")


@pytest.mark.slow
def test_a_search_leaves_the_page_live_and_can_be_stopped(visit, monkeypatch):
    search, released = Accuracy.search, threading.Event()

    def held(self, target, *, progress, pairing):
        progress(2, 10)
        released.wait(60)
        return search(self, target, progress=progress, pairing=pairing)

    monkeypatch.setattr(Accuracy, "search", held)
    found = renamed(str)
    page = settle(visit(found.debugger))
    page.locator("#target-db").fill("loud")
    press(page, "Search for a cure")
    expect(page.locator("#notice")).to_contain_text("a number of decibels")
    page.locator("#target-db").fill("25")
    press(page, "Search for a cure")
    expect(page.locator("#noise-doing")).to_have_text("Searching for 25 dB: trial 3 of at most 10")
    page.locator("#depth .point[title^=dense1]").click()
    expect(page.locator("#noise")).to_contain_text("dense1")
    page.locator("#do-stop-accuracy").click()
    rest(page)
    released.set()
    expect(settle(page).locator("#cure-outcome")).to_contain_text("Stopped")
    assert not found.debugger.steps


@pytest.mark.slow
def test_a_diff_leads_to_accuracy_and_back(visit, files):
    expect(visit(TOUR).locator("#accuracy")).to_be_empty()
    page = visit(passlens.load(files[0], against=files[1]))
    click(page, "#do-step")
    click(page, "#do-accuracy")
    expect(page.locator("#model-name")).to_have_text("int8.onnx")
    expect(page.locator("#noise-caveats")).to_contain_text("The inputs are generated")
    expect(page.locator("#noise-news")).to_contain_text("dense3")
    expect(page.locator("#passes")).to_be_hidden()
    page.locator("#file-picker").set_input_files(LESSON.feeds)
    expect(page.locator("#noise-caveats")).to_be_empty(timeout=60_000)
    click(page, "[data-action=keep-in-float]")
    expect(page.locator("#kept")).to_contain_text("1 kept in float")
    press(page, "Save model")
    click(page, "[data-action=save-as]")
    saved = files[1].with_name("int8.rewritten.onnx")
    with passlens.accuracy(files[0], saved, feeds=LESSON.feeds) as again:
        assert again.report.output_db == pytest.approx(ratios(page)[1], abs=0.06)
    click(page, "[data-action=leave-accuracy]")
    expect(page.locator("#passes")).to_be_visible()
    assert {heat for heat, _ in boxes(page).values()} == {None}


@pytest.mark.slow
def test_an_overflow_and_what_is_not_paired_are_on_show(visit):
    def model(body):
        header = '<ir_version: 8, opset_import: ["" : 18]>'
        return onnx.parser.parse_model(f"{header} g (float[2] x) => (float[2] y) {{ {body} }}")

    half = "h = Cast<to=10>(x) [square] s16 = Mul(h, h) s = Cast<to=1>(s16) [root] y = Sqrt(s)"
    found = passlens.accuracy(
        model("[square] s = Mul(x, x) [root] y = Sqrt(s) [spare] unread = Tanh(x)"),
        model(half),
        feeds={"x": np.array([300, 1], np.float32)},
    )
    page = settle(visit(found.debugger))
    assert boxes(page)["square"] == ("heat-5", "overflow · worst")
    expect(page.locator("#noise-outputs")).to_contain_text("all noise")
    expect(page.locator("#noise-0 td").last).to_have_text("inf")
    expect(page.locator("#noise .histogram")).to_be_visible()
    page.get_by_text("Not paired: 1 node of the original").click()
    expect(page.locator("#noise-caveats").get_by_text("spare")).to_be_visible()


def test_the_command_and_show_open_the_page(files, monkeypatch):
    served = []
    for module in ("server.server", "show"):
        monkeypatch.setattr(
            f"passlens.viewer.{module}.serve", lambda each, **_: served.append(each)
        )
    with pytest.raises(SystemExit, match="0"):
        main(["accuracy", *map(str, files), "--open"])
    passlens.show(passlens.accuracy(*files))
    assert [internals(each).original[0].op_count for each in served] == [8, 8]


@pytest.mark.slow
def test_across_formats_it_names_the_change_and_offers_no_cure(visit, tmp_path):
    found = passlens.accuracy(graph_def(tmp_path), converted(epsilon=1e-5))
    page = settle(visit(found.debugger))
    expect(page.locator("#cure")).to_have_text("Keeping in float does not apply across formats.")
    expect(page.get_by_text("it became d (BatchNormalization)").first).to_be_visible()

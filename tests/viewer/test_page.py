"""The whole page, in Chromium."""

import numpy as np
import onnxruntime
import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from passlens.viewer.examples import TOUR
from tests.core.dialects.torch.files import archives
from tests.viewer.driving import identities, press, rest

CY = "document.getElementById('graph')._cyreg.cy"


def wait_for_nodes(page, selector, present=True):
    page.wait_for_function(f"([s, p]) => {CY}.nodes(s).nonempty() === p", arg=[selector, present])


def positions(page):
    return dict(page.evaluate(f"{CY}.nodes('[op]').map(n => [n.id(), n.position()])"))


def shows_count(page, debugger):
    expect(page.locator("#status")).to_have_text(f"{debugger.graph.op_count} nodes")


def walk_through(page, debugger, folder):
    """Highlight, preview, step, undo, run all and download. Returns the downloaded file."""
    original = debugger.graph.fork()
    wait_for_nodes(page, ".match")
    page.wait_for_function(f"!{CY}.animated()")
    before = positions(page)
    press(page, "Preview")
    wait_for_nodes(page, ".removed")
    assert debugger.graph == original
    press(page, "Step")
    wait_for_nodes(page, ".removed", present=False)
    shows_count(page, debugger)
    after = positions(page)
    touched = {str(node) for node in internals(debugger).history.last.delta.touched}
    untouched = before.keys() & after.keys() - touched
    assert len(untouched) > 3
    assert [node for node in untouched if before[node] != after[node]] == []
    press(page, "Undo")
    assert debugger.graph == original
    press(page, "Run all")
    assert internals(debugger).scheduler.upcoming() is None
    assert debugger.graph.op_count < original.op_count
    shows_count(page, debugger)
    with page.expect_download(timeout=120_000) as download:
        press(page, "Download")
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_the_tour(visit, tmp_path):
    debugger = load(TOUR)
    page = visit(debugger)
    expect(page.locator("#tour-advice")).to_contain_text("Press Step")
    saved = walk_through(page, debugger, tmp_path)
    assert saved.name == "tour.rewritten.pbtxt"
    assert "SparseReshape" not in load(saved).graph.op_counts()


def test_minilm_keeps_its_outputs(visit, real_model, tmp_path):
    model = real_model("minilm.onnx")
    debugger = load(model)
    page = visit(debugger)
    wait_for_nodes(page, ".scope.match")
    press(page, "Preview")  # opens the layer, after which nothing may move
    page.keyboard.press("Escape")
    wait_for_nodes(page, ".removed", present=False)
    saved = walk_through(page, debugger, tmp_path)
    feeds = dict(np.load(model.with_suffix(".npz")))
    expected, found = (onnxruntime.InferenceSession(p).run(None, feeds) for p in (model, saved))
    for one, other in zip(expected, found, strict=True):
        np.testing.assert_allclose(other, one, atol=1e-4)


@pytest.mark.slow
def test_each_button_is_found_by_its_name_whatever_is_open(visit):
    page = visit(TOUR)
    for key in ("s", "?", "Escape", "o"):
        page.keyboard.press(key)
        rest(page)
        for name in ("Step", "Preview", "Undo", "Redo", "Run pass", "Run all"):
            assert page.get_by_role("button", name=name).count() == 1


@pytest.mark.slow
def test_fast_clicks_in_two_tabs_are_each_taken_once(serve, visit, tmp_path):
    server = serve(identities(tmp_path / "m.onnxtxt", 60))
    tabs = [visit(server), visit(server)]
    for page in tabs:
        page.evaluate("""() => {
            for (let n = 0; n < 20; n++)
                setTimeout(() => document.getElementById("do-step").click(), n * 15);
        }""")
    for page in tabs:
        expect(page.locator("#status")).to_have_text("80 nodes", timeout=30_000)
        rest(page)
        page.evaluate("passlens.fit()")
        page.wait_for_function(f"{CY}.nodes('[op = \"Identity\"]').length === 20")
    assert internals(server.session.debugger).history.position == 40


@pytest.mark.slow
def test_a_long_list_is_shown_a_page_at_a_time(visit, tmp_path):
    page = visit(identities(tmp_path / "m.onnxtxt", 500))
    expect(page.locator("#match-at")).to_have_text("1 of 500")
    expect(page.locator("#match-list [role=option]")).to_have_count(1)
    page.get_by_text("500 ×").click()
    expect(page.locator("#match-list [role=option]")).to_have_count(21)
    page.get_by_role("link", name="Page 2", exact=True).click()
    expect(page.locator("#match-at")).to_have_text("21 of 500")


@pytest.mark.slow
def test_a_bad_file_gives_a_message_and_a_good_one_opens(visit):
    debugger = load(TOUR)
    page = visit(debugger)
    press(page, "Step")
    bad = {"name": "cut.onnx", "mimeType": "text/plain", "buffer": b"no model"}
    page.set_input_files("#file-picker", bad)
    expect(page.locator("#notice")).to_contain_text("cut.onnx", timeout=30_000)
    shows_count(page, debugger)
    page.set_input_files("#file-picker", sorted(TOUR.parent.glob("resize.*")))
    expect(page.locator("#model-name")).to_have_text("resize.xml", timeout=30_000)
    wait_for_nodes(page, "[op = 'Interpolate']")


@pytest.mark.slow
def test_a_pt2_is_opened_saved_and_downloaded(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = archives.write(tmp_path / "mine.pt2", archives.members(archives.assorted()))
    page = visit(TOUR)
    page.set_input_files("#file-picker", model)
    expect(page.locator("#model-name")).to_have_text("mine.pt2", timeout=30_000)
    with page.expect_download() as download:
        press(page, "Download")
    download.value.save_as(copy := tmp_path / "downloaded.pt2")
    assert download.value.suggested_filename == "mine.rewritten.pt2"
    press(page, "Save")
    press(page, "Save file")
    rest(page)
    assert (tmp_path / "mine.rewritten.pt2").read_bytes() == copy.read_bytes()
    assert load(copy).graph.op_counts() == load(model).graph.op_counts()


@pytest.mark.slow
def test_a_dropped_broken_model_opens_with_its_fault(visit):
    page = visit(TOUR)
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "broken.pbtxt"));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        'node { name: "relu" op: "Relu" input: "nowhere" }',
    )
    page.locator("#faults").get_by_text('relu reads "nowhere"').click()
    expect(page.locator("#inspector")).to_contain_text("nothing produces it")


def test_saving_from_the_keyboard(visit, tmp_path):
    page = visit(identities(tmp_path / "m.onnxtxt", 2))
    page.keyboard.press("Shift+R")
    page.keyboard.press("w")
    expect(page.locator("#save-name")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("Saved")
    assert load(tmp_path / "m.rewritten.onnxtxt").graph.op_counts() == {"Tanh": 2}


def test_awkward_names_stay_text_in_search_and_inspector(visit, tmp_path):
    name = "</script><img src=x><i>ノード</i> {0} %s"
    model = tmp_path / "<b>.onnxtxt"
    model.write_text(
        '<ir_version: 8, opset_import: ["" : 18]> g (float[2,3] x) => (float[2,3] y)'
        f'{{ ["{name}"] kept = Identity(x) [last] y = Tanh(kept) }}',
        encoding="utf-8",
    )
    page = visit(model)
    page.keyboard.press("/")
    page.keyboard.type("<img")
    expect(page.locator("#hits")).to_contain_text(name)
    page.keyboard.press("Enter")
    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text(name)
    expect(inspector).to_contain_text("float32[2,3]")
    assert page.locator("img, i, b").count() == 0
    inspector.get_by_role("link", name="last").click()
    expect(inspector.get_by_role("heading", level=2)).to_have_text("Tanh")


def test_a_click_on_a_node_inspects_it(visit):
    page = visit(TOUR)
    wait_for_nodes(page, ".match")
    page.wait_for_function(f"!{CY}.animated()")
    node = f"{CY}.nodes('.match[name]')[0]"
    page.locator("#graph").click(position=page.evaluate(f"{node}.renderedPosition()"), force=True)
    expect(page.locator("#inspector .label")).to_have_text(page.evaluate(f"{node}.data('name')"))


@pytest.mark.slow
def test_fast_typing_arrives_in_order(visit):
    page = visit(TOUR)
    page.keyboard.type("s/box_head/spatial_squeeze\n")
    expect(page.locator("#search-box")).to_have_value("box_head/spatial_squeeze")
    expect(page.locator("#inspector")).to_contain_text("squeezed axes")


@pytest.mark.slow
def test_the_theme_is_remembered(visit):
    page = visit(TOUR)
    page.keyboard.press("m")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

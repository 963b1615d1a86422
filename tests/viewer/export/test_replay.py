import base64
import gzip
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from defusedxml.ElementTree import parse
from playwright.sync_api import expect

import passlens
from passlens.core.debugger import fork, internals
from passlens.core.graph import Value
from passlens.viewer.examples import TOUR
from passlens.viewer.export.frames import Film
from passlens.viewer.scene.captions import shape_text
from tests.viewer.driving import identities
from tests.viewer.geometry import assert_tidy

AWKWARD = Path(__file__).with_name("awkward_names.onnxtxt")
NAMES = (
    "(kind) => document.getElementById('graph')?._cyreg?.cy.nodes(kind).map(n => n.data('name'))"
)


@pytest.fixture
def replay(browser, tmp_path):
    """Exports something and opens it with no network. Any error or request fails the test."""
    problems, path = [], tmp_path / "replay.html"
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)

    def open_replay(source, fragment="", **options):
        passlens.export(source, path, **options)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url))
        page.goto(path.as_uri() + fragment)
        page.locator(".canvas[data-message]").wait_for()
        return page

    yield open_replay
    context.close()
    assert problems == []


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def assert_shows(page, debugger):
    expect(page.locator("#status")).to_have_text(f"{debugger.graph.op_count} nodes")
    operations = [node.label for node in debugger.graph.of_kind(passlens.Kind.OP)]
    assert sorted(page.evaluate(NAMES, "[op]")) == sorted(operations)


@pytest.mark.slow
def test_the_tour_replays_forwards_and_backwards(replay):
    page, debugger = replay(TOUR), passlens.load(TOUR)
    assert_shows(page, debugger)
    while step := debugger.step():
        click(page, "Preview")
        going = {node.label for node in step.delta.removed if node.kind is passlens.Kind.OP}
        assert set(page.evaluate(NAMES, ".removed[op]")) == going
        click(page, "Step")
        assert_shows(page, debugger)
        expect(page.locator("#past")).to_contain_text(f"Applied {step.pass_name}")
    while debugger.undo():
        click(page, "Back")
        assert_shows(page, debugger)
    page.get_by_role("slider").fill("4")
    debugger.jump(4)
    assert_shows(page, debugger)
    assert page.url.endswith("#step=4")


def test_a_graph_that_is_laid_out_afresh_on_the_way_still_winds_both_ways(replay, tmp_path):
    debugger = passlens.load(identities(tmp_path / "chain.onnxtxt", 50))
    debugger.run()
    page = replay(debugger)
    for position in (50, 10, 40):
        page.get_by_role("slider").fill(str(position))
        debugger.jump(position)
        assert_shows(page, debugger)


@pytest.mark.slow
def test_autoplay_runs_to_the_end_and_stops(replay):
    page = replay(TOUR, "#step=29")
    click(page, "Play")
    expect(page.locator("#position")).to_have_text("Step 30 of 30", timeout=30_000)
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_link_opens_on_its_step_and_node(replay):
    page = replay(TOUR, "#step=2&node=tag_features/SparseReshape")
    expect(page.locator("#position")).to_have_text("Step 2 of 30")
    assert page.evaluate(NAMES, ".selected") == ["tag_features/SparseReshape"]
    page.evaluate("location.hash = '#step=99'")
    expect(page.get_by_role("alert")).to_have_text("There is no step 99; there are 30.")


def test_a_traces_notes_and_verdicts_are_shown_and_all_names_stay_text(replay, tmp_path):
    debugger, note = passlens.load(AWKWARD), "</script><i>Look</i> $title"
    debugger.run()
    debugger.check(1)
    debugger.note(0, "Welcome", title="</title><b>A lesson</b>")
    debugger.note(1, note)
    debugger.save_trace(trace := tmp_path / "lesson.passlens")
    debugger.close()
    page = replay(trace, "#node=%3C/script%3E%3Ci%3Enode%3C/i%3E")
    expect(page.locator("#model strong")).to_have_text("</title><b>A lesson</b>")
    expect(page.locator("#node h2")).to_have_text("</script><i>node</i>")
    expect(page.locator(".note")).to_have_text("Welcome")
    click(page, "Step")
    expect(page.locator(".note")).to_have_text(note)
    expect(page.locator("#past")).to_contain_text("Check: exact")
    assert '<b>出力</b> & "more"' in page.evaluate(NAMES, ".output")
    assert page.locator("i, b").count() == 0


def test_weights_add_nothing_to_the_file(tmp_path):
    def film_size(rows):
        model = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["" : 18]> g (float[1,{rows}] x) => (float[1,500] y)'
            "{ same = Identity(x) y = MatMul(same, w) }"
        )
        weights = np.random.default_rng(0).random((rows, 500), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        passlens.export(model, path := tmp_path / "m.html")
        [film] = re.findall(r'id="film"[^>]*>([^<]*)', path.read_text(encoding="utf-8"))
        return len(gzip.decompress(base64.b64decode(film)))

    assert film_size(900) == film_size(100)


def test_the_shapes_at_each_point_are_those_that_inference_gives():
    debugger = passlens.load(TOUR)
    debugger.run()
    debugger.edit.set_input_shape("image", [2, 3, 16, 16])
    film, labels = Film(fork(debugger)), {}
    list(film.shooting())
    for position, frame in enumerate(film.plain["frames"][::2]):
        labels.update(frame["labels"])
        debugger.jump(position)
        for node in debugger.graph:
            for port in range(len(node.outputs)):
                fact = internals(debugger).facts(Value(node.id, port))
                assert labels[f"{node.id}:{port}"] == shape_text(fact)


def test_exporting_leaves_a_debugger_as_it_is(tmp_path):
    debugger = passlens.load(TOUR)
    passlens.export(debugger, tmp_path / "tour.html")
    assert (internals(debugger).history.steps, internals(debugger).history.journal) == ([], [])


def test_the_command_draws_a_step_or_a_point(command, tmp_path):
    def texts(*options):
        assert command("export", AWKWARD, "-o", tmp_path / "a.svg", *options).status == 0
        return {each.text for each in parse(tmp_path / "a.svg").iter()}

    assert {"Before", "After", "− Identity"} <= texts("--step", 1)
    assert {"Identity", '<b>出力</b> & "more"'} <= texts("--at", 0)
    assert "Identity" not in texts()
    assert (
        command("export", TOUR, "-o", tmp_path / "a.PNG", "--step", 3, "--theme", "dark").status
        == 0
    )
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.pdf", "must end in .html, .svg or .png"),
        ("a.svg --step 31", "there is no step 31; there are 30"),
        ("a.html --step 2", "a.html#step=2"),
        ("a.svg --step 1 --at 1", "not both"),
        ("a.svg --theme pink", "light or dark"),
        ("a.svg --verify", "only a replay"),
        ("nowhere/a.html", "there is no folder"),
    ],
)
def test_a_bad_request_is_a_short_error(words, message, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    result = command("export", TOUR, "-o", *words.split())
    assert result.status == 2
    assert message in result.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_replay_fits_every_window(replay):
    assert_tidy(replay(TOUR.with_name("classifier.onnxtxt")))

"""The gallery: what its notes claim is true, and doing what they say works."""

import pytest
from playwright.sync_api import expect

from docs.make_lessons import SCRIPTS, record
from passlens.core.debugger import internals, load
from passlens.core.rewrite.outcome import Verdict
from passlens.viewer.cli import main
from passlens.viewer.examples import EXERCISES, LESSONS, TOUR
from passlens.viewer.features.explain.state import explanation_of
from passlens.viewer.scene.captions import attribute_rows
from tests.viewer.driving import act, press, rest, session_on

NEAR_MISSES = {
    "crop-reshape": ("plates/split", "the crop is [6,2,8,3] but the result is [6,8,2,3]"),
    "squeeze": ("to_column", "it squeezes axes [0,2]"),
    "flatten": ("boxes/flat", 'the Shape reads "anchors"'),
    "interpolate-transpose": ("depth/resize", "[0,3,2,1]"),
    "sparse-reshape": ("words/reshape", "[3,4] and its output shape [2,6] differ"),
    "pass-order": ("head/flat", "lower-pack"),
    "conv-batch-norm": ("norm2", "also read by skip"),
    "constant-folding": ("fill", "would add 63 KB"),
    "repeated-and-dead": ("sub_swapped", "no earlier node is known to compute the same"),
    "loop": ("times_gain", "port 1 of times_gain is gain"),
    "openvino-ir": ("widen", "would decompress the weights"),
}
CHOSEN = {
    "pass-order": "flatten",
    "openvino-ir": "fold-constants",
    "repeated-and-dead": "common-subexpression",
}
CULPRITS = {"find-the-bug-1": 3, "find-the-bug-2": 4}
QUANTISED = {"outlier"}


def meaning(debugger):
    """The notes, the passes that are on, and the steps with each graph that they pass through."""
    graph, pictures = debugger.graph, []
    for position in range(len(internals(debugger).history.steps) + 1):
        debugger.jump(position)
        pictures.append(
            sorted(
                (
                    node.label,
                    node.op,
                    sorted((name, str(found)) for name, found in node.attrs.items()),
                    node.data.array.tolist() if node.data else [],
                    [graph[value.node].label for value in graph.inputs(node.id) if value],
                )
                for node in graph
            )
        )
    turns = [turn.runs.name for turn in debugger.pipeline.turns]
    return (
        internals(debugger).record.title,
        debugger.notes,
        turns,
        [*map(str, debugger.steps)],
        pictures,
    )


def test_every_lesson_has_a_script_and_an_answer():
    assert set(LESSONS) - {each.name for each in EXERCISES} == set(SCRIPTS)
    assert set(SCRIPTS) == {*NEAR_MISSES, *CULPRITS, *QUANTISED}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_recording_is_not_stale(name):
    """If this fails, run docs/make_lessons.py and read the notes again."""
    saved = load(LESSONS[name].path)
    assert internals(saved).history.position == 0
    assert not any(map(internals(saved).verification.known, internals(saved).history.steps))
    assert meaning(saved) == meaning(record(name))


@pytest.mark.parametrize("name", sorted(SCRIPTS.keys() - QUANTISED))
def test_only_the_culprits_change_the_results(name):
    debugger = load(LESSONS[name].path)
    steps = enumerate(internals(debugger).history.steps, 1)
    failing = [number for number, step in steps if step.delta and not debugger.check(number).passed]
    debugger.close()
    assert failing == ([CULPRITS[name]] if name in CULPRITS else [])


def test_the_weights_are_those_in_the_note():
    debugger = load(LESSONS["conv-batch-norm"].path)
    (step,) = debugger.run()
    arrays = [node.data.array.ravel().tolist() for node in step.delta.added if node.data]
    assert [2, 4, 9, 12] in arrays
    assert debugger.explain("fuse-batch-norm", "norm2").verdict is Verdict.REFUSED


@pytest.mark.parametrize(
    ("name", "numbers", "asked"),
    [
        ("constant-folding", [[2, 4], [3, 0.5]], "fold-constants"),
        ("repeated-and-dead", [], "common-subexpression"),
        ("loop", [], "remove-noop-arithmetic"),
        ("openvino-ir", [[2, 10], [2, 4, 30, 40]], "fold-constants"),
    ],
)
def test_the_numbers_and_the_near_miss_are_those_in_the_notes(name, numbers, asked):
    debugger = load(LESSONS[name].path)
    added = [node for step in debugger.run() for node in step.delta.added if node.data]
    assert [node.data.array.ravel().tolist() for node in added] == numbers
    node, reason = NEAR_MISSES[name]
    assert reason in debugger.explain(asked, node).reason


def test_with_no_step_left_why_not_asks_the_last_pass():
    session = session_on(LESSONS["squeeze"].path)
    act(session, "step")
    act(session, "select", session.debugger.node("to_column").id)
    act(session, "why")
    assert explanation_of(session).verdict is Verdict.REFUSED


def test_a_puzzle_leaves_nothing_behind_for_the_next_model():
    session = session_on()
    act(session, "open-lesson", "find-the-bug-1")
    assert not session.checks.switches.background
    act(session, "open-example", TOUR.name)
    assert session.checks.switches.background
    assert session.debugger.pipeline.on == load(TOUR).pipeline.on


@pytest.mark.parametrize(
    ("words", "complaint"),
    [(["flaten"], 'did you mean "flatten"'), (["flatten", str(TOUR)], "not both")],
)
def test_a_bad_lesson_option_is_explained(words, complaint, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--lesson", *words])
    assert complaint in capsys.readouterr().err


def test_the_lesson_option_opens_the_trace(monkeypatch):
    served = []
    monkeypatch.setattr(
        "passlens.viewer.server.server.serve", lambda each, **_: served.append(each)
    )
    with pytest.raises(SystemExit, match="0"):
        main(["--lesson", "squeeze"])
    assert internals(served[0]).record.title == LESSONS["squeeze"].title


def click(page, selector):
    page.locator(selector).click()
    rest(page)


def expect_note(page, text):
    expect(page.locator("#note")).to_contain_text(text)


@pytest.mark.slow
def test_a_learner_goes_through_every_lesson(visit):
    page = visit(TOUR)
    for name, lesson in LESSONS.items():
        if lesson in EXERCISES:
            continue
        press(page, "Open")
        page.locator(".gallery").get_by_text(lesson.title).click()
        rest(page)
        if name == "loop":  # the lesson before it ends with a history of one's own
            press(page, "Open anyway")
        first, *later = SCRIPTS[name].notes
        expect_note(page, first)
        for note in later:
            click(page, "#do-step")
            expect_note(page, note)
        expect(page.locator("#timeline-place")).to_have_text(f"{len(later)} of {len(later)}")
        if name in QUANTISED:
            expect(page.locator("#kept")).to_contain_text("1 kept in float", timeout=60_000)
            continue
        if name in CULPRITS:
            expect(page.locator("#checks")).to_contain_text("0 differs")
            press(page, "Bisect")
            expect(page.locator("#past")).to_contain_text(f"Step {CULPRITS[name]} changes")
            continue
        node, reason = NEAR_MISSES[name]
        if name in CHOSEN:
            click(page, f"#pass-list [data-action=choose-pass][data-text={CHOSEN[name]}]")
        page.locator("#search-box").fill(node)
        page.locator("#search-box").press("Enter")
        rest(page)
        press(page, "Why not?")
        expect(page.locator("#why-verdict")).to_contain_text(reason)
        if name == "pass-order":
            for button in ("#do-undo", "#do-restore-order", "#do-step", "[data-action=confirm]"):
                click(page, button)
            expect(page.locator("#status")).to_have_text("1 nodes")


def test_the_cube_puzzle_draws_its_orders():
    graph = load(LESSONS["find-the-bug-2"].path).graph
    rows = {node.label: attribute_rows(node) for node in graph}
    assert (rows["turn3"], rows["relu"]) == (["perm [1,0,2]"], [])


@pytest.mark.slow
def test_the_convert_that_is_not_drawn_is_reached_as_the_note_says(visit):
    debugger = load(LESSONS["openvino-ir"].path)
    debugger.jump(2)
    page = visit(debugger)
    expect(page.get_by_text("enter widen, the Convert's name, in the Search box")).to_be_visible()
    page.get_by_text("fold-constants", exact=True).first.click()
    expect(page.locator("#match-pass")).to_have_text("fold-constants")
    search = page.get_by_placeholder("Search")
    search.fill("widen")
    search.press("Enter")
    page.get_by_role("button", name="Why not?").click()
    expect(page.locator("#why")).to_contain_text("would decompress the weights")

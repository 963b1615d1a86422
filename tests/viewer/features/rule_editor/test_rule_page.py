"""The rule editor in a real browser."""

import pytest
from playwright.sync_api import expect

from passlens import load
from passlens.viewer.examples import ASSETS
from passlens.viewer.server.class_limits import Limits
from passlens.viewer.server.server import LOOPBACK, Server
from tests.viewer.driving import press, rest
from tests.viewer.features.editing.test_editing import drawn, place_of
from tests.viewer.features.rule_editor.typing_rules import NORMS, PATTERN, RULE
from tests.viewer.server.test_classroom import Visitor, sessions_of
from tests.viewer.slow_link import slow_link


def select(page, *names):
    page.keyboard.down("Shift")
    for name in names:
        page.mouse.click(*place_of(page, name))
        rest(page)
    page.keyboard.up("Shift")
    drawn(page, "[op].selected", len(names))


@pytest.mark.slow
def test_a_pattern_lights_up_and_becomes_a_pass(visit):
    debugger = load(NORMS)
    page = visit(debugger)
    box = page.locator("#rule-box")
    expect(box).to_be_hidden()
    page.keyboard.press("Shift+A")
    page.keyboard.type("Div(x, Sq")
    expect(page.locator("#rule-completions a").first).to_have_text("Sqrt")
    drawn(page, "[op = 'Sqrt'].match", 2)
    expect(page.locator("#rule-place mark")).to_have_count(0)
    page.keyboard.press("Tab")
    page.keyboard.type("y))")
    expect(box).to_have_value(PATTERN)
    page.keyboard.insert_text(RULE.removeprefix(PATTERN))
    page.keyboard.press("Enter")
    drawn(page, "[op = 'Reciprocal'].added", 1)
    press(page, "Step")
    (name,) = debugger.rewrites
    assert [step.pass_name for step in debugger.steps] == [name]
    expect(page.locator("#rule-count")).to_have_text("1 match")
    expect(page.locator("#pass-list [aria-selected=true]")).to_contain_text(name)
    page.get_by_role("tab", name="Rule").click()
    expect(page.locator("#rule pre")).to_have_text(RULE)
    press(page, "As Python")
    expect(page.locator("#rule-text")).to_contain_text("Reciprocal")


def test_a_mistake_is_underlined_and_text_stays_text(visit):
    page = visit(load(NORMS))
    page.get_by_role("link", name="Write a rule").click()
    page.locator("#rule-box").fill('# 𝑥\nRelu(x) => "<img src=x>"(x) if rank(x) == 2')
    expect(page.locator("#rule-place mark")).to_have_text('"<img src=x>"')
    expect(page.locator("#rule-mistake")).to_contain_text("<img src=x>")
    drawn(page, "[op = 'Relu'].match", 1)
    page.locator("#rule-box").fill(f"{RULE} if rank(y) == 1")
    expect(page.locator("#rule-refusal")).to_contain_text("<b>norm</b>")
    expect(page.locator("#rule-editor :is(mark, img, b)")).to_have_count(0)


@pytest.mark.slow
def test_nothing_typed_on_a_slow_link_is_lost_or_runs_as_a_shortcut(browser, serve):
    server = serve(load(NORMS))
    with slow_link(server.port, 0.1) as port, browser.new_context() as context:
        page, asked = context.new_page(), []
        page.goto(f"http://127.0.0.1:{port}{server.path}")
        rest(page)
        page.on("request", lambda sent: sent.url.endswith("/events") and asked.append(sent))
        page.keyboard.press("Shift+A")
        page.keyboard.type(RULE, delay=15)
        rest(page)
        expect(page.locator("#rule-box")).to_have_value(RULE)
        assert all(len(sent.post_data_json["events"]) <= 2 for sent in asked)
    assert list(server.session.debugger.rewrites.values()) == [RULE]
    assert server.session.debugger.steps == []


@pytest.mark.slow
def test_the_text_and_the_focus_outlast_a_lost_reply_and_a_reload(browser, serve):
    server = serve(load(NORMS))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        rest(page)
        press(page, "Write a rule")
        page.locator("#rule-examples button").last.click()
        page.keyboard.press("Control+A")
        rest(page)
        page.route("**/events", lambda route: route.fetch() and route.abort(), times=1)
        page.keyboard.type("Div(x, ")
        rest(page)
        page.keyboard.type("Sqrt(y))")
        expect(page.locator("#rule-count")).to_contain_text("2 matches")
        rest(page)
        page.reload()
        expect(page.locator("#rule-box")).to_have_value(PATTERN)
        expect(page.locator("#rule-box")).to_be_visible()


def test_make_a_rule_starts_from_the_selection_and_typing_follows_on(visit):
    debugger = load(NORMS)
    page = visit(debugger)
    select(page, "root2", "norm2")
    page.keyboard.type("$ => x")
    expect(page.locator("#rule-box")).to_have_value(f"{PATTERN} => x")
    expect(page.locator("#passes")).to_contain_text("remove-div-sqrt")
    expect(page.locator("#rule-count")).to_contain_text("2 matches")
    assert list(debugger.rewrites.values()) == [f"{PATTERN} => x"]


@pytest.mark.slow
def test_find_others_agrees_with_the_rule_for_ends_that_are_alike(visit):
    debugger = load(ASSETS / "examples" / "classifier.onnxtxt")
    page = visit(debugger)
    page.keyboard.press("f")
    page.wait_for_timeout(500)  # the camera glides
    select(page, "scale", "dropout", "gate", "gate_again")
    press(page, "Find others")
    expect(page.locator("#occurrence-count")).to_have_text("It occurs nowhere else.")
    press(page, "Make a rule")
    expect(page.locator("#why-python")).to_contain_text("ends on gate and gate_again")
    expect(page.locator("#rule-box")).to_be_hidden()
    exec(page.locator("#rule-text").text_content(), defined := {"__name__": "mine"})
    (rule,) = (thing for name, thing in defined.items() if name.startswith("my_"))
    assert len(load(ASSETS / "examples" / "classifier.onnxtxt", rules=[rule]).run(rule.name)) == 1


def test_a_visitors_rule_is_their_own_and_a_runaway_ends_with_a_sentence():
    with Server(load(NORMS), host=LOOPBACK, port=0, limits=Limits()) as server:
        writer, other = Visitor(server), Visitor(server)
        writer.act("write-rule")
        writer.act("type-rule", "Relu(x) => Relu(Neg(Neg(x)))")
        writer.act("run-pass")
        other.act("run-all")
        Visitor(server).act("stay")
        own, *others = sorted(sessions_of(server), key=lambda each: not each.debugger.rewrites)
        assert "would grow the graph for ever" in own.history.last.reason
        assert [(each.debugger.rewrites, "Neg" in each.graph.op_counts()) for each in others] == [
            ({}, False)
        ] * 2

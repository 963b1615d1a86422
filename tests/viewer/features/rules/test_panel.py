import pytest
from playwright.sync_api import expect

import passlens
from passlens.viewer.examples import TOUR
from passlens.viewer.features.rules.panel import description
from passlens.viewer.session.session import Session
from tests.viewer.driving import keys


def test_a_tool_shows_its_command_and_no_line_of_a_file():
    tool = passlens.command_pass("my-optimiser {in} {out}", name="tool")
    shown = str(description(Session(passlens.load(TOUR, rules=[tool])), "tool"))
    assert "my-optimiser" in shown
    assert ", line " not in shown


@pytest.mark.slow
def test_the_page_names_a_tools_command_and_tells_a_marked_output_as_one(visit):
    tool = passlens.command_pass("my-optimiser {in} {out}", name="tool")
    model = "g (float[2] x) => (float[2] y) { a = Relu(x) y = Tanh(a) }"
    debugger = passlens.load(model, rules=[tool], passes=[])
    debugger.edit.mark_output("a")
    page = visit(debugger)
    expect(page.locator("#past")).to_contain_text("+1 output")
    keys(page, "Control+k")
    page.locator("#palette input").fill("Pass: tool")
    keys(page, "Enter")
    page.get_by_role("tab", name="Rule").click()
    expect(page.locator("#match")).to_contain_text("my-optimiser")
    expect(page.locator("#match")).not_to_contain_text(", line ")

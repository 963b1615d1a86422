import passlens
from passlens.viewer.examples import TOUR
from passlens.viewer.features.rules.panel import description
from passlens.viewer.session.session import Session


def test_a_tool_shows_its_command_and_no_line_of_a_file():
    tool = passlens.command_pass("my-optimiser {in} {out}", name="tool")
    shown = str(description(Session(passlens.load(TOUR, rules=[tool])), "tool"))
    assert "my-optimiser" in shown
    assert ", line " not in shown

"""What the camera goes to lies clear of the buttons and the minimap."""

import pytest

from passlens.viewer.examples import TOUR
from tests.viewer.bare_page import CY
from tests.viewer.driving import identities, press, rest

CONTROLS = ["#camera", "#folding", "#inference > .group", "#note", ".canvas-minimap"]
COVERING = f"""(controls) => controls.filter((selector) => {{
    const [cy, control] = [{CY}, document.querySelector(selector)];
    const [over, origin] = [control, cy.container()].map((each) => each.getBoundingClientRect());
    return getComputedStyle(control).visibility === "visible" && cy.$(".current").some((box) => {{
        const [x, y] = [box.renderedPosition().x + origin.x, box.renderedPosition().y + origin.y];
        return 2 * Math.abs(x - over.x - over.width / 2) < over.width + box.renderedWidth()
            && 2 * Math.abs(y - over.y - over.height / 2) < over.height + box.renderedHeight();
    }});
}})"""
PUT_UNDER = f"""(selector) => {{
    const cy = {CY};
    const [over, origin] = [document.querySelector(selector), cy.container()]
        .map((each) => each.getBoundingClientRect());
    const at = cy.$(".current").renderedPosition();
    const [x, y] = [over.x + over.width / 2 - origin.x, over.y + over.height / 2 - origin.y];
    cy.panBy({{ x: Math.min(x, cy.width() - 45) - at.x, y: y - at.y }});
}}"""


def test_a_match_in_view_but_under_a_control_is_brought_out(visit, tmp_path):
    page = visit(identities(tmp_path / "m.onnxtxt", 30))
    for control in CONTROLS:
        page.evaluate(PUT_UNDER, control)
        assert page.evaluate(COVERING, CONTROLS) == [control]
        page.keyboard.press("n")
        rest(page)
        assert page.evaluate(COVERING, CONTROLS) == []


@pytest.mark.parametrize("height", [720, 900])
def test_no_preview_of_the_tour_is_covered(visit, height):
    page = visit(TOUR)
    page.set_viewport_size({"width": 1280, "height": height})
    for _ in range(6):
        press(page, "Preview")
        assert page.evaluate(COVERING, CONTROLS) == []
        press(page, "Step")

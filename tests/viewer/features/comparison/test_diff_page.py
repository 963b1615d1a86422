import pytest
from playwright.sync_api import expect

import passlens
from tests.onnx_models import model_from_text
from tests.viewer.driving import press

BODIES = ["a = Identity(x) b = Relu(a) y = Relu(b)", "b = Relu(x) y = Relu(b)", "y = Relu(x)"]


@pytest.mark.slow
def test_a_folder_of_snapshots_is_stepped_through(visit, tmp_path):
    for at, body in enumerate(BODIES):
        model = model_from_text(f"g (float[4] x) => (float[4] y) {{ {body} }}")
        passlens.snapshot(model, f"stage{at}", folder=tmp_path)
    page = visit(tmp_path)
    expect(page.get_by_text("002-stage2").first).to_be_visible()
    press(page, "Preview")
    for button, count in (("Step", 2), ("Undo", 3), ("Run all", 1)):
        press(page, button)
        expect(page.locator("#status")).to_contain_text(f"{count} node")

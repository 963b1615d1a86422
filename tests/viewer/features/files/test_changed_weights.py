import pytest
from playwright.sync_api import expect

from tests.core.formats.pairs import write_pair
from tests.viewer.driving import rest


@pytest.mark.slow
def test_the_page_outlives_its_weights_and_says_so(visit, tmp_path):
    weights = write_pair(tmp_path / "m.onnx")
    page = visit(tmp_path / "m.onnx")
    weights.write_bytes(b"")
    page.reload()
    rest(page)
    expect(page.locator("#notice")).to_contain_text("m.bin has changed since it was opened")

import pytest
from playwright.sync_api import expect

from passlens import load
from passlens.viewer.examples import TOUR


@pytest.mark.slow
def test_the_page_names_its_own_way_to_give_a_traces_model(visit, tmp_path):
    load(TOUR).save_trace(trace := tmp_path / "t.passlens", embed=False)
    page = visit(TOUR)
    page.set_input_files("#file-picker", trace)
    expect(page.locator("#notice")).to_contain_text("choose the trace, the model and its weights")
    expect(page.locator("#notice")).not_to_contain_text("--")

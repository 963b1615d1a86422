import pytest
from defusedxml.ElementTree import parse
from playwright.sync_api import expect

from passlens.viewer.examples import TOUR
from passlens.viewer.features.sharing.link import Link
from tests.viewer.driving import act, press, rest, session_on

NODE = "tag_features/SparseReshape"


@pytest.mark.parametrize("name", ["a b+c&step=9#%20", "</script>ノード", "a/b:0"])
def test_any_name_survives_a_link(name):
    assert Link.parse(str(Link(3, name)), 0) == Link(3, name)


def test_a_link_runs_past_breakpoints_and_goes_back_without_dropping_steps():
    session = session_on()
    history = session.history
    session.debugger.breakpoints.passes.add("flatten")
    act(session, "open-link", "#step=5")
    assert history.position == len(history.steps) == 5
    act(session, "open-link", f"#step=1&node={NODE}")
    assert (Link.to(session), len(history.steps)) == (Link(1, NODE), 5)


@pytest.mark.parametrize(
    ("fragment", "message"),
    [("#step=99", "there are 30"), ("#step=-1", "not a step's number"), ("#node=imag", '"image"')],
)
def test_a_bad_link_says_what_is_wrong(fragment, message):
    session = session_on()
    act(session, "open-link", fragment)
    assert message in session.notice.text


@pytest.mark.slow
def test_the_url_leads_to_a_place_and_follows_the_user(visit, serve):
    server = serve(TOUR)
    page = visit(server)
    page.goto("about:blank")
    page.goto(f"{server.url}#step=2&node={NODE}")
    rest(page)
    expect(page.locator("#inspector")).to_contain_text("SparseReshape")
    page.keyboard.press("s")
    expect(page).to_have_url(f"{server.url}#step=3&node={NODE}")
    page.evaluate("location.hash = '#step=1'")
    expect(page.locator("#past")).to_contain_text("normalize-interpolate")
    press(page, "Undo")
    expect(page).to_have_url(server.url)


@pytest.mark.slow
def test_the_page_exports_pictures_and_a_replay(visit, tmp_path):
    page = visit(TOUR)
    page.keyboard.press("s")
    press(page, "Share")

    def download(button):
        with page.expect_download() as arrival:
            page.get_by_role("button", name=button).click()
        arrival.value.save_as(path := tmp_path / arrival.value.suggested_filename)
        return path

    assert "Interpolate" in {each.text for each in parse(download("View as SVG")).iter()}
    picture = parse(download("Rewrite as SVG"))
    assert {"Before", "+ Interpolate"} <= {each.text for each in picture.iter()}
    width = int.from_bytes(download("Rewrite as PNG").read_bytes()[16:20])
    assert width == pytest.approx(3 * float(picture.getroot().get("width")), abs=3)
    replay = download("Export HTML")
    assert replay.name == "tour.replay.html"
    assert 'id="film"' in replay.read_text(encoding="utf-8")
    expect(page.locator("#past")).to_contain_text("Applied normalize-interpolate")

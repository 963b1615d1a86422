"""The page when it loads slowly, or when something behind it fails."""

import socket
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.layout import PANELS
from passlens.viewer.scene import Scene
from passlens.viewer.server import app
from passlens.viewer.server.class_limits import Limits
from passlens.viewer.server.server import LOOPBACK, Server
from tests.viewer.bare_page import CY
from tests.viewer.driving import identities, press, rest, session_on

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
NO_STORAGE = """Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("Access is denied", "SecurityError"); },
})"""


@pytest.fixture
def page(browser):
    with browser.new_page(color_scheme="light") as page:
        yield page


def fail(*_):
    raise ValueError("out of ink")


def test_each_panel_has_the_id_that_it_is_listed_with():
    session = session_on()
    assert [panel.render(session).id for panel in PANELS] == [panel.id for panel in PANELS]


@pytest.mark.slow
def test_a_panel_that_fails_says_so_and_the_rest_goes_on(visit, monkeypatch):
    page = visit(TOUR)
    broken = [replace(each, render=fail) if each.id == "match" else each for each in PANELS]
    with monkeypatch.context() as patch:
        patch.setattr(app, "PANELS", broken)
        for position in (1, 2):
            press(page, "Step")
            expect(page.locator("#match")).to_have_text("passlens failed: ValueError: out of ink")
            expect(page.locator("#timeline-place")).to_have_text(f"{position} of {position}")
            page.reload()
            rest(page)
    press(page, "Step")
    expect(page.locator("#match-pass")).to_have_text("sparse-reshape")


@pytest.mark.slow
def test_a_picture_that_fails_is_reported_and_then_drawn_afresh(visit, serve, monkeypatch):
    server = serve(TOUR)
    with monkeypatch.context() as patch:
        patch.setattr(Scene, "show", fail)
        page = visit(server)
        expect(page.locator("#notice")).to_contain_text("out of ink")
    press(page, "Step")
    page.wait_for_function(f"() => {CY}.$('.marked[op = \"Interpolate\"]').length")


def test_a_chosen_dark_theme_is_there_before_the_scripts(page, serve):
    page.add_init_script("localStorage.setItem('passlens-theme', 'dark')")
    page.route("**/main.js", lambda route: route.abort())
    page.goto(serve(TOUR).url)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


@pytest.mark.slow
def test_the_page_works_in_a_browser_that_keeps_nothing(page, serve):
    page.add_init_script(NO_STORAGE)
    page.goto(serve(TOUR).url)
    press(page, "Theme")
    press(page, "Step")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator("#timeline-place")).to_have_text("1 of 1")


def test_a_file_dropped_before_a_class_has_sent_the_layout_opens(page, tmp_path):
    held, text = [], identities(tmp_path / "m.onnxtxt", 2).read_text()
    with Server(load(TOUR), host=LOOPBACK, port=0) as server:
        page.route("**/_dash-layout", lambda route: held.append(route))
        with page.expect_request("**/_dash-layout"):
            page.goto(server.url)
        page.evaluate(DROP, ["m.onnxtxt", text])
        held.pop().continue_()
        expect(page.locator("#model-name")).to_have_text("m.onnxtxt", timeout=30_000)


def test_a_refused_upload_gives_the_servers_reason(page, serve):
    page.goto(serve(TOUR).url)
    page.evaluate(DROP, ["..", ""])
    reason = '".." is not a file name; give one without a folder'
    expect(page.locator("#banner")).to_have_text(f".. could not be sent: {reason}")


def test_a_tab_that_lost_its_place_in_a_full_class_is_told_why(page):
    with Server(load(TOUR), host=LOOPBACK, port=0, limits=Limits(1, grace_minutes=0)) as server:
        page.goto(server.url)
        rest(page)
        classroom = server.audience
        with classroom._lock:  # at once, or the tab's next request would take the place back
            classroom._attend("newcomer")
            classroom.limits = Limits(1)
        expect(page.locator("#banner")).to_contain_text("is full", timeout=30_000)


def test_an_interrupted_start_frees_the_port():
    ports = []

    def interrupt(server):
        ports.append(server.port)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Server(load(TOUR), port=0, on_listening=interrupt)
    with socket.create_server((LOOPBACK, ports[0])) as again:
        assert again.getsockname()[1] == ports[0]


def test_a_letter_typed_in_a_list_is_no_shortcut(visit, serve):
    server = serve(TOUR)
    page = visit(server)
    page.evaluate(
        """async () => {
            const { send } = await import("./assets/scripts/page/connection.js");
            send("search", "Relu");
            send("show-hit");
        }"""
    )
    page.keyboard.press("Shift+E")
    page.get_by_label("Where to insert it").press("a")
    rest(page)
    assert server.session.debugger.steps == []

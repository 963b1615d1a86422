import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from contextvars import copy_context

import pytest
from playwright.sync_api import expect

from passlens.core.advice import answer_page
from passlens.core.debugger import internals, load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.scene import Focus
from passlens.viewer.scene.pinning import positions_on
from passlens.viewer.server.app import render
from passlens.viewer.session.messages import Question
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, finish, rest, session_on
from tests.viewer.own_rules import with_rule


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)
        rest(page)


def write_note(page, text):
    keys(page, "Shift+N")
    page.locator("#note-text").fill(text)
    rest(page)


@pytest.fixture
def tour(tmp_path):
    return shutil.copy(TOUR, tmp_path / "tour.pbtxt")


@pytest.mark.slow
def test_a_note_shows_at_its_step_and_outlives_a_reload_in_mid_sentence(visit):
    page, text = visit(TOUR), "<img src=x> is not an image"
    keys(page, "s")
    write_note(page, text)
    page.reload()
    rest(page)
    expect(page.locator("#note-text")).to_have_value(text)
    keys(page, "Escape", "s")
    expect(page.get_by_role("note")).to_have_count(0)
    keys(page, "u")
    expect(page.get_by_role("note")).to_have_text(text)


@pytest.mark.slow
def test_a_downloaded_trace_opens_from_the_picker_without_its_rules(visit, tmp_path):
    page = visit(with_rule(tmp_path, 1.0)[0])
    write_note(page, "Begin here")
    page.locator("#note-title").fill("Times one")
    keys(page, "Escape", "l", "s", "0", "w")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download trace").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    other = visit(TOUR)
    other.locator("#file-picker").set_input_files(tmp_path / "m.passlens")
    expect(other.locator("#note h2")).to_have_text("Times one")
    keys(other, "p", "s", "p", "s")
    expect(other.locator("#past")).to_contain_text("times-one")
    expect(other.locator("#status")).to_have_text("3 nodes")
    expect(other.locator("#notice")).to_be_empty()


@contextmanager
def command_serving(model, *, kill=True):
    start = "from passlens.viewer.cli import main; main()"
    words = [sys.executable, "-c", start, str(model), "--no-browser", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
    assert process.returncode == (-signal.SIGKILL if kill else 0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGTERM to catch")
def test_a_live_servers_work_is_offered_only_once_it_is_terminated(browser, tour, state_folder):
    with command_serving(tour, kill=False) as url, browser.new_page() as page:
        page.goto(url)
        rest(page)
        keys(page, "l")
        for _ in range(100):
            if any(state_folder.rglob("head.json")):
                break
            page.wait_for_timeout(100)
        assert any(state_folder.rglob("head.json"))
        assert session_on(tour).autosave.offer is None
    assert session_on(tour).autosave.offer.by_hand == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_work_is_offered_back_after_the_server_is_killed(browser, visit, tour, state_folder):
    with command_serving(tour) as url, browser.new_page() as page:
        page.goto(url)
        rest(page)
        keys(page, "s", "x", "l")
        write_note(page, "the last words")
        for _ in range(100):  # on a busy machine the page does not wait for the disk
            if any("last words" in head.read_text() for head in state_folder.rglob("head.json")):
                break
            page.wait_for_timeout(100)
    page = visit(tour)
    expect(page.locator("#autosave")).to_contain_text("2 manual steps and 1 note")
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("note")).to_have_text("the last words")
    expect(page.locator("#timeline-place")).to_have_text("3 of 3")
    expect(page.locator("#do-layout")).to_have_text("NHWC")
    assert list(tour.parent.iterdir()) == [tour]


def test_positions_verdicts_and_marks_come_back(tour):
    session = session_on(tour)
    for _ in range(4):
        session.scene.show(Focus())
        act(session, "step")
    session.scene.show(Focus())
    session.debugger.check(1)
    act(session, "write-note", '[2, "here", null]')
    act(session, "save-trace", "mine")
    session.debugger.close()
    again = session_on(tour.with_name("mine.passlens"))
    assert positions_on(again.scene.sheet) == positions_on(session.scene.sheet)
    assert again.checks.verdicts.of(1) == session.verification.known(session.debugger.steps[0])
    assert [(each.number, each.topic) for each in again.markings] == [(1, "check"), (2, "note")]
    act(again, "tidy")
    again.scene.show(Focus())
    assert positions_on(again.scene.sheet) != positions_on(session.scene.sheet)


def test_only_unsaved_choices_leave_a_draft(tour, state_folder):
    def is_kept_after(*action):
        act(session, *action)
        session.autosave._writer.submit(int).result()
        assert session_on(tour).autosave.offer is None  # it is live
        return bool(list(state_folder.glob("autosave/*/head.json")))

    session = session_on(tour)
    assert not is_kept_after("run-all")
    assert is_kept_after("layout")
    assert not is_kept_after("save-trace", "t")
    assert is_kept_after("write-note", '[0, "", "A title"]')
    act(session_on(tour), "discard-draft")
    session.autosave.close()
    assert session_on(tour).autosave.offer.notes == 0
    act(session_on(tour), "discard-draft")
    assert session_on(tour).autosave.offer is None


def test_a_guest_leaves_nothing_on_the_server(tour, state_folder):
    session = Session(load(tour), is_guest=True)
    act(session, "layout")
    act(session, "save-trace", "t")
    assert session.notice.is_error
    assert not state_folder.exists()
    assert session.file_store.download(act(session, "download-trace").key).name == "tour.passlens"


def test_a_state_folder_that_cannot_be_written_is_reported(state_folder):
    state_folder.parent.mkdir(exist_ok=True)
    state_folder.write_text("a file")
    session = session_on()
    act(session, "layout")
    session.autosave.close()
    assert "is not being saved automatically" in str(render(session))


def test_dropping_a_step_with_a_note_asks_first():
    session = session_on()
    act(session, "step")
    act(session, "write-note", '[1, "mine", null]')
    act(session, "undo")
    act(session, "layout")
    assert isinstance(session.dialog, Question)
    assert "with 1 note" in session.dialog.text


@pytest.mark.parametrize("action", ["step", "apply", "run-pass", "run-all"])
def test_going_on_through_a_trace_drops_nothing_and_asks_nothing(tmp_path, action):
    debugger, _ = with_rule(tmp_path, 1.0, passes=["default", "times-one"])
    debugger.set_layout("NHWC")
    debugger.skip(internals(debugger).scheduler.upcoming())
    debugger.run()
    debugger.note(3, "ahead")
    debugger.reset()
    debugger.save_trace(tmp_path / "t.passlens")
    session = session_on(tmp_path / "t.passlens")
    history, recorded = (
        session.history,
        list(session.history.steps),
    )
    for _ in recorded:
        if history.position < len(recorded):
            act(session, action)
        assert (session.dialog, bool(render(session))) == (None, True)
    assert session.debugger.steps == recorded


def test_every_panel_copes_with_a_pass_that_is_only_recorded(tmp_path):
    debugger, _ = with_rule(tmp_path, 1.0)
    debugger.run()
    debugger.reset()
    debugger.save_trace(tmp_path / "t.passlens")
    session = session_on(tmp_path / "t.passlens")
    for move in ("preview", "step"):
        act(session, move)
        act(session, "choose-pass", "times-one")
        act(session, "select", session.debugger.node("first").id)
        for tab in type(session.view.pass_tab):
            act(session, "pass-tab", tab.value)
            assert render(session)
            session.scene.show(take_focus(session))
            assert session.notice is None


def test_an_upload_that_lacks_its_model_says_what_to_do(tour, tmp_path):
    load(tour).save_trace(tmp_path / "t.passlens", embed=False)
    session = session_on()
    for batch, names in (("a", ["t.passlens"]), ("b", ["t.passlens", "tour.pbtxt"])):
        for name in names:
            with (tmp_path / name).open("rb") as stream:
                session.file_store.receive(batch, name, stream)
    for_page = copy_context()
    for_page.run(answer_page, True)
    for_page.run(act, session, "open-upload", "a")
    assert "the model tour.pbtxt, which is missing; choose the trace" in session.notice.text
    ACTIONS["open-upload"].request(session, "b")
    finish(session)
    assert session.path.name == "t.passlens"

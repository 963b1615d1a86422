import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psutil
import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from passlens.core.debugger.scheduler import Scheduler
from passlens.viewer.examples import TOUR
from passlens.viewer.server import classroom as classroom_module
from passlens.viewer.server.app import render
from passlens.viewer.server.class_limits import Limits
from passlens.viewer.server.classroom import Classroom, TurnedAwayError
from passlens.viewer.server.events import Exchange
from passlens.viewer.server.server import LOOPBACK, Server
from tests.viewer.driving import identities, press, rest


class Visitor:
    """Speaks to the server as one tab of a browser does."""

    def __init__(self, server):
        self._url, self._shown, self._number = server.url, 0, 0
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self.fetch("")
        self.fetch("_dash-layout")

    def fetch(self, route, data=None, method=None):
        request = Request(self._url + route, data, {"Content-Type": "application/json"})
        request.method = method or request.get_method()
        with self._opener.open(request, timeout=120) as response:
            return response.read()

    def act(self, action, text=""):
        """The reply that finds the action done."""
        reply = self.send(action, text)
        while reply["handled"] != self._number or reply["running"]:
            reply = self._ask([[self._number, action, text]])
        return reply

    def send(self, action, text=""):
        self._number += 1
        return self._ask([[self._number, action, text]])

    def _ask(self, events):
        body = json.dumps({"tab": "tab", "shown": self._shown, "events": events})
        reply = json.loads(self.fetch("events", body.encode()).splitlines()[-1])
        self._shown = reply["serial"]
        return reply


def class_on(model, **limits):
    return Server(load(model), host=LOOPBACK, port=0, limits=Limits(**limits))


def sessions_of(server):
    return [exchange.session for exchange in server.audience._exchanges()]


@pytest.mark.slow
def test_thirty_visitors_step_through_the_tour_at_once(caplog):
    length, together = len(load(TOUR).run()), threading.Barrier(30, timeout=120)

    def attend(number):
        together.wait()
        visitor = Visitor(server)
        for step in range(1, length + 1):
            assert visitor.act("step")["link"] == f"#step={step}"
        visitor.act("jump", str(1 + number % length))
        together.wait()
        return visitor.act("stay")["link"], visitor.fetch("canvas/scene")

    with class_on(TOUR) as server, ThreadPoolExecutor(30) as pool:
        links, scenes = zip(*pool.map(attend, range(30)), strict=True)
        sessions = sessions_of(server)
        assert [session.notice for session in sessions] == [None] * 30
    assert list(links) == [f"#step={1 + number % length}" for number in range(30)]
    assert len({json.loads(scene)["scene"] for scene in scenes}) == 30
    assert [len(session.history.steps) for session in sessions] == [length] * 30
    assert caplog.records == []
    first, second = (session.debugger.node("image") for session in sessions[:2])
    assert first is second


@pytest.mark.slow
def test_an_idle_visitors_page_stays_live_while_thirty_run_all(visit, tmp_path, monkeypatch):
    begun, may_pause, may_end = threading.Semaphore(0), threading.Event(), threading.Event()
    pausing = Scheduler.pausing

    def held(*given, **named):
        """First in one long step, and then in endless short ones."""
        begun.release()
        may_pause.wait()
        while not may_end.is_set():
            yield None
        yield from pausing(*given, **named)

    def assert_live(step):
        with page.expect_response("**/events") as poll:
            page.evaluate("dispatchEvent(new Event('focus'))")
        assert poll.value.ok
        page.keyboard.press("s")
        page.wait_for_url(f"**/#step={step}")

    monkeypatch.setattr(Scheduler, "pausing", held)
    with class_on(identities(tmp_path / "m.onnxtxt", 3)) as server, ThreadPoolExecutor(30) as pool:
        page, runners = visit(server), [Visitor(server) for _ in range(30)]
        list(pool.map(lambda visitor: visitor.act("stay"), runners))
        try:
            clicks = pool.map(lambda visitor: visitor.send("run-all"), runners)
            assert all(begun.acquire(timeout=30) for _ in runners)
            assert_live(1)
            may_pause.set()
            assert [reply["running"] for reply in clicks] == [True] * 30
            assert_live(2)
            stopped = list(pool.map(lambda visitor: visitor.act("stop"), runners[:15]))
        finally:
            may_pause.set()
            may_end.set()
        ended = list(pool.map(lambda visitor: visitor.act("stay"), runners[15:]))
        page.close()
    assert all("Stopped after 0 steps" in json.dumps(reply) for reply in stopped)
    assert {reply["link"] for reply in ended} == {"#step=3"}


@pytest.mark.slow
def test_two_tabs_of_one_browser_share_a_history_and_another_browser_does_not(browser, visit):
    with class_on(TOUR) as server, browser.new_context() as elsewhere:
        first = visit(server)
        start = first.locator("#status").inner_text()
        press(first, "Run all")
        second, other = visit(server), elsewhere.new_page()
        other.goto(server.url)
        rest(other)
        assert first.locator("#status").inner_text() != start
        expect(second.locator("#status")).to_have_text(first.locator("#status").inner_text())
        expect(other.locator("#status")).to_have_text(start)
        first.close()
        second.close()


@pytest.mark.slow
def test_an_open_tab_whose_visitor_was_dropped_says_so_and_starts_afresh(visit):
    with class_on(TOUR, idle_minutes=0) as server:
        page = visit(server)
        start = page.locator("#status").inner_text()
        press(page, "Run all")
        server.audience.sweep()
        expect(page.locator("#notice")).to_contain_text("was dropped", timeout=60_000)
        expect(page.locator("#status")).to_have_text(start)
        page.close()


def test_a_visitor_writes_nothing_on_the_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with class_on(shutil.copy(TOUR, tmp_path)) as server:
        visitor = Visitor(server)
        visitor.act("layout")
        visitor.act("write-note", json.dumps([1, "mine", None]))
        for action in ("save-as", "save-trace"):
            visitor.act("dismiss")
            assert "nothing is saved on it" in json.dumps(visitor.act(action, "mine.pbtxt"))
    assert [path.name for path in tmp_path.iterdir()] == [TOUR.name]


def test_uploads_and_downloads_are_each_visitors_own():
    with class_on(TOUR) as server:
        owner, other = Visitor(server), Visitor(server)
        [key] = owner.act("download")["downloads"]
        assert owner.fetch(f"download/{key}")
        with pytest.raises(HTTPError, match="404"):
            other.fetch(f"download/{key}")
        owner.fetch("upload?batch=1&name=own.pbtxt", TOUR.read_bytes(), "PUT")
        assert "no file arrived" in json.dumps(other.act("open-upload", "1")["updates"])
        owner.act("open-upload", "1")
        assert [internals(s.debugger).path.name for s in sessions_of(server)] == [
            "own.pbtxt",
            TOUR.name,
        ]


def test_a_full_class_says_so():
    with class_on(TOUR, visitors=1) as server:
        Visitor(server)
        with pytest.raises(HTTPError, match="503") as refusal:
            Visitor(server)
        assert b"is full: it takes 1 visitor" in refusal.value.read()


@pytest.fixture
def minutes():
    return [0]


@pytest.fixture
def classroom(tmp_path, minutes):
    debugger, seat = load(identities(tmp_path / "m.onnxtxt", 2)), partial(Exchange, render=render)
    room = Classroom(debugger, seat, Limits(visitors=3), lambda: minutes[0] * 60)
    yield room
    room.close()


def test_an_idle_visitor_is_dropped_and_told_on_coming_back(classroom, minutes):
    idle, active = classroom.admit(None), classroom.admit(None)
    for name in (idle, active):
        classroom.exchange(name).session.debugger.step()
    minutes[0] = 30
    classroom.exchange(active)
    minutes[0] = 61
    classroom.sweep()
    assert internals(classroom.exchange(active).session.debugger).history.position == 1
    back = classroom.exchange(classroom.admit(idle)).session
    assert internals(back.debugger).history.steps == []
    assert "away for over 60 minutes" in back.notice.text


def test_a_newcomer_takes_the_idlest_place_in_a_full_class(classroom, minutes):
    idlest, *others = (classroom.admit(None) for _ in range(3))
    minutes[0] = 6
    kept = [classroom.exchange(name) for name in others]
    classroom.admit(None)
    assert [classroom.exchange(name) for name in others] == kept
    with pytest.raises(TurnedAwayError, match="full"):
        classroom.exchange(idlest)


def test_a_visitor_does_not_wait_while_a_newcomers_copy_is_made(classroom, monkeypatch):
    present, newcomer = classroom.admit(None), classroom.admit(None)
    own, fork = classroom.exchange(present), classroom_module.fork

    def fork_once_another_is_served(debugger):
        assert pool.submit(classroom.exchange, present).result(timeout=30) is own
        return fork(debugger)

    monkeypatch.setattr(classroom_module, "fork", fork_once_another_is_served)
    with ThreadPoolExecutor(1) as pool:
        assert classroom.exchange(newcomer) is not own


def test_a_name_that_was_not_given_out_gets_no_history(classroom):
    assert classroom.admit("made-up") != "made-up"
    with pytest.raises(TurnedAwayError, match="cookie"):
        classroom.exchange("made-up")


def test_visitors_share_one_engine_which_outlives_any_of_them(classroom):
    debuggers = [classroom.exchange(classroom.admit(None)).session.debugger for _ in range(3)]
    for debugger in debuggers:
        debugger.step()
    before = set(psutil.Process().children())
    assert all(debugger.check(1).passed for debugger in debuggers[:2])
    debuggers[0].close()
    assert debuggers[2].check(1).passed
    assert len(set(psutil.Process().children()) - before) == 1

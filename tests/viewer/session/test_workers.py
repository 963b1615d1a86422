import threading
import time

import pytest

from passlens.viewer.features.checks import state
from passlens.viewer.session.workers import Workers
from tests.viewer.driving import act, session_on


@pytest.mark.parametrize(
    ("is_huge", "awaited", "waits"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_only_a_huge_models_unasked_first_check_waits_for_a_lull(
    monkeypatch, is_huge, awaited, waits
):
    lulls, lull = [], threading.Event()
    monkeypatch.setattr(state.Checks, "_wait_for_lull", lambda *_: lulls.append(lull.wait()))
    session = session_on()
    session.checks.is_huge, session.checks.switches.stop_on_difference = is_huge, awaited
    workers = Workers(session)

    def check_a_step():
        with session.lock:
            act(session, "step")
            if session.checks.match:
                session.checks.match.cancel()
            workers.wake()
        lull.set()
        while session.checks.pending:
            time.sleep(0.01)
        return len(lulls)

    try:
        first = check_a_step()
        assert first > 1 if waits else first == 0
        assert check_a_step() == first
    finally:
        workers.close()


def test_closing_ends_the_wait_for_a_lull(monkeypatch):
    monkeypatch.setattr(state, "_LULL_SECONDS", 3600)
    session = session_on()
    session.checks.is_huge = True
    workers = Workers(session)
    session.checks.hold_back()
    with session.lock:
        act(session, "step")
        workers.wake()
    thread = workers._threads["check"]
    thread.join(0.3)
    assert session.checks.verdicts.lacks(1)
    workers.close()
    assert not thread.is_alive()

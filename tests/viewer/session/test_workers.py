import threading
import time

import pytest

from passlens.viewer.session import checker as checker_module
from passlens.viewer.session.checker import Checker
from tests.viewer.driving import act, session_on


@pytest.mark.parametrize(
    ("is_huge", "awaited", "waits"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_only_a_huge_models_unasked_first_check_waits_for_a_lull(
    monkeypatch, is_huge, awaited, waits
):
    lulls, lull = [], threading.Event()
    monkeypatch.setattr(Checker, "_wait_for_lull", lambda _: lulls.append(lull.wait()))
    session = session_on()
    session.checks.is_huge, session.switches.stop_on_difference = is_huge, awaited
    checker = Checker(session)

    def check_a_step():
        with session.lock:
            act(session, "step")
            session.checks.match = None
            checker.wake()
        lull.set()
        while session.checks.pending:
            time.sleep(0.01)
        return len(lulls)

    try:
        first = check_a_step()
        assert first > 1 if waits else first == 0
        assert check_a_step() == first
    finally:
        checker.close()


def test_closing_ends_the_wait_for_a_lull(monkeypatch):
    monkeypatch.setattr(checker_module, "_LULL_SECONDS", 3600)
    session = session_on()
    session.checks.is_huge = True
    checker = Checker(session)
    checker.hold_back()
    with session.lock:
        act(session, "step")
        checker.wake()
    thread = checker._thread
    thread.join(0.3)
    assert session.checks.verdicts.lacks(1)
    checker.close()
    assert not thread.is_alive()

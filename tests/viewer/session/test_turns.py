import threading
import time

import pytest

from passlens.viewer.session.turns import Cost, Share, Turns


class Line:
    """Turns on a clock that moves only when told to."""

    def __init__(self):
        self.now, self.order, self._threads = 0.0, [], []
        self.turns = Turns(lambda: self.now)

    def share(self, cost=Cost.JOB, used=0.0):
        share = Share(self.turns, cost)
        share.charge(self.now - used, self.now)
        return share

    def join(self, name, share):
        def take():
            with share.turn():
                self.order.append(name)

        waiting = self.turns.waiting
        self._threads.append(threading.Thread(target=take, daemon=True))
        self._threads[-1].start()
        while self.turns.waiting == waiting:
            time.sleep(0.001)

    def served(self, count):
        deadline = time.monotonic() + 30
        while len(self.order) < count and time.monotonic() < deadline:
            time.sleep(0.001)
        return list(self.order)


@pytest.fixture
def line():
    return Line()


def test_a_click_goes_ahead_of_runs_and_the_run_that_had_least_is_next(line):
    with line.share().turn():
        line.join("long run", line.share(used=0.09))
        line.join("short run", line.share(used=0.03))
        line.join("click", line.share(Cost.REQUEST, used=0.1))
        assert line.order == []
    assert line.served(3) == ["click", "short run", "long run"]


def test_a_run_that_has_waited_goes_ahead_of_one_who_keeps_clicking(line):
    run = line.share(used=0.03)
    line.now += 20
    with line.share().turn():
        line.join("click", line.share(Cost.REQUEST, used=0.1))
        line.join("run", run)
    assert line.served(2) == ["run", "click"]


def test_a_turn_that_does_not_end_lets_in_a_click_soon_and_a_run_later(line):
    with line.share().turn():
        line.join("run", line.share(used=0.03))
        line.join("click", line.share(Cost.REQUEST))
        line.now += 0.1
        assert line.served(1) == ["click"]
        line.now += 2
        assert line.served(2) == ["click", "run"]


def test_a_turn_is_charged_and_handed_on_even_if_it_fails(line):
    def fail():
        with share.turn():
            line.join("next", line.share())
            line.now += 0.01
            raise KeyError

    share = line.share()
    with pytest.raises(KeyError):
        fail()
    assert line.served(1) == ["next"]
    assert share.debt(line.now) == pytest.approx(0.01 * Cost.JOB)

import itertools

import pytest

from passlens.viewer.app import render
from passlens.viewer.exchange import Event, Exchange, Request
from passlens.viewer.state.run import Run
from tests.viewer.driving import finish, session_on


@pytest.fixture
def exchange():
    exchange = Exchange(session_on(), render)
    for tab in "ab":
        exchange.answer(Request(tab))
    yield exchange
    exchange.close()


def test_an_event_whose_reply_was_lost_is_taken_once_and_all_is_sent_again(exchange):
    request = Request("a", 1, [Event(1, "step")])
    lost, _ = exchange.answer(request)
    again, message = exchange.answer(request)
    assert exchange.session.debugger.history.position == 1
    assert "passes" not in lost.updates
    assert "passes" in again.updates
    assert message is not None


def test_another_tab_catches_up_and_then_gets_nothing(exchange):
    stepped, _ = exchange.answer(Request("a", 1, [Event(1, "step")]))
    caught_up, _ = exchange.answer(Request("b", 1))
    assert caught_up.updates == stepped.updates
    idle, message = exchange.answer(Request("b", 2))
    assert (idle.updates, message) == ({}, None)


def test_a_step_waits_for_a_run_and_stop_calls_it_off(exchange):
    session = exchange.session
    step = session.debugger.step()
    finish(session)
    session.run = Run("endless", itertools.repeat(step), lambda taken: 0.5, 0)
    waiting, _ = exchange.answer(Request("a", 1, [Event(1, "undo")]))
    assert (waiting.handled, waiting.busy) == (0, True)
    stopped, _ = exchange.answer(Request("a", 2, [Event(1, "undo"), Event(2, "stop")]))
    assert stopped.handled == 2
    assert (session.run, session.debugger.history.position) == (None, 1)


def test_a_node_that_is_gone_or_an_unknown_pass_does_no_harm(exchange):
    events = [Event(1, "show-node", "999999"), Event(2, "choose-pass", "flaten")]
    exchange.answer(Request("a", 1, events))
    assert exchange.session.selected is None
    assert 'did you mean "flatten"' in exchange.session.notice.text

import itertools

import pytest

from passlens.core.debugger import internals
from passlens.viewer.server.app import render
from passlens.viewer.server.events import Event, Exchange, Picture, Request
from passlens.viewer.session.run import Run
from tests.viewer.driving import finish, session_on


def ask(exchange, request):
    *pictures, reply = exchange.answer(request)
    return reply, pictures


@pytest.fixture
def exchange():
    exchange = Exchange(session_on(), render)
    for tab in "ab":
        ask(exchange, Request(tab))
    yield exchange
    exchange.close()


def test_an_event_whose_reply_was_lost_is_taken_once_and_all_is_sent_again(exchange):
    request = Request("a", 1, [Event(1, "step")])
    lost, _ = ask(exchange, request)
    again, pictures = ask(exchange, request)
    assert internals(exchange.session.debugger).history.position == 1
    assert "passes" not in lost.updates
    assert "passes" in again.updates
    assert pictures


def test_another_tab_catches_up_and_then_gets_nothing(exchange):
    exchange.session.checks.switches.background = False  # a verdict would be news
    exchange.session.checks.forget()
    stepped, _ = ask(exchange, Request("a", 1, [Event(1, "step")]))
    caught_up, _ = ask(exchange, Request("b", 1))
    assert caught_up.updates == stepped.updates
    idle, pictures = ask(exchange, Request("b", 2))
    assert (idle.updates, pictures) == ({}, [])


def test_a_step_waits_for_a_run_and_stop_calls_it_off(exchange):
    session = exchange.session
    step = session.debugger.step()
    finish(session)
    session.start(Run("endless", itertools.repeat(step), lambda taken: 0.5))
    waiting, _ = ask(exchange, Request("a", 1, [Event(1, "undo")]))
    assert (waiting.handled, waiting.busy) == (0, True)
    stopped, _ = ask(exchange, Request("a", 2, [Event(1, "undo"), Event(2, "stop")]))
    assert stopped.handled == 2
    assert (session.running, session.history.position) == (None, 1)


def test_a_node_that_is_gone_or_an_unknown_pass_does_no_harm(exchange):
    events = [Event(1, "show-node", "999999"), Event(2, "choose-pass", "flaten")]
    ask(exchange, Request("a", 1, events))
    assert exchange.session.selected is None
    assert 'did you mean "flatten"' in exchange.session.notice.text


def test_the_picture_is_given_before_any_panel_is_rendered():
    rendered = []
    exchange = Exchange(session_on(), lambda session: rendered.append(True) or [])
    parts = exchange.answer(Request("a", 0, [Event(1, "step")]))
    assert isinstance(next(parts), Picture)
    assert not rendered
    assert next(parts).handled == 1
    exchange.close()


def test_what_another_tab_does_between_picture_and_panels_is_pictured_too(exchange):
    parts = exchange.answer(Request("a", 1, [Event(1, "step")]))
    early = next(parts)
    ask(exchange, Request("b", 1, [Event(1, "step")]))
    late, reply = parts
    assert late.picture["number"] > early.picture["number"]
    assert reply.link.startswith("#step=2")


def test_a_request_that_was_given_up_takes_no_panels_from_the_one_sent_in_its_place(exchange):
    request = Request("a", 1, [Event(1, "step")])
    given_up, repeated = exchange.answer(request), exchange.answer(request)
    next(given_up), next(repeated)
    assert list(given_up) == []
    assert "passes" in next(repeated).updates

"""Choosing the graph and the code that are on show, breakpoints on lines, and failed attempts."""

from __future__ import annotations

import json

from passlens.core.debugger import fork, internals
from passlens.core.debugger.provenance import short_place
from passlens.core.debugger.reloading import reload_rules
from passlens.core.errors import UsageError
from passlens.core.trace.siblings import open_sibling
from passlens.viewer.features.recording.state import Recording, frames_of, shown_source
from passlens.viewer.features.timeline.actions import travel
from passlens.viewer.session.action import Action
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import PassTab


def choose_graph(session: Session, text: str) -> None:
    program, number = session.record.program, int(text)
    if program is None or number == program.number:
        return
    if aside := session.set_aside.get(number):
        debugger = aside.debugger
    else:
        debugger = open_sibling(session.debugger, number)
        debugger = fork(debugger) if session.is_guest else debugger
    rules = session.finders.extensions
    if rules.files and internals(debugger).finders.extensions is not rules:
        reload_rules(internals(debugger), rules)
    session.switch(debugger, program.number, number)


def show_source(session: Session, number: str) -> None:
    """Of the step with this number, or else of the present one."""
    if session.record.program is None:
        raise UsageError("only a recording has source code; make one with passlens record")
    if number:
        session.history.require_point(int(number))
        travel(session, int(number))
    session.state(Recording).show_failure(False)
    session.look(pass_tab=PassTab.SOURCE)


def show_failure(session: Session, _: str) -> None:
    recording = session.state(Recording)
    session.look(pass_tab=PassTab.SOURCE)
    travel(session, recording.outline.length, lambda: recording.show_failure(True))


def choose_frame(session: Session, index: str) -> None:
    if (shown := shown_source(session)) and 0 <= int(index) < len(frames := frames_of(shown)):
        session.state(Recording).choose_place(shown, frames[int(index)])


def break_on_line(session: Session, pair: str) -> None:
    """Given a file and a line as JSON, set the breakpoint or clear it."""
    file, line = json.loads(pair)
    point, lines = (str(file), int(line)), session.debugger.breakpoints.lines
    lines ^= {point}
    session.notice = None
    if point in lines and point not in session.state(Recording).outline.lines:
        advice = "A run stops at the lines that edit the graph, and at the calls that lead to them."
        session.notice = Notice(f"No recorded step was made at {short_place(*point)}.", (advice,))


def go_to_attempt(session: Session, pair: str) -> None:
    """Given a pass and an index among its attempts as JSON, go to where that was made."""
    name, index = json.loads(pair)
    recording = session.state(Recording)
    own = recording.outline.passes.get(name)
    if own is None or not 0 <= index < len(own.attempts):
        raise UsageError(f"{name} has no such attempt")
    attempt = recording.attempt = own.attempts[index]

    def arrive() -> None:
        present = (node for node in attempt.nodes if node in session.graph)
        session.look(chosen=name, reveal=next(present, session.view.reveal))

    travel(session, attempt.position, arrive)


def close_attempt(session: Session, _: str) -> None:
    session.state(Recording).attempt = None


ACTIONS = (
    Action("choose-graph", choose_graph, waits=True),
    Action(
        "source",
        show_source,
        "Source",
        (),
        "Show the code that made this step",
        waits=True,
        enabled=lambda session: session.record.program is not None,
    ),
    Action("show-failure", show_failure, waits=True),
    Action("choose-frame", choose_frame),
    Action("break-line", break_on_line),
    Action("go-to-attempt", go_to_attempt, waits=True),
    Action("close-attempt", close_attempt),
)

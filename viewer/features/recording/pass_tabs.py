"""What the tabs of a pass show for a recorded one: its steps, its code and its failed attempts."""

from __future__ import annotations

import json
from collections import Counter

from dash import html
from dash.development.base_component import Component

from passlens.core.debugger.attempts import AttemptGroup, reason_of
from passlens.core.debugger.provenance import Attempt, Place
from passlens.core.graph import Node
from passlens.core.wording import counted
from passlens.viewer.features.recording.code import listing
from passlens.viewer.features.recording.state import RecordedPass, Recording, attempt_on_show
from passlens.viewer.features.status.state import effect_of
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import aside, link, paged, sends

_PAGE = 30
_ATTEMPTS_A_PAGE = 8
_MOST_NODES = 40


def steps(session: Session, name: str, own: RecordedPass) -> list[Component]:
    shown, pager = paged(session, f"steps {name}", len(own.steps), _PAGE)
    rows: list[Component] = [html.H3(counted(len(own.steps), "recorded step"))]
    for number in own.steps[shown.start : shown.stop]:
        step = session.history.steps[number - 1]
        text = f"step {number:,}" + (f" at {step.names[0]}" if step.names else "")
        parts = [html.Span(text, title=text), html.Small(effect_of(step.delta))]
        events = sends("source", number)
        rows.append(html.Div(parts, className="miss", role="link", tabIndex=0, **events))
    tried = [link(f"See its {_failures(own)}", "misses", name)] if own.attempts else []
    return [*rows, *pager, *tried]


def description(session: Session, name: str, own: RecordedPass) -> list[Component]:
    sources = [source for n in own.steps if (source := session.history.steps[n - 1].source)]
    places = Counter(source.stack[0] for source in sources if source.stack)
    facts: list[tuple[str, str | Component]] = [
        ("in", " › ".join(own.outer)),
        (
            "made",
            link(counted(len(own.steps), "step"), "source", own.steps[0]) if own.steps else "",
        ),
        ("gave up", link(_failures(own), "misses", name) if own.attempts else ""),
        ("edits at", ", ".join(str(place) for place, _ in places.most_common(_ATTEMPTS_A_PAGE))),
        ("guessed", next((source.split for source in sources if source.split), "")),
    ]
    cells = [cell for k, v in facts if v != "" for cell in (html.Dt(k), html.Dd(v))]
    about = "A pass of the recorded program. Its steps can be replayed, but it cannot be run here."
    parts: list[Component] = [html.P(about), html.Dl(cells)]
    tried = (group.place for group in session.state(Recording).groups(name) if group.place)
    usual: Place | None = places.most_common(1)[0][0] if places else next(tried, None)
    if usual is None:
        return parts
    edits = {place for source in sources for place in source.edits}
    return [*parts, html.H3(usual.excerpt.function), listing(session, usual, edits)]


def attempts(
    session: Session, name: str, own: RecordedPass, node: Node | None = None
) -> list[Component]:
    """All the failed attempts of a pass in their groups, or those that reached a node."""
    recording = session.state(Recording)
    groups = recording.groups(name, node)
    if not groups and own.attempts:
        return [link(f"See its {_failures(own)}", "misses", name)]
    if not groups:
        return [] if node else [aside("The recording holds no failed attempt of this pass.")]
    indexes = {id(each): at for at, each in enumerate(own.attempts)}
    shown, pager = paged(session, f"attempts {name}", len(groups), _PAGE)
    rows: list[Component] = []
    for group in groups[shown.start : shown.stop]:
        texts = [json.dumps([name, indexes[id(each)]]) for each in group.attempts]
        opened = next((each for each in group.attempts if each is recording.attempt), None)
        action = "close-attempt" if opened else "go-to-attempt"
        reason = [html.P(reason_of(opened) if opened else group.reason)] if group.place else []
        events = sends(action, texts[0], expanded=opened is not None)
        head = [html.Span(str(group), title=str(group)), *reason]
        rows.append(html.Div(head, className="miss attempts", role="button", tabIndex=0, **events))
        if opened:
            rows.append(html.Div(_opened(session, group, opened, texts), id="attempt"))
    return [*rows, *pager]


def _opened(
    session: Session, group: AttemptGroup, attempt: Attempt, texts: list[str]
) -> list[Component]:
    is_there = attempt_on_show(session) is attempt
    nodes = [
        link(name, "show-node", node) if is_there and node in session.graph else html.Span(name)
        for node, name in zip(attempt.nodes[:_MOST_NODES], attempt.names, strict=False)
    ]
    shown, pager = paged(session, f"{group} {attempt.pass_name}", len(texts), _ATTEMPTS_A_PAGE)
    tries = [_try(group.attempts[at], texts[at], attempt) for at in shown]
    return [
        *([listing(session, attempt.place)] if attempt.place else []),
        *([html.H3("Its nodes"), html.Div(nodes, className="lines")] if nodes else []),
        html.H3("Tried at"),
        html.Div(tries, role="listbox"),
        *pager,
    ]


def _try(attempt: Attempt, text: str, opened: Attempt) -> html.Div:
    when = f"after step {attempt.position:,}" if attempt.position else "at the start"
    parts = [html.Span(attempt.names[0] if attempt.names else "the model"), html.Small(when)]
    events = sends("go-to-attempt", text, selected=attempt is opened)
    return html.Div(parts, className="row", role="option", tabIndex=0, **events)


def _failures(own: RecordedPass) -> str:
    return counted(len(own.attempts), "failed attempt")

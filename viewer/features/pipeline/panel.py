"""The passes in schedule order, with what each finds and has applied."""

import re
from itertools import groupby

from dash import html
from dash.development.base_component import Component

from passlens.core.rewrite.passes import Pass
from passlens.core.wording import counted
from passlens.viewer.features.matches.match_index import Count
from passlens.viewer.features.pipeline.state import idle_passes, is_waiting, listed_passes
from passlens.viewer.features.recording.state import RecordedPass, recorded_pass
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button, link, sends, switch

_ROUNDS_SHOWN = 4


def render(session: Session) -> html.Section:
    rows: list[Component] = []
    listed = listed_passes(session)
    recorded = [(p.name, own) for p in listed if (own := recorded_pass(session, p.name))]
    outer: tuple[str, ...] = ()
    for at, (name, own) in enumerate(recorded):
        if own.steps and own.outer != outer:
            outer = own.outer
            rows.append(html.H3(" › ".join(outer) or "at the top", className="outer"))
        rows.append(_recorded_row(session, at, name, own))
    numbered = enumerate(listed[len(recorded) :], start=len(recorded))
    for phase, members in groupby(numbered, key=lambda member: member[1].phase):
        rows.append(html.H3(phase))
        rows += [_row(session, at, each) for at, each in members]
    if idle := len(idle_passes(session)):
        verb = "Fold away" if session.view.lists_idle_passes else "Show"
        kind = "built-in" if recorded else "idle"
        passes = counted(idle, f"{kind} pass", f"{kind} passes")
        rows.append(link(f"{verb} {passes}", "idle-passes"))
    round_ = session.scheduler.cursor.round
    heading = [
        html.H2("Passes" if round_ == 1 else f"Round {round_}", id="round"),
        html.Small("applied" if session.history.position else "", id="applied-heading"),
        html.Small("ahead" if recorded else "found"),
    ]
    warnings = [html.P(f"⚠ {text}") for text in session.matches.warnings]
    order = [button("restore-order")] if session.debugger.pipeline.reordered else []
    return html.Section(
        [
            html.Div(heading, className="heading"),
            html.Div(rows, id="pass-list", role="listbox"),
            html.Div([] if recorded and round_ == 1 else _rounds(session), id="rounds"),
            html.Div(warnings, id="order-warnings", role="alert"),
            html.Div(order, id="order"),
        ],
        id="passes",
    )


def _rounds(session: Session) -> list[Component]:
    """The latest rounds. Each leads to its last step."""
    rounds, position = sorted((+session.matches.rounds).items()), 0
    links: list[Component] = []
    for number, steps in rounds:
        position += steps
        links.append(link(f"Round {number}: {counted(steps, 'step')}", "jump", position))
    matches = session.matches
    if rounds and session.running is None and matches.knows_upcoming and matches.upcoming is None:
        links.append(html.Small(f"Round {rounds[-1][0] + 1}: nothing to do"))
    return links[-_ROUNDS_SHOWN:]


def _row(session: Session, at: int, each: Pass) -> html.Div:
    matches = session.matches
    count, applied = matches.counts.get(each.name), matches.applied[each.name]
    latest = session.running.result if session.running else matches.upcoming
    is_on = each.name in session.debugger.pipeline.on
    reason = f"skipped: {count.obstacle}" if count and count.obstacle else ""
    found, look = _badge(None if session.running else count)
    if found == "0":
        found = "later" if is_waiting(session, each.name) else ""
    turn = "turn" if latest and latest.pass_name == each.name else ""
    looks = ["pass", look, turn, "" if is_on else "off"]
    stops = each.name in session.debugger.breakpoints.passes
    parts = [
        switch("break-pass", each.name, f"Break on {each.name}", "breakpoint", on=stops),
        switch("switch-pass", each.name, f"Use {each.name}", "tick", on=is_on),
        html.Span(each.name, className="name"),
        html.Span(f"✓{applied}" if applied else "", className="applied"),
        html.Span(found, className="found"),
    ]
    return html.Div(
        [*parts, html.Small(reason, title=reason)] if reason else parts,
        id=f"pass-{at}",
        className=" ".join(filter(None, looks)),
        title=f"{each.name}: {each.summary}",
        role="option",
        draggable="true",
        tabIndex=0,
        **sends("choose-pass", each.name, selected=each.name == session.pass_name),
    )


def _recorded_row(session: Session, at: int, name: str, own: RecordedPass) -> html.Div:
    """A recorded pass cannot be switched or moved, since its code is not run."""
    applied, upcoming = session.matches.applied[name], session.matches.upcoming
    ahead = len(own.steps) - applied
    is_next = upcoming is not None and upcoming.pass_name == name
    stops = name in session.debugger.breakpoints.passes
    parts = [
        switch("break-pass", name, f"Break on {name}", "breakpoint", on=stops),
        html.Span(_breakable(name), className="name"),
        html.Span(f"✓{applied}" if applied else "", className="applied"),
        html.Span(f"{ahead:,}" if ahead else "", className="found"),
        *([html.Small(counted(len(own.attempts), "failed attempt"))] if own.attempts else []),
    ]
    return html.Div(
        parts,
        id=f"pass-{at}",
        className="pass recorded" + " matching" * bool(ahead) + " turn" * is_next,
        title=name,
        role="option",
        draggable="false",
        tabIndex=0,
        **sends("choose-pass", name, selected=name == session.pass_name),
    )


def _badge(count: Count | None) -> tuple[str, str]:
    if count is None:
        return "…", "idle"
    if count.errors:
        return f"{count.matches + count.errors} !", "failing"
    if count.matches:
        return str(count.matches), "matching"
    return "–" if count.obstacle else "0", "idle"


PANELS = (Panel("passes", Slot.LEFT, render),)


def _breakable(name: str) -> list[Component | str]:
    """A long name of a class or a function wraps between its words."""
    words = re.split(r"(?<=[a-z])(?=[A-Z])|(?<=_)", name)
    return [part for word in words for part in (html.Wbr(), word)][1:]

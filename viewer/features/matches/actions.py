"""Choosing the pass and the match that are on show."""

from __future__ import annotations

from functools import partial

from passlens.viewer.features.comparison.actions import choose_change
from passlens.viewer.features.pipeline.state import listed_passes
from passlens.viewer.features.recording.state import recorded_pass
from passlens.viewer.scene.listing import Listing
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.conditions import has_pass
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import PassTab


def choose_pass(session: Session, name: str) -> None:
    session.choose(name)
    # These are about a step, so they would hide the choice.
    if session.view.pass_tab in (PassTab.CHECK, PassTab.SOURCE):
        session.look(pass_tab=PassTab.MATCHES)
    own = recorded_pass(session, name)
    if own and not own.steps and session.view.pass_tab is PassTab.MATCHES:
        session.look(pass_tab=PassTab.MISSES)


def show_coming(session: Session, _: str) -> None:
    if (match := session.coming) and match.pass_name == session.view.chosen:
        session.go_to(match)
    elif not session.rehearsal:
        session.choose(None)


def follow_schedule(session: Session, _: str) -> None:
    session.choose(None)


def walk_passes(by: int, session: Session, _: str) -> None:
    names = [each.name for each in listed_passes(session) or session.matches.passes]
    shown = session.pass_name
    at = names.index(shown) + by if shown in names else min(by, 0)
    choose_pass(session, names[at % len(names)])


def count_all(session: Session, _: str) -> None:
    session.matches.count_all()


def switch_idle_passes(session: Session, _: str) -> None:
    session.look(lists_idle_passes=not session.view.lists_idle_passes)
    session.matches.count_passes_that_are_off()


def choose_match(session: Session, index: str) -> None:
    if listing := _listing(session):
        session.go_to(listing[min(int(index), len(listing) - 1)])


def walk_matches(by: int, session: Session, _: str) -> None:
    if session.view.comparison:
        choose_change(session, str(session.view.comparison.at + by))
    elif listing := _listing(session):
        session.go_to(listing[((session.index or 0) + by) % len(listing)])
    else:
        session.notice = Notice(f"{session.pass_name or 'The schedule'} has no match here.")


def _listing(session: Session) -> Listing | None:
    if session.view.chosen is None:
        session.matches.find_upcoming()
    if session.pass_name:
        session.matches.finish(session.pass_name)
    return session.listing


ACTIONS = (
    Action(
        "next-match",
        partial(walk_matches, 1),
        "Next match",
        ("j",),
        waits=True,
        about="Go on in the list of matches",
        enabled=has_pass,
    ),
    Action(
        "previous-match",
        partial(walk_matches, -1),
        "Previous match",
        ("k",),
        waits=True,
        about="Go back in the list of matches",
        enabled=has_pass,
    ),
    Action(
        "next-pass",
        partial(walk_passes, 1),
        "Next pass",
        ("Shift+J",),
        about="Choose the pass below",
    ),
    Action(
        "previous-pass",
        partial(walk_passes, -1),
        "Previous pass",
        ("Shift+K",),
        about="Choose the pass above",
    ),
    Action(
        "idle-passes",
        switch_idle_passes,
        "Idle passes",
        ("z",),
        "List them or fold them away",
        menu=Menu.WINDOW,
        checked=lambda session: session.view.lists_idle_passes,
    ),
    Action("count-all", count_all),
    Action(
        "follow",
        follow_schedule,
        "Follow the schedule",
        ("n",),
        "Leave the chosen pass",
        enabled=lambda session: session.view.chosen is not None,
    ),
    Action("show-coming", show_coming),
    Action("choose-pass", choose_pass),
    Action("choose-match", choose_match, waits=True),
)

"""One round trip between a browser tab and the session.

A tab numbers its events, keeps one request in flight, and sends each event until a reply counts
it as handled. So no click is lost or taken twice, however fast they come or replies go missing.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from passlens.core.errors import unknown_name
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.features.sharing.link import Link
from passlens.viewer.features.timeline.track import Track
from passlens.viewer.scene import Scene
from passlens.viewer.server.updates import Tree, Updates, updates
from passlens.viewer.session.action import Action
from passlens.viewer.session.jobs import SLICE_SECONDS
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.turns import Cost, Share, Turns
from passlens.viewer.session.workers import Workers

_TABS_KEPT = 32
_HELD_SECONDS = 2
_KEEP_NOTICES = frozenset({"close", "stay", "open-link"})
"""Escape closes one thing at a time, and a tab sends the others by itself."""


class Event(NamedTuple):
    number: int
    action: str
    text: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    """`shown` is the `serial` of the last reply that the tab got."""

    tab: str
    shown: int = 0
    events: Sequence[Event] = ()

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Request:
        return cls(data["tab"], data["shown"], [Event(*event) for event in data["events"]])


@dataclass
class Reply:
    """While `busy` or `checking`, the tab should soon ask again.

    A `queued` run shares its time with others, so there is news of it less often.

    `timeline` is what the tab lacks of the history.
    """

    tab: str
    serial: int = 0
    handled: int = 0
    busy: bool = False
    running: bool = False
    queued: bool = False
    checking: bool = False
    timeline: dict[str, Any] | None = None
    link: str = ""
    updates: Updates = field(default_factory=dict)
    downloads: list[str] = field(default_factory=list)


@dataclass
class Picture:
    """A message for the canvas."""

    picture: dict[str, Any]


@dataclass(slots=True)
class _Tab:
    panels: list[Tree] | None = None
    track: Track = field(default_factory=Track)
    version: int = -1
    pictured: int = -1
    serial: int = 0
    handled: int = 0
    awaited: list[str] = field(default_factory=list)
    downloads: list[str] = field(default_factory=list)


class Exchange:
    """Serves any number of tabs, which all show the one session. A class shares `turns`."""

    def __init__(
        self, session: Session, render: Callable[[Session], list[Tree]], turns: Turns | None = None
    ) -> None:
        self.session = session
        self._render = render
        self._workers = Workers(session, turns)
        self._share = Share(turns, Cost.REQUEST)
        self._progress_share = Share(turns, Cost.PROGRESS)
        self._tabs: dict[str, _Tab] = {}

    def greet(self, panels: list[Tree]) -> str:
        """Take note of a new tab that shows these panels, and give it a name."""
        name = secrets.token_hex(8)
        with self.session.lock:
            self._tab(name).panels = panels
        return name

    def answer(self, request: Request) -> Iterator[Picture | Reply]:
        """The reply comes last, so that a tab can paint while its panels are being rendered."""
        tab = self._tabs.get(request.tab)
        is_current = tab and (tab.serial, tab.version) == (request.shown, self.session.version)
        has_nothing_to_do = is_current and not request.events
        is_watching = self.session.running and not request.events
        share = self._progress_share if is_watching else self._share
        with nullcontext() if has_nothing_to_do else share.turn():
            yield from self._answer(request)

    def _answer(self, request: Request) -> Iterator[Picture | Reply]:
        session = self.session
        if request.events:
            session.checks.hold_back()
        with session.lock:
            tab = self._tab(request.tab)
            if request.shown == tab.serial:
                tab.downloads = []
            else:
                tab.panels, tab.version, tab.pictured, tab.track = None, -1, -1, Track()
            if tab.serial == 0:
                session.work()
            self._handle(tab, [event for event in request.events if event.number > tab.handled])
            pictures = self._pictures(tab)
            serial = tab.serial = tab.serial + 1
        yield from pictures
        with session.lock:
            if tab.serial != serial:  # the tab gave up on this request, and has asked again
                return
            pictures, reply = self._pictures(tab), self._reply(request.tab, tab)
        yield from pictures
        yield reply

    def _pictures(self, tab: _Tab) -> list[Picture]:
        """Empty if the tab is up to date, and until the end of a run, which would only blur it."""
        session, is_first = self.session, tab.serial == 0
        is_moving = session.running and not session.slow_task
        if tab.pictured == session.version or (is_moving and not is_first):
            return []
        tab.pictured = session.version
        with session.reporting():
            message = session.scene.show(take_focus(session))
            return [Picture(session.scene.whole() if is_first else message)]
        session.scene = Scene(session.debugger)  # the one that failed may be half changed
        return []

    def _reply(self, name: str, tab: _Tab) -> Reply:
        session = self.session
        reply = Reply(name, tab.serial, tab.handled, session.busy, session.running is not None)
        if tab.version != session.version:
            panels = self._render(session)
            reply.updates = updates(tab.panels, panels)
            tab.panels, tab.version = panels, session.version
        if tab.serial > 1:  # by now the first picture has been painted
            self._workers.wake()
        reply.busy |= session.is_kept_waiting  # a panel may just have gone without an answer
        reply.queued = reply.running and self._share.is_contested
        reply.link = str(Link.to(session))
        reply.checking = session.checks.pending
        reply.timeline = tab.track.update(session.debugger, session.markings)
        tab.downloads += filter(session.file_store.download, tab.awaited)
        tab.awaited = [key for key in tab.awaited if key not in tab.downloads]
        reply.downloads += tab.downloads
        return reply

    def close(self) -> None:
        self._workers.close()
        self.session.end_autosaves()
        self.session.file_store.close()

    def _handle(self, tab: _Tab, events: list[Event]) -> None:
        session = self.session
        last_stop = max((event.number for event in events if event.action == "stop"), default=0)
        for event in events:
            action = ACTIONS.get(event.action)
            task = session.slow_task if session.running and event.number > last_stop else None
            if action and action.waits and task and task.seconds > _HELD_SECONDS:
                if not action.only_saves:  # held back, it would hold back all that follows
                    tab.handled, session.notice = event.number, Notice(f"{task}; Stop ends it.")
                    session.version += 1
                    continue
            elif action and action.waits and session.running:
                if event.number > last_stop:
                    return
                continue  # Stop also calls off whatever was waiting for the run
            tab.handled = event.number
            if action and _ends_notice(action, session.notice):
                session.notice = None
            with session.reporting():
                if action is None or action.perform is None:
                    raise unknown_name("action", event.action, ())
                if download := action.request(session, event.text):
                    tab.awaited.append(download.key)
            session.work(0 if self._share.is_contested else SLICE_SECONDS)

    def _tab(self, name: str) -> _Tab:
        tab = self._tabs[name] = self._tabs.pop(name, _Tab())  # the least recently heard is first
        if len(self._tabs) > _TABS_KEPT:
            del self._tabs[next(iter(self._tabs))]
        return tab


def _ends_notice(action: Action, notice: Notice | None) -> bool:
    """News lasts until the next piece of work, and an error until the user does anything else."""
    is_error = notice is not None and notice.is_error
    return action.waits or (is_error and action.name not in _KEEP_NOTICES)

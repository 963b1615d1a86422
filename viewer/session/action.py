"""A row of the table of actions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum

from passlens.core.process.tasks import StillRunning, note_miss
from passlens.core.wording import counted
from passlens.viewer.session.jobs import SLICE_SECONDS, Job
from passlens.viewer.session.messages import Question
from passlens.viewer.session.run import Run
from passlens.viewer.session.session import Session

_PASSES_NAMED = 3


class Menu(Enum):
    """A group of items: the title of its menu, and its place there."""

    FILES = "File", 1
    EXPORTS = "File", 2
    RULES = "Edit", 1
    NODES = "Edit", 2
    PASSES = "Edit", 3
    CAMERA = "View", 1
    FOLDING = "View", 2
    DRAWING = "View", 3
    WINDOW = "View", 4
    TRAVEL = "History", 1
    REVIEW = "History", 2
    NUMBERS = "Debug", 1
    QUESTIONS = "Debug", 2
    STOPS = "Debug", 3
    HELP = "Help", 1

    @property
    def title(self) -> str:
        return self.value[0]


@dataclass(frozen=True, slots=True)
class Download:
    """Asks the tab that sent the action to fetch a file from the file store, once it is there."""

    key: str


@dataclass(frozen=True, slots=True)
class Action:
    """`perform` gets the session and the event's text. Without it, the browser does the job.

    An action that `waits` is held back until a run ends, so that the outcome of a series of
    clicks does not depend on how fast they came.

    One that `only_saves` waits too, but not for a rule or tool that is slow to answer.

    One that `edits` adds steps, which drops those that were undone. Give a function instead of
    True if it does so only at times.

    `prepare` does slow work ahead of it, in pauses between which the page goes on answering.

    One with a `label`, and a key, an `about` or a `menu`, is in the command palette. There and in
    its menu it is greyed out unless `enabled`, and a switch is ticked while `checked`.

    `text_box` is the id of a box that it opens. What is typed before the box comes goes into it.
    """

    name: str
    perform: Callable[[Session, str], Download | None] | None
    label: str = ""
    keys: tuple[str, ...] = ()
    about: str = ""
    waits: bool = False
    only_saves: bool = False
    edits: bool | Callable[[Session], bool] = False
    prepare: Callable[[Session], Iterator[None]] | None = None
    menu: Menu | None = None
    enabled: Callable[[Session], bool] | None = None
    checked: Callable[[Session], bool] | None = None
    text_box: str = ""

    def request(self, session: Session, text: str, *, prepared: bool = False) -> Download | None:
        """Perform the action, or first ask, if it would drop work that was done by hand."""
        perform = self.perform
        if perform is None or (not prepared and self._is_put_off(session, text)):
            return None
        try:
            if not self._endangers_manual_work(session):
                return perform(session, text)
        except StillRunning:
            if not self.waits:
                raise
            self._ask_again(session, text)
            return None

        def proceed() -> None:
            perform(session, text)

        ask_before_dropping(session, proceed)
        return None

    def _ask_again(self, session: Session, text: str) -> None:
        """Once the rule or tool that held it up has answered."""

        def waiting() -> Iterator[None]:
            while True:
                note_miss()
                yield
                if not session.finders.tasks:
                    return

        def then(job: Job[None]) -> None:
            if not job.cancelled:
                self.request(session, text, prepared=True)

        session.jobs.add(Job(self.label, waiting(), then=then))

    def _is_put_off(self, session: Session, text: str) -> bool:
        """Prepare. What takes more than a slice goes on as a job, and the action follows it."""
        if self.prepare is None:
            return False
        status = session.status

        def then(_: Run) -> None:
            session.status = status
            self.request(session, text, prepared=True)

        run = Run(self.label, self.prepare(session), lambda _: 0, replays=True, then=then)
        job = run.as_job(session)
        job.advance(SLICE_SECONDS)
        if job.active:
            session.jobs.add(job)
        return job.active

    def _endangers_manual_work(self, session: Session) -> bool:
        if not self.edits or not has_work_ahead(session):
            return False
        return not callable(self.edits) or self.edits(session)


def has_work_ahead(session: Session) -> bool:
    """Whether the undone steps hold something that no run would bring back."""
    history = session.history
    if (undone := history.next_undone) is None:
        return False
    return bool(undone.source or history.manual_work_ahead or _notes_ahead(session))


def ask_before_dropping(session: Session, proceed: Callable[[], None]) -> None:
    session.dialog = Question(_loss(session), "Drop and go on", proceed)


def _notes_ahead(session: Session) -> int:
    return sum(number > session.history.position for number in session.debugger.notes)


def _loss(session: Session) -> str:
    history = session.history
    manual, undone = history.manual_work_ahead, len(history.steps) - history.position
    if notes := _notes_ahead(session):
        return (
            f"This drops {counted(undone, 'undone step')}, with {counted(notes, 'note')}. "
            "To keep them, cancel and use Redo or the timeline."
        )
    if not manual:
        return (
            f"This drops {counted(undone, 'undone step')} of the recording from the page. "
            "To keep them, cancel and use Redo or the timeline."
        )
    names = list(dict.fromkeys(step.pass_name for step in manual))
    listed = ", ".join(names[:_PASSES_NAMED]) + (", …" if len(names) > _PASSES_NAMED else "")
    share = "which" if len(manual) == undone else f"{len(manual):,} of which"
    return (
        f"This drops {counted(undone, 'undone step')}, {share} you chose by hand ({listed}). "
        "No run will bring that work back. To keep it, cancel and use Redo or the timeline."
    )

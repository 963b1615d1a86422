"""A row of the table of actions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from passlens.core.debugger import internals
from passlens.viewer.features.status.state import counted
from passlens.viewer.session.messages import Question
from passlens.viewer.session.run import Run
from passlens.viewer.session.session import SLICE_SECONDS, Session

_PASSES_NAMED = 3


@dataclass(frozen=True, slots=True)
class Download:
    """Asks the tab that sent the action to fetch a file from the file store, once it is there."""

    key: str


@dataclass(frozen=True, slots=True)
class Action:
    """`perform` gets the session and the event's text. Without it, the browser does the job.

    An action that `waits` is held back until a run ends, so that the outcome of a series of
    clicks does not depend on how fast they came.

    One that `edits` adds steps, which drops those that were undone. Give a function instead of
    True if it does so only at times.

    `prepare` does slow work ahead of it, in pauses between which the page goes on answering.
    """

    name: str
    perform: Callable[[Session, str], Download | None] | None
    label: str = ""
    keys: tuple[str, ...] = ()
    about: str = ""
    waits: bool = False
    edits: bool | Callable[[Session], bool] = False
    prepare: Callable[[Session], Iterator[None]] | None = None

    def request(self, session: Session, text: str) -> Download | None:
        """Perform the action, or first ask, if it would drop work that was done by hand."""
        if self.prepare is not None:
            news, nodes = session.status, session.debugger.graph.op_count

            def then(_: Run) -> None:
                session.status = news
                self._ask_or_perform(session, text)

            run = Run(
                self.label, self.prepare(session), lambda _: 0, nodes, replays=True, then=then
            )
            if run.advance(SLICE_SECONDS):
                session.run = run
                return None
        return self._ask_or_perform(session, text)

    def _ask_or_perform(self, session: Session, text: str) -> Download | None:
        perform = self.perform
        if perform is None:
            return None
        if not self._endangers_manual_work(session):
            return perform(session, text)

        def proceed() -> None:
            perform(session, text)

        session.dialog = Question(_loss(session), "Drop and go on", proceed)
        return None

    def _endangers_manual_work(self, session: Session) -> bool:
        if not self.edits or (callable(self.edits) and not self.edits(session)):
            return False
        return bool(internals(session.debugger).history.manual_work_ahead or _notes_ahead(session))


def _notes_ahead(session: Session) -> int:
    return sum(
        number > internals(session.debugger).history.position for number in session.debugger.notes
    )


def _loss(session: Session) -> str:
    history = internals(session.debugger).history
    manual, undone = history.manual_work_ahead, len(history.steps) - history.position
    if notes := _notes_ahead(session):
        return (
            f"This drops {counted(undone, 'undone step')}, with {counted(notes, 'note')}. "
            "To keep them, cancel and use Redo or the timeline."
        )
    names = list(dict.fromkeys(step.pass_name for step in manual))
    listed = ", ".join(names[:_PASSES_NAMED]) + (", …" if len(names) > _PASSES_NAMED else "")
    share = "which" if len(manual) == undone else f"{len(manual):,} of which"
    return (
        f"This drops {counted(undone, 'undone step')}, {share} you chose by hand ({listed}). "
        "No run will bring that work back. To keep it, cancel and use Redo or the timeline."
    )

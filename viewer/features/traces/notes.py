"""The user's notes, as the page shows and edits them."""

from __future__ import annotations

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.errors import one_line
from passlens.viewer.features.timeline.track import Mark, Marking, Tone

_TOPIC = "note"
_TIP_LENGTH = 90


class Notes:
    """The note on show is that of the last step in force. Moving on ends the writing of it."""

    def __init__(self, debugger: Debugger, markings: list[Marking]) -> None:
        self._debugger, self._markings = debugger, markings
        self._parts = internals(debugger)
        self._writing_on: list[Step | None] = []
        self._marked: dict[int, tuple[Step, str]] = {}
        self._changes = -1
        self.follow()

    @property
    def text(self) -> str:
        return self._parts.record.notes.get(self._parts.history.last) or ""

    @property
    def is_writing(self) -> bool:
        return any(step is self._parts.history.last for step in self._writing_on)

    def start_writing(self) -> None:
        self._writing_on = [self._parts.history.last]

    def stop_writing(self) -> None:
        self._writing_on = []

    def follow(self) -> None:
        """Bring the timeline's marks up to date, whoever wrote the notes."""
        if not self.is_writing:
            self.stop_writing()
        debugger = self._debugger
        if self._changes == self._parts.record.notes.changes:
            return
        self._changes, steps = self._parts.record.notes.changes, self._parts.history.steps
        now = {n: (steps[n - 1], text) for n, text in debugger.notes.items() if n}
        for number in self._marked.keys() - now.keys():
            self._markings.append(Marking(number, self._marked[number][0], _TOPIC, None))
        for number, (step, text) in now.items():
            was, said = self._marked.get(number, (None, ""))
            if was is not step or said != text:
                mark = Mark(Tone.NOTE, f"✎ {one_line(text, _TIP_LENGTH)}")
                self._markings.append(Marking(number, step, _TOPIC, mark))
        self._marked = now

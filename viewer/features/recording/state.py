"""What the page knows of a recorded program, and which of its code is on show."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.debugger.attempts import AttemptGroup, attempts_at, grouped, standing_attempts
from passlens.core.debugger.breakage import breaking_steps
from passlens.core.debugger.provenance import Attempt, Place, Program
from passlens.core.graph import Node
from passlens.viewer.features.timeline.track import Mark, Marking, Tone, outer_passes
from passlens.viewer.session.view import PassTab

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session


@dataclass
class RecordedPass:
    """`steps` are numbers. `outer` names the passes around its first step, outermost first."""

    steps: list[int] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    outer: tuple[str, ...] = ()

    @property
    def first_seen(self) -> float:
        firsts = [*(n - 0.5 for n in self.steps[:1]), *(a.position for a in self.attempts[:1])]
        return min(firsts, default=float("inf"))


@dataclass(frozen=True, slots=True)
class Outline:
    """The recorded part of a history, which is its first `length` steps."""

    passes: dict[str, RecordedPass]
    length: int
    depth: int
    lines: frozenset[tuple[str, int]]
    """Those at which a breakpoint stops a run."""

    @classmethod
    def of(cls, program: Program, steps: list[Step]) -> Outline:
        passes: defaultdict[str, RecordedPass] = defaultdict(RecordedPass)
        length, depth, lines = 0, 0, set[tuple[str, int]]()
        for number, step in enumerate(steps, start=1):
            if step.source is None:
                break
            own, outer = passes[step.pass_name], outer_passes(step)
            own.outer = own.outer if own.steps else tuple(run.name for run in outer)
            own.steps.append(number)
            length, depth = number, max(depth, len(outer))
            lines.update(place.file_and_line for place in step.source.places)
        for attempt in standing_attempts(program, steps):
            passes[attempt.pass_name].attempts.append(attempt)
        in_order = sorted(passes.items(), key=lambda each: each[1].first_seen)
        return cls(dict(in_order), length, depth, frozenset(lines))


@dataclass(frozen=True, slots=True)
class Shown:
    """The step whose code is on show, or with no `step` the program's failure."""

    stack: tuple[Place, ...]
    edits: tuple[Place, ...] = ()
    step: Step | None = None
    number: int = 0


class Recording:
    """A debugger that no program made has an empty outline."""

    def __init__(self, debugger: Debugger) -> None:
        self._parts = parts = internals(debugger)
        self.program = parts.record.program or Program()
        self.attempt: Attempt | None = None
        """The one whose group is open."""
        self._outline: tuple[Step | None, Outline] | None = None
        self._groups: dict[str, list[AttemptGroup]] = {}
        self._chosen: tuple[Shown, Place] | None = None
        self._shows_failure = bool(self.program.failure)
        self._steps = list(parts.history.steps) if parts.record.program else []
        self._faults = breaking_steps(parts.graph, parts.history) if self._steps else {}

    @property
    def outline(self) -> Outline:
        steps = self._parts.history.steps
        end = steps[-1] if steps else None
        if self._outline is None or self._outline[0] is not end:
            self._outline, self._groups = (end, Outline.of(self.program, steps)), {}
        return self._outline[1]

    def groups(self, pass_name: str, node: Node | None = None) -> list[AttemptGroup]:
        """Those of a pass's attempts, or of the ones that reached a node."""
        attempts = self.outline.passes.get(pass_name, RecordedPass()).attempts
        if node is not None:
            return grouped(attempts_at(attempts, node))
        if pass_name not in self._groups:
            self._groups[pass_name] = grouped(attempts)
        return self._groups[pass_name]

    def faults_of(self, number: int) -> list[str]:
        found = self._faults.get(number, ()) if number <= self.outline.length else ()
        return [fault.message for fault in found]

    def markings(self) -> list[Marking]:
        said = {n: f"⚠ It breaks the graph: {each[0].message}" for n, each in self._faults.items()}
        return [Marking(n, self._steps[n - 1], "fault", Mark(Tone.FAULT, said[n])) for n in said]

    def show_failure(self, shows: bool) -> None:
        self._shows_failure = shows

    def shown(self, *, previewing: bool) -> Shown | None:
        """The last step, or the next at the start and in a preview. None if it is not recorded."""
        history, length = self._parts.history, self.outline.length
        self._shows_failure &= history.position == length == len(self._steps)
        if self._shows_failure:
            return Shown(self.program.failure_stack)
        number = history.position + (previewing or not history.position)
        if number > length or (source := (step := history.steps[number - 1]).source) is None:
            return None
        return Shown(source.stack, source.edits, step, number)

    def place_in(self, shown: Shown) -> Place | None:
        """The frame that the user chose, or else the innermost."""
        if self._chosen and self._chosen[0].step is shown.step:
            return self._chosen[1]
        return next(iter((*shown.stack, *shown.edits)), None)

    def choose_place(self, shown: Shown, place: Place) -> None:
        self._chosen = shown, place


def shown_source(session: Session) -> Shown | None:
    previewing = session.finders.is_recorded_next(session.previewed) or bool(session.rehearsal)
    return session.state(Recording).shown(previewing=previewing)


def frames_of(shown: Shown) -> list[Place]:
    """The stack, and then an editing line of each function that is not on it."""
    frames = list(shown.stack)
    for place in shown.edits:
        if not any(frame.excerpt.holds(place) for frame in frames):
            frames.append(place)
    return frames


def recorded_pass(session: Session, name: str | None) -> RecordedPass | None:
    return session.state(Recording).outline.passes.get(name or "")


def attempt_on_show(session: Session) -> Attempt | None:
    """The open attempt, while the history stands where it was made."""
    attempt = session.state(Recording).attempt
    if attempt is None or session.view.pass_tab not in (PassTab.MISSES, PassTab.WHY):
        return None
    is_there = (attempt.pass_name, attempt.position) == (
        session.pass_name,
        session.history.position,
    )
    return attempt if is_there else None

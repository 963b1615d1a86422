"""Why a recorded pass did not fire, from the failed attempts that the recording kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from passlens.core.debugger.history import Step
from passlens.core.debugger.provenance import Attempt, Place, Program
from passlens.core.graph import Node
from passlens.core.rewrite.explain import Explanation
from passlens.core.rewrite.outcome import Verdict


@dataclass(frozen=True, slots=True)
class AttemptGroup:
    """The attempts that gave up at one line or, where that is not known, for one reason."""

    attempts: tuple[Attempt, ...]

    @property
    def place(self) -> Place | None:
        return self.attempts[0].place

    @property
    def reason(self) -> str:
        return reason_of(self.attempts[0])

    def __str__(self) -> str:
        times = "once" if len(self.attempts) == 1 else f"{len(self.attempts):,} times"
        return f"{times}: {self.place or self.reason}"


def standing_attempts(program: Program, steps: Sequence[Step]) -> tuple[Attempt, ...]:
    """Those whose point is still in the history. An edit by hand drops the steps after it."""
    recorded = sum(1 for _ in takewhile(lambda step: step.source is not None, steps))
    return tuple(each for each in program.attempts if each.position <= recorded)


def grouped(attempts: Iterable[Attempt]) -> list[AttemptGroup]:
    """The group that got furthest comes first: that with the most nodes, then the latest line."""
    alike: defaultdict[object, list[Attempt]] = defaultdict(list)
    for each in attempts:
        # The top of a function says only which rule it was, and not where that gave up.
        is_exact = each.place and each.place.line > each.place.excerpt.first
        where = each.place and each.place.file_and_line
        alike[where if is_exact else (where, each.reason)].append(each)

    def progress(group: AttemptGroup) -> tuple[int, int, int]:
        nodes = max(len(each.nodes) for each in group.attempts)
        return nodes, group.place.line if group.place else 0, len(group.attempts)

    return sorted((AttemptGroup(tuple(own)) for own in alike.values()), key=progress, reverse=True)


def attempts_at(attempts: Iterable[Attempt], node: Node) -> list[Attempt]:
    """A name counts too, since a program may put a new node in the place of one that it changes."""
    return [each for each in attempts if node.id in each.nodes or node.label in each.names]


def reason_of(attempt: Attempt) -> str:
    return attempt.reason or "it gave up"


def explanation_of(attempt: Attempt) -> Explanation:
    when = f"after step {attempt.position}" if attempt.position else "before the first step"
    reason = f"{reason_of(attempt)} ({', '.join(map(str, filter(None, [attempt.place, when])))})"
    anchor = attempt.nodes[0] if attempt.nodes else None
    return Explanation(
        attempt.pass_name, Verdict.NO_MATCH, reason, attempt.nodes, attempt.names, anchor
    )


def why_recorded(
    pass_name: str, attempts: Sequence[Attempt], steps: Sequence[Step], node: Node
) -> Explanation:
    """`attempts` are those of the pass, and `steps` the whole history, undone steps included."""
    tried = attempts_at(attempts, node)
    for number in range(len(steps), 0, -1):
        step = steps[number - 1]
        if step.pass_name == pass_name and node.id in step.nodes:
            if tried := [each for each in tried if each.position >= number]:
                break
            where = f", at {step.source.stack[0]}" if step.source and step.source.stack else ""
            reason = f"it was applied in step {number}{where}"
            found = step.nodes, step.names, step.anchor
            return Explanation(pass_name, Verdict.MATCHES, reason, *found, step=number)
    if tried:
        return explanation_of(grouped(tried)[0].attempts[-1])
    if attempts:
        reason = f"none of its recorded attempts reached {node.label}"
    else:
        reason = "the recording holds only the steps of this pass, and no failed attempt"
    return Explanation(pass_name, Verdict.NO_MATCH, reason, names=(node.label,))

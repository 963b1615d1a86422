"""Says why a run came to its end, and shows the place."""

from __future__ import annotations

from dataclasses import replace

from passlens.core.debugger import Status
from passlens.core.debugger.scheduler import AT_A_FORK
from passlens.core.rewrite.outcome import Outcome
from passlens.core.verify.compare import Agreement
from passlens.core.wording import counted
from passlens.viewer.features.status.state import StatusLine
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.run import Run
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import PassTab, Preview


def is_at_difference(session: Session) -> bool:
    """Whether the last step is one that a run should stop at."""
    check = session.checks.verdicts.of(session.history.position)
    differs = check is not None and check.verdict is Agreement.DIFFERS
    return differs and session.checks.switches.stop_on_difference


def show_ending(session: Session, pass_name: str | None, run: Run) -> None:
    """`pass_name` is the one pass that was run, if it was not all of them."""
    debugger, last = session.debugger, run.last
    why, coming = debugger.stopped, session.scheduler.upcoming(pass_name)
    end = session.history.position
    session.warn_of(session.history.steps[end - run.taken : end])
    failed = last if last and last.status is Status.ERROR else None
    if last and not why and is_at_difference(session):
        session.took(last)
        detail = f"step {session.history.position:,}: {last.pass_name} changes the results"
        told = session.status or StatusLine("")
        session.status = replace(told, headline="Stopped at a difference", detail=detail)
        session.look(pass_tab=PassTab.CHECK)
    elif coming and why.startswith("a breakpoint"):
        _show_breakpoint(session, run, coming)
    elif why == AT_A_FORK:
        session.status = StatusLine(f"Stopped before step {end + 1:,}", why)
    elif failed and failed.reason.endswith(why):
        session.took(failed)
        session.status = StatusLine(
            "Stopped a run that would never end", why, failed.anchor, is_error=True
        )
        advice = "Mend the rule or switch it off. The timeline goes back to where this began."
        session.notice = Notice(f"The run was stopped, because {why}.", (advice,), is_error=True)
    elif failed and debugger.breakpoints.on_error:
        session.took(failed)
    elif status := session.status:
        counts = f"{run.nodes_before:,} → {counted(session.graph.op_count, 'node')}"
        session.status = replace(status, detail=f"{why} · {counts}")


def _show_breakpoint(session: Session, run: Run, coming: Outcome) -> None:
    scheduled = session.matches.find_upcoming()
    if session.view.chosen or not scheduled or scheduled.pass_name != coming.pass_name:
        session.go_to(coming)
    taken = f"after {counted(run.taken, 'step')}; the next" if run.taken else "the step"
    detail = f"{taken} is in preview; run again to go on"
    session.status = StatusLine(f"Stopped at {session.debugger.stopped}", detail, coming.anchor)
    session.look(overlay=Preview(), reveal=coming.anchor)
    if session.record.program and session.finders.is_recorded_next(coming):
        session.look(pass_tab=PassTab.SOURCE)

"""Puts into words what Step will take."""

from passlens.core.debugger import Status
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.session.action import has_work_ahead
from passlens.viewer.session.session import Session


def is_out_of_turn(session: Session) -> bool:
    """Whether Step will take a match that the user chose, where the schedule has another."""
    match, upcoming = session.coming, session.matches.upcoming
    if match is None or upcoming is None or session.rehearsal:
        return False
    return (match.pass_name, match.anchor) != (upcoming.pass_name, upcoming.anchor)


def next_in_words(session: Session, match: Outcome) -> tuple[str, str]:
    """A headline, and a line under it."""
    what = match.pass_name
    if match.verdict is Verdict.ERROR:
        what = f"an error in {what}"
    elif match.delta is None:
        what = f"a skip of {what}"
    where = f"at {match.names[0]}" if match.names else ""
    if session.status is not None and session.status.is_error:
        where = "Step or Run all goes on past the error"
    return f"Next: {what}", "; ".join(filter(None, [_remark(session, match), where]))


def _remark(session: Session, match: Outcome) -> str:
    """Why this match, where another might be expected."""
    chosen = session.view.chosen
    undone, place = session.history.next_undone, (match.pass_name, match.anchor)
    if session.rehearsal:
        return "replayed from the history"
    if match.pass_name == chosen:
        return "which you skipped" if session.history.is_settled(match) else ""
    is_agreed = session.previewed or session.finders.is_recorded_next(match)
    if undone and not is_agreed and has_work_ahead(session):
        if undone.status is Status.SKIPPED:
            return "Redo and Play keep your skip instead"
        if (undone.pass_name, undone.anchor) != place:
            return f"Redo and Play take {undone.pass_name} instead"
    if chosen:
        return f"{chosen} {'is off' if session.view.is_dismissed else 'has nothing to apply'}"
    return ""

"""Which passes the list shows, and what is special about some of them."""

from passlens.core.adapters.black_box import BlackBox
from passlens.core.diff.replay import Replay
from passlens.core.passes import built_in_passes
from passlens.core.passes.infer import infer
from passlens.core.rewrite.passes import Pass
from passlens.core.trace.passes import is_by_hand
from passlens.viewer.features.recording.state import Recording
from passlens.viewer.session.session import Session

_SHORT_LIST = 20
"""Up to this many passes, none is folded away."""


def fruitless_pass(session: Session) -> str | None:
    """The first of the user's own passes that is on and has never matched."""
    own, on = session.finders.extensions.passes, session.debugger.pipeline.on
    return next(
        (p.name for p in own if p.name in on and p.name not in session.matches.lively), None
    )


def idle_passes(session: Session) -> set[str]:
    """The built-in passes that a long list can do without."""
    passes, stops = session.matches.passes, session.debugger.breakpoints.passes
    if session.record.program:
        used = {*session.debugger.pipeline.on, *+session.matches.applied, *stops, session.pass_name}
        return {each.name for each in set(passes).intersection(built_in_passes())} - used
    if len(passes) <= _SHORT_LIST:
        return set()
    wanted = {*session.matches.lively, infer.name, *stops, session.pass_name}
    return {each.name for each in set(passes).intersection(built_in_passes())} - wanted


def choosable_passes(session: Session) -> list[Pass]:
    return [each for each in session.matches.passes if not is_by_hand(each)]


def listed_passes(session: Session) -> list[Pass]:
    folded = set() if session.view.lists_idle_passes else idle_passes(session)
    listed = [each for each in choosable_passes(session) if each.name not in folded]
    recorded = {name: at for at, name in enumerate(session.state(Recording).outline.passes)}
    return sorted(listed, key=lambda each: recorded.get(each.name, len(recorded)))


def is_waiting(session: Session, name: str) -> bool:
    """Whether a pass is a snapshot or a tool, whose changes are not known before its turn."""
    pipeline, upcoming = session.debugger.pipeline, session.matches.upcoming
    if upcoming is None or not isinstance(pipeline[name], Replay | BlackBox):
        return False
    return name in pipeline.on and pipeline.position(name) > pipeline.position(upcoming.pass_name)

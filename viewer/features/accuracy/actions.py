"""Looking through a measurement, and keeping nodes in float."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.outputs import Role
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.errors import UsageError, unknown_name
from passlens.core.wording import counted
from passlens.viewer.features.accuracy.measurement import Column, Measurement, Order
from passlens.viewer.features.accuracy.state import AccuracyState, Progress, diff_target
from passlens.viewer.features.checks.state import problem_of
from passlens.viewer.features.files.actions import has_unsaved_choices
from passlens.viewer.features.status.state import StatusLine
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.jobs import Job
from passlens.viewer.session.messages import Notice, Question
from passlens.viewer.session.session import Session

if TYPE_CHECKING:
    from passlens.core.accuracy.cure import Cure

ROWS = 50
TABLE = "noise"


def enter(session: Session, _: str) -> None:
    """Go from a diff to the accuracy of its second model."""
    from passlens.core.accuracy.batches import Batches
    from passlens.core.accuracy.pairing import paired_inputs

    if (target := diff_target(session)) is None:
        raise UsageError("accuracy needs two models; restart passlens with --against")
    diff, settings = session.debugger, session.verification.settings
    before = session.graph.fork()
    before.apply(diff.changes_between(session.history.position, 0))
    paired_inputs(before, target.target)
    files, extensions = internals(diff).files_read, session.finders.extensions
    path = next((each.path for each in files if each.role is Role.OTHER_MODEL), None)
    debugger = Debugger(target.target.fork(), Pipeline.build(only=()), path, extensions)
    parts = internals(debugger)
    parts.files_read += files
    parts.verification.settings = settings
    feeds, dims = (settings.feeds, settings.dims) if settings else (None, {})
    parts.original = before, Batches(before, feeds, dims)
    session.open(debugger)
    _state(session).diff = diff


def leave(session: Session, _: str) -> None:
    if (diff := _state(session).diff) is None:
        return
    if has_unsaved_choices(session):
        text = "Going back drops the changes that you made by hand and have not saved."
        session.dialog = Question(text, "Go back anyway", partial(session.open, diff))
    else:
        session.open(diff)


def measure(session: Session, _: str) -> None:
    _state(session).measure()


def stop(session: Session, _: str) -> None:
    _state(session).stop()


def sort(session: Session, name: str) -> None:
    if name not in tuple(Column):
        raise unknown_name("column", name, Column)
    order = _state(session).order
    _arrange(session, Order(Column(name), order.column == name and not order.reverse))


def switch_table(session: Session, name: str) -> None:
    _arrange(session, Order(Column.STORED if name == "Weights" else Column.LOCAL))


def show(session: Session, text: str) -> None:
    """Select a node of the original, and turn the table to it."""
    state = _state(session)
    if state.shown is None or (node := state.shown.nodes.get(int(text))) is None:
        return
    state.select(node)
    rows = state.shown.rows(state.order)
    found = [at - at % ROWS for at, row in enumerate(rows) if row.node is node]
    if found and session.view.pages.get(TABLE, 0) not in found:
        session.look(pages={**session.view.pages, TABLE: found[0]})


def keep(session: Session, _: str, *, with_readers: bool = False) -> None:
    state, shown = _ready(session)
    accuracy, scope, subject = state.accuracy, state.scope, state.subject
    accuracy.check_curable()
    if scope is None and subject is None:
        raise UsageError("select a node or a folded box first")
    drawn = [node for nest in scope.inwards() for node in nest.nodes] if scope else []
    name, paired = scope.name if scope else "", state.pairer()

    def work(_: Callable[[Progress], None]) -> Cure:
        pairing = paired()
        if subject:
            nodes = [subject.id]
        else:
            leads = (node.id for node in shown.headed_by(drawn))
            nodes = [node for node in leads if accuracy.can_keep(node, pairing)]
        if not nodes:
            raise UsageError(f"{name} is in float already")
        return accuracy.try_keeping(nodes, with_readers=with_readers, pairing=pairing)

    state.curing = state.start("Keeping it in float", work, partial(_take, session, state))


def search(session: Session, text: str) -> None:
    state, _ = _ready(session)
    try:
        target = float(text)
    except ValueError:
        raise UsageError(f'the target is a number of decibels, such as 30, not "{text}"') from None
    title, paired = f"Searching for {target:g} dB", state.pairer()

    def work(tell: Callable[[Progress], None]) -> Cure:
        def progress(done: int, total: int) -> None:
            tell(Progress(f"{title}: trial {done + 1:,} of at most {total:,}", done / total))

        return state.accuracy.search(target, progress=progress, pairing=paired())

    state.curing = state.start(title, work, partial(_take, session, state))


def _take(session: Session, state: AccuracyState, job: Job[Cure]) -> None:
    """Take the step that a trial or a search has come to."""
    state.curing = None
    if job.cancelled:
        state.outcome = "Stopped. Nothing was changed."
    elif (cure := job.result) is None:
        session.notice = Notice(problem_of(job), is_error=True)
    else:
        if step := state.accuracy.apply(cure):
            state.outputs.put(step, cure.outputs)
            session.tell(StatusLine(str(cure)))
            session.autosave.follow()
        state.follow()
        state.outcome = _account(cure)
        state.target = "" if cure.target_db is None else f"{cure.target_db:g}"


def _account(cure: Cure) -> str:
    parts = [str(cure), cure.shortfall]
    if cure.rounded_for and cure.target_db is None:
        readers = counted(len(cure.rounded_for), "quantised reader")
        parts.append(f"results are still rounded for {readers}; With readers keeps those too")
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in parts if text)


def _arrange(session: Session, order: Order) -> None:
    _state(session).order = order
    session.look(pages={**session.view.pages, TABLE: 0})


def _state(session: Session) -> AccuracyState:
    if session.accuracy is None:
        raise UsageError("this model is not being compared with an original")
    return session.accuracy


def _ready(session: Session) -> tuple[AccuracyState, Measurement]:
    state = _state(session)
    if job := state.at_work:
        raise UsageError(f"{job.title} is under way; wait for it, or press Stop")
    if state.shown is None or state.measuring:
        raise UsageError("the model as it stands is not measured; press Measure")
    return state, state.shown


def _offers_cure(session: Session) -> bool:
    state = session.accuracy
    return bool(state and state.shown and not state.accuracy.is_across_formats)


ACTIONS = (
    Action(
        "accuracy",
        enter,
        "Measure accuracy",
        about="Find the nodes at which the second model loses accuracy",
        waits=True,
        menu=Menu.NUMBERS,
        enabled=lambda session: not session.accuracy and diff_target(session) is not None,
    ),
    Action("leave-accuracy", leave, waits=True),
    Action("measure", measure, "Measure"),
    Action("stop-accuracy", stop, "Stop"),
    Action("sort-noise", sort),
    Action("noise-tab", switch_table),
    Action("show-noise", show),
    Action(
        "keep-in-float",
        keep,
        "Keep in float",
        about="Put it back as the original has it, as a step",
        waits=True,
        edits=True,
        enabled=lambda session: session.accuracy is not None,
    ),
    Action(
        "keep-with-readers",
        partial(keep, with_readers=True),
        "Keep in float with readers",
        about="Also keep the quantised nodes for which its result is rounded",
        waits=True,
        edits=True,
        enabled=lambda session: session.accuracy is not None,
    ),
    Action(
        "search-cure",
        search,
        "Search for a cure",
        about="Find a few nodes to keep in float, so that the outputs reach this ratio",
        waits=True,
        edits=True,
        enabled=_offers_cure,
    ),
)

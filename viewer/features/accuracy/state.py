"""The measurement that is on show, and the jobs that keep it up to date."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.debugger.record import ByStep
from passlens.core.diff.replay import Replay
from passlens.core.errors import UsageError
from passlens.viewer.examples import lesson_at
from passlens.viewer.features.accuracy.measurement import Measurement, Order
from passlens.viewer.features.checks.state import Priority
from passlens.viewer.session.jobs import Job, Lane

if TYPE_CHECKING:
    from passlens.core.accuracy.accuracy import Accuracy
    from passlens.core.accuracy.cure import Cure
    from passlens.core.accuracy.pairing import Pairing
    from passlens.core.accuracy.report import Histograms, NodeAccuracy, OutputAccuracy
    from passlens.viewer.scene.nesting import Nest
    from passlens.viewer.session.session import Session

T = TypeVar("T")
_MEASUREMENTS_KEPT = 6


@dataclass(frozen=True, slots=True)
class Progress:
    caption: str
    share: float = 0


class AccuracyState:
    """Hold the session's lock to use it. After a step, `shown` stays until there is a newer one."""

    def __init__(self, session: Session, accuracy: Accuracy) -> None:
        self._session, self.accuracy = session, accuracy
        self.shown: Measurement | None = None
        self.order = Order()
        self.outputs: ByStep[tuple[OutputAccuracy, ...]] = ByStep()
        self.progress = Progress("")
        self.measuring: Job[Measurement] | None = None
        """Until `shown` is of the graph as it stands. One that has ended failed or was stopped."""
        self.curing: Job[Cure] | None = None
        self.outcome = ""
        self.target = ""
        """In decibels, that of the search whose outcome is on show."""
        """What came of the last cure or search."""
        self.histograms: Job[Histograms] | None = None
        self.diff: Debugger | None = None
        """The diff that the user came from."""
        self._earlier: list[tuple[Step | None, Measurement]] = []
        self._revision: int | None = None
        self._settings = session.verification.settings

    @property
    def at_work(self) -> Job[Any] | None:
        return next((job for job in (self.curing, self.measuring) if job and job.active), None)

    @property
    def is_due(self) -> bool:
        """Whether a measurement of the graph as it stands has yet to start."""
        return self._session.graph.revision != self._revision

    @property
    def scope(self) -> Nest | None:
        """The folded box that is selected."""
        session = self._session
        return session.scene.folds.nest(session.view.picked_box)

    @property
    def subject(self) -> NodeAccuracy | None:
        """The node of the original that the selection stands for."""
        inspected = self._session.view.inspected
        return None if self.shown is None or inspected is None else self.shown.lead(inspected)

    def noisy_in(self, scope: Nest) -> list[NodeAccuracy]:
        drawn = (node for nest in scope.inwards() for node in nest.nodes)
        return self.shown.noisy_among(drawn) if self.shown else []

    def select(self, node: NodeAccuracy, *, unfold: bool = True) -> None:
        session = self._session
        if self.shown and (head := self.shown.head(node)) in session.graph:
            session.select(head)
            reveal = head if unfold else session.scene.folds.home(head)
            session.look(reveal=reveal, seeks_match=False)

    def follow(self) -> None:
        """Measure the graph if it or the feeds have changed, and count the selected tensor."""
        session = self._session
        if session.verification.settings is not self._settings:
            self._take_feeds()
        if self.is_due and not session.running:
            self.measure()
        self._follow_tensor(None if self.measuring else self.subject)

    def measure(self) -> None:
        session, accuracy = self._session, self.accuracy
        self.stop()
        self.outcome = self.target = ""
        self._revision, step = session.graph.revision, session.history.last
        if known := next((each for at, each in self._earlier if at is step), None):
            self._show(known)
            return
        graph = session.graph.fork()

        def work(tell: Callable[[Progress], None]) -> Measurement:
            pairing = accuracy.pair(graph, lambda share: tell(Progress("Pairing tensors", share)))
            report = accuracy.measure(
                lambda done, total: tell(Progress("Measuring each node", done / total)), pairing
            )
            return Measurement(pairing, report, accuracy.kept_nodes(pairing))

        def then(job: Job[Measurement]) -> None:
            if job is self.measuring and job.result and not job.cancelled:
                self.outputs.put(step, job.result.report.outputs)
                self._earlier = [(step, job.result), *self._earlier][:_MEASUREMENTS_KEPT]
                self._show(job.result)

        self.measuring = self.start("Measuring", work, then)

    def pairer(self) -> Callable[[], Pairing]:
        """Gives the pairing of the graph as it stands now, and may be called without the lock."""
        graph, shown = self._session.graph, self.shown
        if shown and shown.pairing.after.revision == graph.revision:
            return lambda: shown.pairing
        return partial(self.accuracy.pair, graph.fork())

    def start(
        self,
        title: str,
        work: Callable[[Callable[[Progress], None]], T],
        then: Callable[[Job[T]], None],
    ) -> Job[T]:
        """`work` runs without the lock. It tells of its progress, which is where it is stopped."""

        def tell(progress: Progress) -> None:
            with self._session.lock:
                if job.cancelled:
                    raise UsageError("it was stopped")
                self.progress = progress
                self._session.version += 1

        def running() -> Iterator[T]:
            tell(Progress(title))
            yield work(tell)

        if self.at_work is None:
            self.progress = Progress(title)
        job = Job(title, running(), Lane.VERIFIER, priority=Priority.WHOLE_MODEL, then=then)
        return self._session.jobs.add(job)

    def stop(self) -> None:
        for job in (self.measuring, self.curing):
            if job:
                job.cancel()

    def close(self) -> None:
        self.accuracy.close()

    def _show(self, measurement: Measurement) -> None:
        session, is_first, was = self._session, self.shown is None, self.subject
        self.shown, self.measuring = measurement, None
        inspected = session.view.inspected
        if is_first and inspected is None and self.scope is None and measurement.report.worst:
            self.select(measurement.report.worst, unfold=False)
        elif was and session.selected is None and was.id in measurement.nodes:
            session.select(measurement.head(was))  # a step has replaced its counterpart
        self._follow_tensor(self.subject)

    def _follow_tensor(self, node: NodeAccuracy | None) -> None:
        shown = self.shown
        about = (shown, node.id) if node else None
        if self.histograms and (self.histograms.about != about or self.histograms.cancelled):
            self.histograms.cancel()
            self.histograms = None
        if shown and node and self.histograms is None:

            def counting() -> Iterator[Histograms]:
                yield self.accuracy.histograms(node.id, pairing=shown.pairing)

            job = Job(
                "Histograms", counting(), Lane.VERIFIER, priority=Priority.TENSOR, about=about
            )
            self.histograms = self._session.jobs.add(job)

    def _take_feeds(self) -> None:
        from passlens.core.accuracy.batches import Batches

        tolerance = self._settings and self._settings.tolerance
        self._settings = settings = self._session.verification.settings
        if settings is not None and settings.tolerance == tolerance:  # or else only that changed
            self.accuracy.batches = Batches(self.accuracy.before, settings.feeds, settings.dims)
            self._earlier, self._revision, self.outputs = [], None, ByStep()


def accuracy_state(session: Session) -> AccuracyState | None:
    """None unless the model on show is compared with an original."""
    original, lesson = internals(session.debugger).original, lesson_at(session.path)
    if original is None and not (lesson and lesson.is_quantised):
        return None
    from passlens.core.accuracy.accuracy import Accuracy
    from passlens.core.accuracy.batches import Batches
    from passlens.core.formats import read_model

    if original is None:
        assert lesson is not None
        before = read_model(lesson.original)
        original = before, Batches(before, lesson.feeds, {})
    return AccuracyState(session, Accuracy(original[0], session.debugger, original[1]))


def diff_target(session: Session) -> Replay | None:
    """The pass that leads to the other model, on a page that was opened with `--against`."""
    passes = session.debugger.pipeline.passes
    return passes[0] if len(passes) == 1 and isinstance(passes[0], Replay) else None

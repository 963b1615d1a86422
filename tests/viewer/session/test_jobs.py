import itertools
import threading

import pytest

from passlens.core.debugger import load
from passlens.viewer.session.jobs import Job, JobQueue, Lane
from passlens.viewer.session.run import Run
from passlens.viewer.session.session import Session
from passlens.viewer.session.workers import Workers
from tests.viewer.driving import act, finish, identities, session_on


def test_a_job_goes_in_slices_and_its_end_is_told_once():
    jobs, ended = JobQueue(), []
    job = jobs.add(Job("count", iter([1, None, 2]), then=ended.append))
    assert job.started is None
    jobs.advance(Lane.FOREGROUND, 0)
    started = job.started
    assert (job.result, ended) == (1, [])
    for _ in range(5):
        jobs.advance(Lane.FOREGROUND, 0)
    assert (job.result, job.finished, job.started, ended) == (2, True, started, [job])
    assert list(jobs) == []


def test_a_job_that_fails_leaves_the_queue():
    jobs, ended = JobQueue(), []
    job = jobs.add(Job("divide", (1 / n for n in [0]), then=ended.append))
    with pytest.raises(ZeroDivisionError):
        jobs.advance(Lane.FOREGROUND, 1)
    assert (ended, list(jobs), job.finished) == ([job], [], False)


def test_the_most_urgent_job_of_a_lane_is_first():
    jobs = JobQueue()
    for title, lane, priority in [("a", Lane.VERIFIER, 2), ("b", Lane.VERIFIER, 1)]:
        jobs.add(Job(title, iter(()), lane, priority=priority))
    assert (jobs.first(Lane.VERIFIER).title, jobs.first(Lane.FOREGROUND)) == ("b", None)


def test_a_blocked_run_is_cancelled_without_the_lock():
    session, blocked, freed = session_on(), threading.Event(), threading.Event()

    def steps():
        yield session.debugger.step()
        blocked.set()
        freed.wait(30)
        raise BrokenPipeError

    workers = Workers(session)
    with session.lock:
        session.start(Run("slow", steps(), lambda _: 0)).on_cancel(freed.set)
        workers.wake()
    try:
        assert blocked.wait(30)
        session.running.cancel()
        assert freed.is_set()
        with session.lock:
            assert (session.status.headline, session.notice) == ("Stopped after 1 step", None)
    finally:
        workers.close()


def test_cancelled_matching_waits_to_be_asked_for(tmp_path):
    session = Session(load(identities(tmp_path / "m.onnxtxt", 150)))
    session.work()
    session.work(seconds=0)
    session.jobs.first(Lane.BACKGROUND).cancel()
    session.jobs.settle()
    finish(session)
    assert session.matches.counts == {}
    act(session, "count-all")
    assert session.matches.counts["remove-identity"].matches == 150


def test_opening_another_model_calls_off_every_job():
    session = session_on()
    session.start(Run("endless", itertools.repeat(None), lambda _: 0))
    jobs = list(session.jobs)
    assert {job.lane for job in jobs} == {Lane.FOREGROUND, Lane.VERIFIER}
    session.open(load(session.path))
    assert all(job.cancelled for job in jobs)
    assert list(session.jobs) == []

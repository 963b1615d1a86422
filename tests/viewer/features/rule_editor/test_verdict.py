import time

from passlens.viewer.features.checks.state import check_of
from passlens.viewer.session.workers import Workers
from tests.viewer.driving import act, session_on
from tests.viewer.features.rule_editor.typing_rules import NORMS


def test_an_edited_rule_that_keeps_its_name_is_checked_again():
    session = session_on(NORMS)
    workers = Workers(session)

    def verdict_of(text):
        with session.lock:
            act(session, "write-rule")
            act(session, "type-rule", text)
            session.checks.follow()
            job = session.checks.match
            workers.wake()
        while job.active:
            time.sleep(0.01)
        return check_of(job).verdict

    try:
        verdicts = [verdict_of(f"Relu(x) => Max(x, {floor})") for floor in (0, 1, 0)]
    finally:
        workers.close()
    assert verdicts == ["exact", "differs", "exact"]

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.timeline.track import Mark, Marking, Tone, Track


def test_only_what_changed_is_sent():
    debugger, track, markings = load(TOUR), Track(), []
    start = debugger.graph.op_count
    debugger.step()
    assert len(track.update(debugger, markings)["added"]) == 1
    assert track.update(debugger, markings) is None
    debugger.step()
    news = track.update(debugger, markings)
    assert (news["keep"], len(news["added"]), news["start"]) == (1, 1, start)
    debugger.undo()
    news = track.update(debugger, markings)
    assert (news["keep"], news["added"], news["position"]) == (2, [], 1)
    debugger.set_layout("NHWC")
    news = track.update(debugger, markings)
    assert (news["keep"], [row[0] for row in news["added"]]) == (1, ["set-layout"])


def test_a_mark_travels_alone_and_not_at_all_for_a_dropped_step():
    debugger, track, markings = load(TOUR), Track(), []
    first, second = debugger.step(), debugger.step()
    debugger.undo()
    debugger.set_layout("NHWC")
    track.update(debugger, markings)
    mark = Mark(Tone.GOOD, "exact")
    markings += [Marking(1, first, "check", mark), Marking(2, second, "check", mark)]
    news = track.update(debugger, markings)
    assert (news["added"], news["marks"]) == ([], [[1, "check", {"tone": "good", "text": "exact"}]])
    assert Track().update(debugger, markings)["marks"] == news["marks"]

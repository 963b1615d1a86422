import json

from passlens.core.debugger import load
from passlens.core.rewrite.outcome import Verdict


def test_a_run_stops_before_each_step_of_a_line(recorded):
    recorded.reset()
    recorded.breakpoints.lines |= {("opt.py", 92), ("elsewhere/opt.py", 91)}
    assert len(recorded.run()) == 2
    assert recorded.stopped == "a breakpoint on opt.py:92"
    recorded.reset()
    recorded.breakpoints.lines = {("nowhere/main.py", 2)}
    assert len(recorded.run("forget_second_inputs")) == 1


def test_an_attempt_answers_from_any_of_its_nodes_even_a_removed_one(recorded):
    why = recorded.explain("fuse", "copy1")
    assert (why.verdict, why.reason) == (Verdict.NO_MATCH, "no mask (fuse.py:7, after step 1)")
    assert recorded.explain("fuse", "x").reason == "none of its recorded attempts reached x"
    applied = recorded.explain("forget_second_inputs", "copy1")
    assert (applied.verdict, applied.step) == (Verdict.MATCHES, 2)


def test_the_attempts_that_got_furthest_come_first(recorded):
    assert [miss.names[0] for miss in recorded.near_misses("fuse")] == ["add", "tanh", "sin"]


def test_an_edit_by_hand_drops_the_attempts_after_it(recorded, tmp_path):
    recorded.reset()
    recorded.edit.bypass("tanh")
    recorded.save_trace(tmp_path / "edited.passlens")
    again = load(tmp_path / "edited.passlens")
    assert [miss.names for miss in again.near_misses("fuse")] == [("sin",)]


def test_the_command_groups_attempts(trace, command):
    words = "why", trace, "--pass", "fuse"
    assert "2 times: fuse.py:7" in command(*words).out
    assert "no mask (fuse.py:7" in command(*words, "--node", "copy1").out
    listed = json.loads(command(*words, "--json").out)
    assert [each["source"]["line"] for each in listed] == [7, 7, 6]

"""A pass's outcome across blocks, and what is said about the odd one."""

import random

import pytest

import passlens
from passlens import graph_pass, op, refuse, rule
from passlens.core.blocks.tally import Tally, original_blocks
from passlens.core.debugger import internals
from tests.layered import RULE, layered_model, write_case

exec(RULE, written := {"__name__": "rules"})
NORM = written["norm"]


def opened(model, *own):
    own = own or [NORM]
    return passlens.load(model, rules=list(own), passes=[each.name for each in own])


def states(debugger, name="norm"):
    (strip,) = debugger.across_blocks(name).strips
    return [cell.state for cell in strip.cells], dict(strip.counts)


def test_one_of_two_places_is_missed_before_during_and_after_a_run():
    debugger = opened(layered_model(odd={(2, 1): "constant"}))
    will = "will-fire"
    assert states(debugger) == ([will, will, "missed", will], {will: 7, "missed": 1})
    for _ in range(3):
        debugger.step()
    assert states(debugger) == (["fired", will, "missed", will], {"fired": 3, will: 4, "missed": 1})
    debugger.run()
    assert states(debugger) == (["fired", "fired", "missed", "fired"], {"fired": 7, "missed": 1})
    (odd,) = debugger.across_blocks("norm").contrasts
    assert (odd.site.where, odd.peer.where) == ("layers.2.norm1", "layers.1.norm1")
    assert odd.reason == "port 1 of layers.2/norm1/total1 is 1e-05, not 1e-06"
    assert [odd.graph[node].op for node in odd.peer_nodes] == ["Div", "Elu", "Add", "Abs"]
    assert len(debugger.steps) == 7
    assert "Softsign" in debugger.graph.op_counts()


@pytest.mark.parametrize("norms", [("norm1/", "norm2/"), ("", "")], ids=["scoped", "flat"])
@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize(
    ("how", "aspect", "node", "words"),
    [
        ("constant", "constant", "total", "is 1e-05, not 1e-06"),
        ("attribute", "attribute", "scale", "is 3, not 2"),
        ("op", "op", "size", "is Neg, not Abs"),
        ("end", "op", "end", "is Mul, not Div"),
        ("between", "op", "extra", "an extra Relu"),
        ("order", "wiring", "total", "in the other order"),
        ("wiring", "wiring", "end", 'is "x", not'),
        ("reader", "reader", "spy", "is also read by"),
    ],
)
def test_the_one_difference_is_found(how, aspect, node, words, number, norms):
    debugger = opened(layered_model(odd={(2, number): how}, norms=norms))
    for _ in ("before", "after"):
        (odd,) = debugger.across_blocks("norm").contrasts
        assert odd.site.state == ("refused" if how == "reader" else "missed")
        assert odd.node.name.endswith(f"end{number}")
        assert odd.peer.node.name.endswith(f"end{number}")
        (difference,) = odd.differences
        assert difference.aspect == aspect
        if how != "wiring":  # either reader of the two tensors may be blamed
            assert node in odd.graph[difference.node].name
            assert words in difference.text
        debugger.run()


def test_a_pass_that_fires_in_one_layer_misses_the_others():
    odd = {(layer, 1): "constant" for layer in (0, 1, 2)}
    assert states(opened(layered_model(odd=odd)))[0] == ["missed"] * 3 + ["will-fire"]


def test_what_only_one_layer_has_is_missed_nowhere():
    @rule(op("Exp"))
    def spy(m, edit):
        edit.replace(m.root, "Sin", m.root.input(0))

    debugger = opened(layered_model(odd={(0, 1): "reader"}), spy)
    assert states(debugger, "spy")[0] == ["will-fire", None, None, None]


def test_an_extra_node_of_one_layer_is_not_mistaken_for_its_neighbour():
    @rule(op("Abs", op("Add")))
    def spy(m, edit):
        edit.replace(m.root, "Sin", m.root.input(0))

    model = layered_model(odd={(0, 1): "reader"})
    next(node for node in model.graph.node if node.op_type == "Exp").op_type = "Abs"
    assert states(opened(model, spy), "spy")[0] == ["will-fire", None, None, None]


def test_a_refusal_in_every_layer_is_not_odd():
    debugger = opened(layered_model(odd={(layer, 2): "reader" for layer in range(4)}))
    assert states(debugger) == (["will-fire"] * 4, {"will-fire": 4, "refused": 4})
    assert debugger.across_blocks("norm").contrasts == ()


def test_a_skip_and_an_error_are_told_from_a_miss():
    @rule(op("Tanh"))
    def mix(m, edit):
        assert m.root.name != "layers.3/mix1", "a slip"
        edit.replace(m.root, "Sin", m.root.input(0))

    debugger = opened(layered_model(), mix)
    debugger.skip(debugger.matches("mix")[0])
    debugger.run(keep_going=True)
    assert states(debugger, "mix")[0] == ["skipped", "fired", "fired", "failed"]
    skipped, failed = debugger.across_blocks("mix").contrasts
    assert "skipped by hand in step 1" in skipped.reason
    assert "a slip" in failed.reason


def test_the_reason_outlasts_the_odd_nodes():
    @rule(op("Div", None, op("Elu")), after="norm")
    def sweep(m, edit):
        edit.replace(m.root, "Sin", m.root.input(0))

    debugger = opened(layered_model(odd={(2, 1): "constant"}), NORM, sweep)
    debugger.run()
    assert "Add" not in debugger.graph.op_counts()
    assert "is 1e-05, not 1e-06" in debugger.across_blocks("norm").contrasts[0].reason
    assert "Add" not in debugger.graph.op_counts()


def test_a_rewrite_that_waits_for_another_is_not_yet_missed():
    @rule(op(["Abs", "Sin"]))
    def twice(m, edit):
        edit.replace(m.root, {"Abs": "Sin", "Sin": "Cos"}[m.root.op], m.root.input(0))

    debugger = opened(layered_model(norms=["norm/"]), twice)
    while debugger.step():
        assert "missed" not in states(debugger, "twice")[1]
    assert states(debugger, "twice")[1] == {"fired": 8}


def test_a_pass_with_no_pattern_is_explained_by_the_difference():
    @graph_pass()
    def walk(graph):
        for node in graph.walk("Elu"):
            if node.attr("alpha") == 2:
                with graph.edit(node) as edit:
                    if node.name == "layers.0/norm2/scale2":
                        refuse("not this one")
                    edit.set_attrs(node, alpha=1.0)

    debugger = opened(layered_model(odd={(2, 1): "attribute"}), walk)
    reasons = [each.reason for each in debugger.across_blocks("walk").contrasts]
    assert reasons == ["not this one", "alpha of layers.2/norm1/scale1 is 3, not 2"]


def test_a_trace_answers_without_its_rules(tmp_path):
    model, rules = write_case(tmp_path, layered_model(odd={(2, 1): "constant"}))
    debugger = passlens.load(model, rules=rules, passes=["norm"])
    debugger.run()
    debugger.save_trace(tmp_path / "run.passlens")
    trace = passlens.load(tmp_path / "run.passlens")
    trace.jump(2)
    assert states(trace)[1] == {"fired": 2, "will-fire": 5, "missed": 1}
    assert "is 1e-05, not 1e-06" in trace.across_blocks("norm").contrasts[0].reason


def test_a_recorded_loop_is_compared_though_it_kept_no_attempt():
    model = layered_model(odd={(2, 1): "attribute"})
    with passlens.record() as recording:
        for node in model.graph.node:
            if node.op_type == "Elu" and node.attribute[0].f == 2:
                node.op_type = "Celu"
    debugger = recording.debugger
    name = debugger.steps[0].pass_name
    assert states(debugger, name)[1] == {"fired": 7, "missed": 1}
    debugger.jump(3)
    assert states(debugger, name)[1] == {"fired": 3, "will-fire": 4, "missed": 1}
    (odd,) = debugger.across_blocks(name).contrasts
    assert odd.reason == "alpha of layers.2/norm1/scale1 is 3, not 2"


def test_a_model_with_no_repeated_blocks_has_no_strip():
    assert opened(layered_model(1, norms=["", ""])).across_blocks("norm").strips == ()


def test_a_tally_that_follows_the_history_agrees_with_a_new_one():
    debugger = opened(layered_model(6, {(2, 1): "constant", (4, 2): "reader"}))
    parts, rng = internals(debugger), random.Random(0)
    tally = Tally(parts, original_blocks(parts), "norm")
    for _ in range(80):
        matches = [each for each in debugger.matches("norm") if not parts.history.is_settled(each)]
        if matches and rng.random() < 0.7:
            rng.choice([debugger.apply, debugger.skip])(rng.choice(matches))
        else:
            debugger.jump(rng.randint(0, len(parts.history.steps)))
        tally.look()
        ((kept,), (new,)) = tally.strips(), debugger.across_blocks("norm", 0).strips
        assert [cell.counts for cell in kept.cells] == [cell.counts for cell in new.cells]

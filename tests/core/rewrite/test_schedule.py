import pytest

from passlens.core.debugger import internals
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.errors import UsageError
from passlens.core.rewrite import op, require, rule
from passlens.core.rewrite.schedule import order_passes
from tests.onnx_models import debugger_from_text


def make(name, **options):
    return rule(op("Relu"), name=name, **options)(
        lambda m, edit: edit.replace(m.root, "Abs", m.root.input())
    )


def names(*passes):
    return [each.name for each in order_passes(passes)]


def test_phases_come_first_and_ties_keep_their_order():
    passes = make("d", phase="back"), make("b"), make("c"), make("a", phase="front")
    assert names(*passes) == ["a", "b", "c", "d"]


def test_before_and_after_name_passes_or_markers():
    late = make("late", after=["middle-finish"])
    assert names(late, make("b", after="c"), make("c"), make("a", before=["c"])) == [
        "a",
        "c",
        "b",
        "late",
    ]


def test_a_cycle_or_an_unknown_name_is_an_error_that_names_the_passes():
    with pytest.raises(UsageError, match=r"cycle: (a before b before a|b before a before b)"):
        names(make("a", after="b"), make("b", after="a"))
    with pytest.raises(UsageError, match=r'a: no pass or marker named "middle-end"'):
        names(make("a", after="middle-end"))


def test_a_condition_skips_a_pass_and_says_why():
    only_nhwc = make("a", condition=lambda graph: require(graph.layout == "NHWC", "needs NHWC"))
    debugger = debugger_from_text("g (float[2] x) => (float[2] y) { y = Relu(x) }", own=[only_nhwc])
    assert (debugger.run(), internals(debugger).finders.obstacle("a")) == ([], "needs NHWC")
    debugger.set_layout("nhwc")
    assert [step.pass_name for step in debugger.run()] == ["a"]


def test_a_pass_can_ask_for_a_clean_up_before_the_next():
    text = "g (float[2] x) => (float[2] y) { dead = Exp(x)  y = Relu(x) }"
    later = rule(op("Exp"), name="b")(lambda m, edit: edit.set_attrs(m.root, seen=1))
    debugger = debugger_from_text(text, own=[make("a", clean_up=True), later])
    assert [step.pass_name for step in debugger.run()] == ["a", "clean-up"]


def test_choosing_passes():
    assert Pipeline.build(only=["flatten"]).on == {"flatten", "infer", "clean-up"}
    assert Pipeline.build([make("own")]).on == {"own", "infer", "clean-up"}
    assert {"own", "flatten"} <= Pipeline.build([make("own")], ["default", "own"]).on
    assert "flatten" not in Pipeline.build(skip=["flatten"]).on
    with pytest.raises(UsageError, match='no pass named "flaten"; did you mean "flatten"'):
        Pipeline.build(only=["flaten"])

import numpy as np
import pytest

from passlens import PasslensError, load, op, rule


@rule(op(["Clip", "Mul"]))
def forgetful(m, edit):
    edit.replace(m.root, "Relu" if m.root.op == "Clip" else "Identity", m.root.input())


@rule(op("SequenceInsert"))
def only_new(m, edit):
    edit.replace(m.root, "SequenceConstruct", m.root.input(1))


def bisected(text, wrong):
    debugger = load(text, rules=[wrong])
    found = debugger.bisect()
    debugger.close()
    return found


@pytest.mark.parametrize(
    "text",
    [
        "g (float[8] x) => (float[8] y) <float a={0}, float b={6}> { y = Clip(x, a, b) }",
        """g (float[N,S] x, int64[N,S] attention_mask) => (float[N,S] y)
        { kept = Cast<to=1>(attention_mask) y = Mul(x, kept) }""",
        "g (float[1,3] x) => (float[1,3] y) <float[3] k={2,1,1}> { y = Mul(x, k) }",
    ],
    ids=["upper bound", "mask", "first element"],
)
def test_samples_show_what_a_rule_forgot(text):
    assert bisected(text, forgetful).number == 1


def test_bisect_does_not_vouch_for_steps_that_it_could_not_run():
    text = "g (seq(float[3]) s, float[3] x) => (seq(float[3]) y) { y = SequenceInsert(s, x) }"
    assert bisected(text, only_new).summary.startswith("no step that could be checked changes")


def test_labels_beside_the_inputs_are_ignored_but_a_mistyped_input_is_not():
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[2] a, float[2] b) => (float[2] y) { [sum] y = Add(a, b) }"""
    debugger = load(text, feeds={"a": np.ones(2), "b": np.ones(2), "labels": np.zeros(5)})
    assert debugger.tensor("sum").tolist() == [2, 2]
    debugger.close()
    with pytest.raises(PasslensError, match='no input named "bb"'):
        load(text, feeds={"a": np.ones(2), "bb": np.ones(2)})

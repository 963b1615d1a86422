import itertools

import numpy as np
import onnx
import pytest

from passlens import load
from passlens.core import limits
from passlens.core.rewrite.outcome import Verdict
from passlens.core.rule_text import RuleTextError, budget, clock
from tests.core.rule_text.models import ASSORTED
from tests.onnx_models import model_from_text

ROW = str([1] * 100).replace(" ", "")
COLUMN = str([[1]] * 100).replace(" ", "")
DEEP = f"{'[' * 20}0{']' * 20}"


def relus(count):
    lines = " ".join(f"t{at + 1} = Relu(t{at})" for at in range(count))
    return model_from_text(f"g (float[2] t0) => (float[2] t{count}) {{ {lines} }}")


def nested(start, times, end=")"):
    return f"{start * times}x{end * times}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"Sum({', '.join(['Abs(x)'] * 33)})", "at most 32 ops"),
        (f"Abs(x) => Sum({', '.join(f'Add(x, {n})' for n in range(33))})", "at most 32 ops"),
        (nested("Add(_, ", 9), "at most 8 ops"),
        ("Abs(x) => Add(x, 9 ** 9 ** 9 ** 9)", "does not fit in int64"),
        ("Abs(x) => Add(x, [3] ** 99)", "does not fit in int64"),
        ("Abs(x) => Add(x, 9.0 ** 999)", "cannot be computed"),
        ('Abs(x) if "a" * 99999999999 == "b"', "is not a number"),
        (f"Abs(x) => Add(x, {ROW} * {COLUMN})", "would have 10,000 elements"),
        ("Abs(x) => Split(x)[99999999]", "below 64"),
        (f"Sum({'x,' * 900})", "at most 256 inputs"),
        (f"Abs(x) if {'1<(' * 10}{ROW}{')<1' * 10}", "compared twice"),
        (f"Abs(x) => Add(x, {ROW.replace('1', '[]')} * {COLUMN.replace('1', '[]')})", "10,000"),
        (f"Abs(x) => Add(x, {DEEP}[{DEEP}] + 1)", "cannot be computed"),
    ],
    ids=range(13),
)
def test_too_much_is_a_mistake(text, said):
    with pytest.raises(RuleTextError, match=said):
        load(ASSORTED).find(text)


@pytest.mark.parametrize(
    ("replacement", "said"),
    [
        ("Add(x, c * [[1], [2]])", "would have 16,384 elements"),
        ("Add(x, [c, c])", "would have 16,384 elements"),
        (f"Add(x, {' + '.join('c' * 25)})", "at most 16 times"),
        ("Add(x, len(c) ** len(c))", "does not fit"),
        ("0", "may fill 4,096 elements"),
        ("ReduceSum(Expand(x, [99999, 8192]), [0], keepdims=0)", "too large"),
    ],
)
def test_too_much_at_one_match_is_refused(replacement, said):
    model = model_from_text("g (float[8192] x) => (float[8192] y) { y = Sub(x, c) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(8192, "f4"), "c"))
    debugger = load(model)
    assert debugger.find("Sub(x, c) => Add(x, -c * 1)")
    (found,) = debugger.find(f"Sub(x, c) => {replacement}", refused=True)
    assert said in found.reason


@pytest.mark.parametrize(
    "text",
    [
        "Relu(x) => Relu(Relu(x))",
        "Relu(x) => Relu(Abs(x))",
        f"Relu(x) => Sum({', '.join(f'Relu(Add(x, {n}))' for n in range(3))})",
    ],
)
def test_a_rule_that_feeds_itself_ends_as_soon_on_a_large_model(text):
    debugger = load(relus(600), rewrites=f"greedy: {text}")
    steps = debugger.run(keep_going=True)
    assert len(steps) == limits.MAX_RULE_STEPS + 1
    assert steps[-1].status == "error"
    assert "greedy matches its own result" in steps[-1].reason


def test_rules_that_feed_each_other_end():
    debugger = load(
        relus(2),
        rewrites=["Relu(x) => Add(Abs(x), Abs(Neg(x)))", "Abs(x) => Add(Relu(x), Relu(Neg(x)))"],
    )
    assert debugger.run()[-1].status == "error"
    assert debugger.graph.op_count < 1200


def test_run_after_run_does_not_grow_the_model_without_end(monkeypatch):
    monkeypatch.setattr(budget, "MAX_RULE_MODEL_OPS", 30)
    debugger = load(relus(1), rewrites="Relu(x) => Relu(Abs(x))")
    assert len(debugger.run()) == 31
    debugger.undo()
    assert len(debugger.run()) == 2
    assert debugger.stopped == "relu-to-relu-abs has grown the model past 30 nodes"


def test_slow_matching_ends_with_an_error(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(clock, "thread_time", lambda: next(ticks) * 0.004)
    sums = " ".join(f"t{at + 1} = Add(t{at}, t{at})" for at in range(40))
    debugger = load(model_from_text(f"g (float[2] t0) => (float[2] t40) {{ {sums} }}"))
    assert len(debugger.find("Add(Add(x, y), z) => Neg(x) if rank(x) == 7", refused=True)) == 39
    text = f"slow: {nested('Add(_, ', 8)} => Neg(x) if rank(x) == 7"
    with pytest.raises(RuleTextError, match="takes too long"):
        debugger.find(text)
    (step,) = debugger.run(debugger.add_rewrite(text))
    assert (step.status, "takes too long" in step.reason) == ("error", True)
    assert next(ticks) < 2000  # all its ways would take 17,000
    finders = debugger._parts.finders
    assert finders.halted == ["slow"]
    monkeypatch.setattr(clock, "thread_time", lambda: 0.0)
    finders.retry()
    assert (finders.halted, finders.outcomes("slow", Verdict.ERROR)) == ([], [])


def test_why_not_copes_with_the_widest_pattern():
    text = f"wide: Sum({'x,' * limits.MAX_RULE_INPUTS}) => x"
    model = model_from_text("g (float[2] x) => (float[2] y) { y = Sum(x, x) }")
    assert "has 2 inputs" in load(model, rewrites=text).explain("wide", "y").reason


def test_a_rule_may_fire_at_any_number_of_places():
    debugger = load(relus(300), rewrites="Relu(x) => Max(x, 0)")
    assert [step.status for step in debugger.run()] == ["applied"] * 300


def test_a_session_keeps_only_so_many_rules():
    texts = [f"Relu(x) => Max(x, {n})" for n in range(limits.MAX_RULES + 1)]
    with pytest.raises(RuleTextError, match="at most 20 rules"):
        load(ASSORTED, rewrites=texts)
    debugger = load(ASSORTED, rewrites=texts[:-1])
    with pytest.raises(RuleTextError, match="at most 20 rules"):
        debugger.add_rewrite(texts[-1])
    assert debugger.add_rewrite(texts[-1], replacing="relu-to-max") == "relu-to-max"

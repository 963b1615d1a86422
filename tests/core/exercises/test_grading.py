"""Any right answer passes, and a wrong one fails on the part that it gets wrong."""

import json
import zipfile

import pytest

from docs.make_exercises import TASKS, set_exercise
from passlens import PasslensError, load, op, rule, value
from passlens.core.debugger import internals
from passlens.core.verify.engines.shared import SharedEngines
from passlens.viewer.cli import main
from passlens.viewer.examples import EXERCISES, LESSONS

HEADER = '<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>'
SUBTRACT = "Add(a, Neg(b)) => Sub(a, b)"
UNSCALE = "ArgMax(Mul(x, c)) => ArgMax(x)"
KEEPS = "keeps the results"


@pytest.fixture(scope="module")
def failures():
    """The titles of the parts that an answer fails, with their reasons."""
    engines = SharedEngines()

    def of(lesson, *rewrites, rules=()):
        debugger = load(LESSONS[lesson].path) if isinstance(lesson, str) else lesson
        internals(debugger).verification.engines = engines
        return {part.title: part.reason for part in debugger.grade(rewrites, rules=rules).failures}

    yield of
    engines.shut_down()


def exercise_on(nodes, **demands):
    debugger = load(f"{HEADER} g (float[8] x) => (float[8] y) {{ {nodes} }}")
    debugger.set_exercise("Do it.", **demands)
    return debugger


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda each: each.name)
def test_the_stored_exercise_is_not_stale(exercise):
    """If this fails, run docs/make_exercises.py."""
    stored, fresh = load(exercise.path), set_exercise(exercise.name)
    assert internals(stored).record.exercise == internals(fresh).record.exercise
    assert stored.graph == fresh.graph
    assert stored.find(TASKS[exercise.name]["start"])


@pytest.mark.parametrize(
    ("lesson", "answer"),
    [
        ("first-rule", SUBTRACT),
        ("first-rule", "Add(p, Neg(q)) => Identity(Sub(p, q))"),
        ("squares", "Pow(x, 2) => Mul(x, x)"),
        ("squares", "Pow(x, n) => Mul(x, x) if n == 2"),
        ("temperature", f"{UNSCALE} if rank(c) == 0 and c > 0"),
        ("temperature", f"{UNSCALE} if min(c) == max(c) and min(c) > 0"),
    ],
)
def test_a_right_answer_passes(failures, lesson, answer):
    assert failures(lesson, answer) == {}


@pytest.mark.parametrize(
    ("lesson", "answer", "failing"),
    [
        ("first-rule", "Add(a, Neg(b)) => Sub(b, a)", {KEEPS}),
        ("first-rule", "Add(a, Neg(b)) => Sum(a, Neg(b))", {"no Neg left"}),
        ("first-rule", "Add(a, Neg(b))", {"is a rule"}),
        ("first-rule", "Add(a, Neg(b) =>", {"is a rule"}),
        ("first-rule", "Mul(a, b) => a", {"fires at difference", KEEPS, "no Neg left"}),
        ("squares", "Pow(x, n) => Mul(x, x)", {"leaves y_cubed", KEEPS}),
        ("squares", "Pow(x, 2) => Add(x, x)", {KEEPS}),
        ("temperature", UNSCALE, {"leaves flip", "leaves weigh", KEEPS}),
        ("temperature", f"{UNSCALE} if min(c) > 0", {"leaves weigh", KEEPS}),
        ("temperature", f"{UNSCALE} if rank(c) == 0", {"leaves flip", KEEPS}),
        (
            "temperature",
            f"{UNSCALE} if rank(c) == 0 and c > 1",
            {"fires at soften", "at most 6 nodes"},
        ),
    ],
)
def test_a_wrong_answer_fails_where_it_is_wrong(failures, lesson, answer, failing):
    assert set(failures(lesson, answer)) == failing


def test_a_failure_has_the_reason_the_hint_and_the_node():
    grade = load(LESSONS["squares"].path).grade("Pow(x, n) => Mul(x, x) if n == 3")
    missed, _, cube, results = grade.failures
    assert "n == 3" in missed.reason
    assert (cube.name, cube.hint) == ("y_cubed", TASKS["squares"]["spare"]["y_cubed"])
    assert results.name == "y_cubed"
    assert "differs" in results.reason


@pytest.mark.parametrize("answer", ["Relu(x) => Relu(x)", "Relu(x) => Relu(Relu(x))"])
def test_a_rule_that_rebuilds_its_match_or_never_stops_fails(failures, answer):
    assert failures(exercise_on("y = Relu(x)", fire="y"), answer).keys() & {
        "runs to an end",
        "fires at y",
    }


def test_rebuilding_the_same_node_once_is_no_rewrite(failures):
    seen = []

    @rule(op("Relu", value("x")))
    def once(m, edit):
        seen[:] = seen or [m.root.id]
        if m.root.id in seen:
            edit.replace(m.root, "Relu", m.x)

    lesson = exercise_on("a = Relu(x) b = Neg(a) c = Neg(b) y = Abs(c)", fire="a")
    expected = {"fires at a": "it only rebuilds the same nodes"}
    assert failures(lesson, rules=[once]) == expected
    assert failures(lesson, "Neg(Neg(x)) => x", rules=[once]) == expected


def test_a_check_that_compared_nothing_is_no_pass(failures):
    lesson = exercise_on("a = acme.Foo(x) y = Relu(a)", fire="y")
    assert "unchecked" in failures(lesson, "Relu(acme.Foo(x)) => Relu(x)")[KEEPS]


def test_an_error_that_a_later_node_hides_is_found(failures):
    lesson = exercise_on("a = Abs(x) y = Mul(a, a)", fire="a")
    assert set(failures(lesson, "Abs(x) => x")) == {KEEPS}


def test_a_rule_cannot_grant_itself_a_tolerance(failures):
    @rule(op("Tanh", value("x")), tolerance=1e9)
    def roughly(m, edit):
        edit.replace(m.root, "Softsign", m.x)

    assert set(failures(exercise_on("y = Tanh(x)", fire="y"), rules=[roughly])) == {KEEPS}


def test_a_reader_of_the_result_is_not_rewritten(failures):
    lesson = exercise_on("a = Neg(x) b = Neg(a) y = Abs(b)", fire="b", spare="y", most_nodes=1)
    assert failures(lesson, "Neg(Neg(x)) => x") == {}


def test_it_grades_the_start_and_leaves_the_students_steps_alone(failures):
    debugger = load(LESSONS["first-rule"].path)
    debugger.add_rewrite("Add(a, b) => Mul(a, b)")
    steps = debugger.run()
    assert failures(debugger, SUBTRACT) == {}
    assert (debugger.steps, len(debugger.rewrites)) == (steps, 1)


@pytest.mark.parametrize(
    ("demands", "complaint"),
    [
        ({"fire": "rellu"}, 'no node named "rellu"; did you mean "relu"'),
        ({"fire": []}, "needs a node at which"),
        ({"fire": "x"}, "x is no operation"),
        ({"fire": "relu", "spare": "y"}, "names relu twice"),
        ({"fire": "relu", "without": "Rellu"}, 'did you mean "Relu"'),
        ({"fire": "relu", "most_nodes": 1.5}, "whole number"),
    ],
)
def test_a_teachers_mistake_is_named(demands, complaint):
    with pytest.raises(PasslensError, match=complaint):
        exercise_on("[relu] y = Relu(x)", **demands)


@pytest.mark.parametrize("damage", [{"fire": [[999, ""]]}, {"task": 3}, {"spare": [[1]]}])
def test_a_damaged_exercise_is_refused(tmp_path, damage):
    path = tmp_path / "damaged.passlens"
    with zipfile.ZipFile(LESSONS["squares"].path) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if b'"exercise"' in data:
                document = json.loads(data)
                document["exercise"] |= damage
                data = json.dumps(document)
            new.writestr(name, data)
    with pytest.raises(PasslensError, match=r"damaged\.passlens.*exercise"):
        load(path)


def test_the_command_grades_text_and_python(tmp_path, capsys):
    answer = tmp_path / "answer.py"
    answer.write_text(load(LESSONS["first-rule"].path).rewrite_as_python(SUBTRACT))
    with pytest.raises(SystemExit, match="0"):
        main(["grade", str(LESSONS["first-rule"].path), "--rules", str(answer)])
    assert "pass  fires at difference" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="1"):
        main(["grade", "--lesson", "squares", "--json", "--rewrite", "Pow(x, n) => Mul(x, x)"])
    grade = json.loads(capsys.readouterr().out)
    failing = [(part["part"], part["node"]) for part in grade["parts"] if not part["passed"]]
    assert (grade["passed"], failing) == (False, [("spare", "y_cubed"), ("results", "y_cubed")])
    with pytest.raises(SystemExit, match="2"):
        main(["grade", "--lesson", "flatten", "--rewrite", SUBTRACT])
    assert "holds no exercise" in capsys.readouterr().err

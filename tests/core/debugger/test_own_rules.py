import pytest

from passlens import PasslensError, Status, Verdict, graph_pass, load, require
from passlens.core.debugger import internals
from tests.onnx_models import model_from_text

MODEL = """g (float[N,2] x) => (float[N,2] y) <float two = {2}, float three = {3}> {
    a = Mul(x, two)  i = Identity(a)  b = Mul(i, three)  r = Relu(b)  y = Relu(r) }"""
RULE = """from passlens import const, op, rule

@rule(op("Mul", None, const({constant})), phase="front")
def double(m, edit):
    "Doubling is adding."
    {body}
"""
ADD = 'edit.replace(m.root, "Add", m.root.input(), m.root.input())'


@pytest.fixture
def rules(tmp_path):
    def write(constant="2", body=ADD):
        (tmp_path / "mine.py").write_text(RULE.format(constant=constant, body=body))
        return tmp_path / "mine.py"

    return write


def opened(path):
    return load(model_from_text(MODEL), rules=path, passes=["double", "remove-identity"])


def test_a_reload_says_what_matches_differently(rules):
    debugger = opened(rules("3"))
    rules("2")
    assert list(debugger.reload().lines()) == [
        "double now matches at a",
        "double no longer matches at b",
    ]
    assert debugger.pipeline["double"].source.startswith('@rule(op("Mul", None, const(2))')


def test_a_reload_keeps_the_steps_that_come_out_the_same(rules):
    debugger = opened(rules())
    steps = debugger.run()
    debugger.undo()
    rules(body=f"{ADD}  # a comment")
    assert list(debugger.reload().lines()) == []
    assert (internals(debugger).history.steps, internals(debugger).history.position) == (steps, 1)


def test_a_reload_replays_to_the_same_place_with_the_new_rule(rules):
    debugger = opened(rules())
    debugger.step()
    debugger.edit.set_input_shape("x", [5, 2])
    debugger.run()
    rules(body=ADD.replace("Add", "Sum"))
    assert debugger.reload().redone == 1
    assert [step.pass_name for step in debugger.steps] == [
        "double",
        "set-input-shape",
        "remove-identity",
    ]
    assert debugger.graph.op_counts() == {"Mul": 1, "Relu": 2, "Sum": 1}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"body": "if"}, r"mine\.py, line 6: SyntaxError"),
        ({"constant": "oops"}, r"mine\.py, line 3: NameError"),
        ({"body": "m.crop"}, r'mine\.py, line 6: no role named "crop"'),
    ],
)
def test_a_broken_file_names_its_line_and_loses_nothing(rules, edit, message):
    debugger = opened(rules())
    steps, graph = debugger.run(), debugger.graph.fork()
    rules(**edit)
    with pytest.raises(PasslensError, match=message):
        debugger.reload()
    assert (debugger.steps, debugger.graph) == (steps, graph)
    debugger.reset()
    assert len(debugger.run()) == len(steps)


def test_passes_come_from_an_installed_package(rules, tmp_path, monkeypatch):
    rules().rename(tmp_path / "acme_rules.py")
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[passlens.passes]\nacme = acme_rules\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert {"double", "remove-identity"} <= load(model_from_text(MODEL)).pipeline.on


def test_a_shape_function_gets_attributes_and_reports_its_line(tmp_path):
    (tmp_path / "ops.py").write_text(
        "from passlens import Fact, shape_function\n"
        '@shape_function("acme.Repeat")\n'
        "def repeat(x, times):\n"
        "    return Fact.of(x.dtype, [x.shape[0] * (6 // times)])\n"
    )
    text = """g (float[N] x) => (float[M] y) {
        a = acme.Repeat<times=2, other=1>(x)  y = acme.Repeat<times=0>(a) }"""
    _, (_, good), (_, bad) = load(model_from_text(text), rules=tmp_path / "ops.py").inferring()
    assert str(good.output(0)) == "float32[3*N]"
    assert "ops.py, line 4: ZeroDivisionError" in bad.error


@graph_pass()
def number(graph):
    for count, node in enumerate(graph.walk("Relu", "Mul"), start=1):
        with graph.edit(node) as edit:
            require(node.name != "b", "not b")
            edit.set_attrs(node, count=node.attr("count", 0) + count)


def counts(debugger):
    return {node.label: node.attrs["count"] for node in debugger.graph if "count" in node.attrs}


def test_a_graph_pass_is_stepped_one_edit_at_a_time():
    debugger = load(model_from_text(MODEL), rules=number)
    assert [match.names for match in debugger.matches("number")] == [("a",), ("r",), ("y",)]
    assert (counts(debugger), debugger.explain("number", "b").reason) == ({}, "not b")
    debugger.step()
    debugger.step()
    debugger.undo()
    assert counts(debugger) == {"a": 1}
    debugger.run()
    assert counts(debugger) == {"a": 1, "r": 3, "y": 4}


def test_an_edit_of_a_graph_pass_can_be_skipped_or_applied_out_of_turn():
    debugger = load(model_from_text(MODEL), rules=number)
    debugger.apply(debugger.matches("number")[2])
    assert counts(debugger) == {"y": 4}
    debugger.reset()
    debugger.skip(debugger.matches("number")[0])
    debugger.run()
    assert counts(debugger) == {"r": 3, "y": 4}


def test_a_graph_pass_that_crashes_or_never_ends_is_an_error_step():
    @graph_pass()
    def crash(graph):
        for node in graph.walk("Identity"):
            with graph.edit(node) as edit:
                edit.replace_uses(node, node.input())
        raise KeyError("oops")

    @graph_pass()
    def endless(graph):
        while True:
            with graph.edit(node := graph.nodes("Relu")[0]) as edit:
                edit.set_attrs(node, count=node.attr("count", 0) + 1)

    steps = load(model_from_text(MODEL), rules=crash).run()
    assert [step.status for step in steps] == [Status.APPLIED, Status.ERROR]
    assert "test_own_rules.py, line" in steps[1].reason
    (error,) = load(model_from_text(MODEL), rules=endless).outcomes("endless", Verdict.ERROR)
    assert "never to end" in error.reason

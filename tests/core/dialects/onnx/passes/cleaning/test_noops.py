import pytest

from passlens.core.dialects.onnx.passes.cleaning.constant_if import inline_constant_if
from passlens.core.dialects.onnx.passes.cleaning.dropout import remove_dropout
from passlens.core.passes.cleaning import CLEANING
from tests.onnx_models import (
    assert_refused,
    assert_rewrites,
    assert_same_outputs,
    debugger_from_text,
    refusals,
)

END = 2**63 - 1


def graph(nodes, weights="", x="float[N,3]", y="float[?,?]"):
    """The nodes make `a` from `x`."""
    return f"g ({x} x) => ({y} y) {weights and f'<{weights}>'} {{ {nodes} y = Neg(a) }}"


def lists(**named):
    return ", ".join(f"int64[{len(v)}] {k} = {{{str(v)[1:-1]}}}" for k, v in named.items())


def sliced(start, end, step):
    return graph("a = Slice(x, s, e, ax, k)", lists(s=[start], e=[end], ax=[-1], k=[step]))


@pytest.mark.parametrize(
    "rule", [inline_constant_if, remove_dropout, *CLEANING], ids=lambda rule: rule.name
)
def test_each_rule_fires_on_its_example(rule):
    debugger = debugger_from_text(rule.example, passes=[rule.name])
    assert [step.status for step in debugger.run(rule.name)] == ["applied"]
    assert_same_outputs(debugger)


@pytest.mark.parametrize(
    ("kind", "text", "opset"),
    [
        ("cast", graph("a = Cast<to = 11>(x)", x="double[N,3]", y="double[N,3]"), 7),
        ("reshape", graph("a = Reshape(x, t)", lists(t=[0, -1])), 18),
        ("reshape", graph("a = Flatten<axis = -1>(x)"), 18),
        ("transpose", graph("a = Transpose(x)", x="float[1,N,1]", y="float[1,N,1]"), 18),
        ("slice", sliced(-3, 9, 1), 18),
        ("slice", graph(f"a = Slice<starts = [0], ends = [{END}]>(x)"), 9),
        ("expand", graph("s = Shape(x) a = Expand(x, s)"), 18),
        ("expand", graph("a = Tile(x, t)", lists(t=[1, 1])), 18),
        ("pad", graph('a = Pad<pads = [0, 0, 0, 0], mode = "edge">(x)'), 9),
        ("concat", graph("a = Concat<axis = 1>(x)"), 18),
        ("concat", graph("a = Concat<axis = -2>(e, x, e)", "float[0,3] e = {}"), 18),
        ("split", graph("a = Split<axis = 1>(x)"), 11),
        ("arithmetic", graph("a = Add(c, x)", "float[3] c = {0, 0, 0}"), 18),
        ("arithmetic", graph("a = Sub(x, c)", "float c = {0}"), 7),
        (
            "arithmetic",
            graph("a = Div(x, c)", "int64[1,1] c = {1}", "int64[N,3]", "int64[N,3]"),
            18,
        ),
        ("arithmetic", graph("s = Shape(x) c = ConstantOfShape(s) a = Add(x, c)"), 18),
    ],
)
def test_a_noop_goes(kind, text, opset):
    assert_rewrites(f"remove-noop-{kind}", text, {"Neg": 1}, opset)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("cast", graph("u = acme.Op(x) a = Cast<to = 11>(u)")),
        ("reshape", graph("a = Reshape(x, t)", lists(t=[3, -1]))),
        ("transpose", graph("a = Transpose(x)", x="float[3,3]")),
        ("slice", sliced(0, END, 2)),
        ("slice", graph("a = Slice(x, s, e)", lists(s=[0], e=[1000]))),
        ("expand", graph("a = Expand(x, t)", lists(t=[2, 3]))),
        ("expand", graph("a = Expand(x, t)", lists(t=[1, 1, 1]))),
        ("pad", graph("a = Pad(x, p)", lists(p=[0, 1, 0, -1]))),
        ("concat", graph("a = Concat<axis = 1>(x, x)", x="float[0,3]")),
        ("arithmetic", graph("a = Add(x, c)", "float c = {1e-30}")),
        ("arithmetic", graph("a = Sub(c, x)", "float c = {0}")),
        ("arithmetic", graph("a = Div(c, x)", "float c = {1}")),
        ("arithmetic", graph("a = Mul(x, c)", "float[3] c = {1, 1, 2}")),
        ("arithmetic", "g (float[3] x, float c = {1}) => (float[3] y) { y = Mul(x, c) }"),
    ],
)
def test_a_node_that_does_something_is_no_candidate(kind, text):
    name = f"remove-noop-{kind}"
    debugger = debugger_from_text(text, passes=[name])
    assert (debugger.run(name), refusals(debugger, name)) == ([], [])


@pytest.mark.parametrize(
    ("kind", "text", "because", "opset"),
    [
        ("slice", sliced(-1, -END, -1), "backwards", 18),
        ("cast", graph("a = Cast<to = 19>(x)", x="float8e5m2[3]"), "saturates", 19),
        ("split", graph("a = Split<num_outputs = 2>(x)"), "2 parts", 18),
        ("arithmetic", graph("a = Mul(x, c)", "float[2,1] c = {1, 1}"), "enlarge", 18),
        ("arithmetic", graph("a = Mul(x, c)", "float[1,1,1] c = {1}"), "enlarge", 18),
        ("arithmetic", graph("a = Mul(x, c)", "float c = {1}"), "before opset 7", 6),
        (
            "arithmetic",
            graph("z = Add(x, c) n = Neg(z) a = Reciprocal(n)", "float c = {0}"),
            "-0.0",
            18,
        ),
    ],
)
def test_refusals(kind, text, because, opset):
    assert_refused(f"remove-noop-{kind}", text, because, opset)


def test_a_concat_keeps_its_other_inputs():
    text = graph("a = Concat<axis = 0>(x, e, x)", "float[0,3] e = {}")
    debugger = assert_rewrites("remove-noop-concat", text, {"Concat": 1, "Neg": 1})
    (concat,) = debugger.graph.with_op("Concat")
    assert len(debugger.graph.inputs(concat)) == 2


def test_a_noop_between_an_input_and_an_output_keeps_both_names():
    assert_rewrites("remove-noop-cast", "g (float[3] x) => (float[3] y) { y = Cast<to=1>(x) }", {})


@pytest.mark.parametrize(
    ("text", "opset"),
    [
        (graph("a, mask = Dropout<ratio = 0.5>(x)"), 7),
        (graph("a = Dropout(x, r, t)", "float r = {0.5}, bool t = {0}"), 18),
    ],
)
def test_dropout_goes_outside_training(text, opset):
    assert_rewrites("remove-dropout", text, {"Neg": 1}, opset)


MASKED = "d, mask = Dropout(x) m = Cast<to = 1>(mask) a = Add(d, m)"


def test_a_mask_that_is_read_becomes_a_constant():
    text = graph(MASKED, x="float[2,3]")
    assert_rewrites("remove-dropout", text, {"Add": 1, "Cast": 1, "Neg": 1})


@pytest.mark.parametrize(
    ("text", "because", "opset"),
    [
        (graph("a = Dropout(x, r, t)", "float r = {0.5}, bool t = {1}"), "training", 18),
        ('g (float[3] x, bool t) => (float[3] y) { y = Dropout(x, "", t) }', "training", 18),
        (graph(MASKED), "no fixed shape", 18),
        (graph(MASKED, x="float[999,999]"), "KB", 18),
        (graph(MASKED, x="float[2,3]"), "before opset 12", 11),
    ],
)
def test_dropout_stays(text, because, opset):
    assert_refused("remove-dropout", text, because, opset)


def test_identity_hands_an_outputs_name_to_its_source():
    text = "g (float[3] x) => (float[3] y) { a = Neg(x) y = Identity(a) }"
    assert_rewrites("remove-identity", text, {"Neg": 1})


@pytest.mark.parametrize(
    ("text", "because"),
    [
        ("g (float[3] x) => (float[3] y) { y = Identity(x) }", "joins the input"),
        ("g (float[3] x) => (float[3] a, float[3] y) { a = Neg(x) y = Identity(a) }", "one name"),
    ],
)
def test_identity_stays_to_name_an_output(text, because):
    assert_refused("remove-identity", text, because)

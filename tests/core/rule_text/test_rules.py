import numpy as np
import pytest

from passlens import PasslensError, Verdict, load
from passlens.core.debugger.debugger import fork, internals
from passlens.core.rule_text import RuleTextError
from passlens.testing import assert_same_results
from tests.core.rule_text.models import ASSORTED, SOUND
from tests.onnx_models import model_from_text


@pytest.fixture
def debugger():
    return load(ASSORTED, passes=[])


def test_sound_rules_fire_and_keep_the_results():
    debugger = load(ASSORTED, passes=[])
    for text, count in SOUND.items():
        name = debugger.add_rewrite(text)
        found, steps = debugger.find(text), debugger.run(name)
        assert [step.status for step in steps] == ["applied"] * count, text
        assert [each.names for each in found] == [step.names for step in steps]
        assert debugger.edit.problems() == {}
        assert not count or debugger.check_whole().passed, text
        debugger.reset()
        debugger.remove_rewrite(name)
    debugger.close()


@pytest.mark.parametrize(
    ("pattern", "anchors"),
    [
        ("Conv(x, w)", ["plain"]),
        ("Conv(x, w, ...)", ["plain", "padded"]),
        ("Conv(_, _, _)", ["padded"]),
        ("Conv(_, _, _, ...)", ["padded"]),
        ("Conv(x, w, none)", ["plain"]),
        ("Softmax(x, axis=-1)", ["z"]),
        ("Softmax(x, axis=a) if a >= 0", ["w"]),
        ("Mul(x, 1)", ["m"]),
        ("Mul(x, [1, 2, 0, 4])", ["zeroed"]),
        ("Div(x, 2 ** 2)", ["q"]),
        ("Div(4, x)", []),
        ("Mul(x, x)", []),
        ("Clip(x, _, 4)", ["capped"]),
        ("Cast(x, to=10)", ["narrow"]),
        ("Cast(x, to=float16)", ["narrow"]),
        ("onnx.Relu(_(x, y))", ["r"]),
        ("_(Sqrt(x), ...)", []),
        ("Mul(x, c) if const(c) and c != 0", ["m"]),
        ("Mul(x, c) if const(c) and c != [1, 1, 1, 1]", ["zeroed"]),
        ("Neg(x) if shape(x)[0] != 1", []),
        ("Neg(x) if shape(x) != [1, 1, 4, 4]", []),
        ("Neg(x) if shape(x) != [1, 2, 4, 4]", ["f"]),
    ],
)
def test_a_pattern_finds_these_nodes(debugger, pattern, anchors):
    assert [each.names[0] for each in debugger.find(pattern)] == anchors


def test_finding_changes_nothing(debugger):
    pipeline, revision = debugger.pipeline, debugger.graph.revision
    (match,) = debugger.find("Div(x, Sqrt(y))")
    assert (match.names, match.delta) == (("d", "root"), None)
    assert match.roles["y"] == debugger.node("size").id
    assert (debugger.pipeline, debugger.graph.revision, debugger.steps) == (pipeline, revision, [])


def test_an_inner_op_is_its_first_output_unless_another_is_chosen():
    debugger = load("""g (float[4] x) => (float[2] a, float[2] b) <int64[2] n = {2, 2}> {
        p, q = Split(x, n)  a = Neg(p)  b = Neg(q) }""")
    assert [each.names[0] for each in debugger.find("Neg(Split(x, n))")] == ["a"]
    assert [each.names[0] for each in debugger.find("Neg(Split(x, n)[1])")] == ["b"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "Sqrt(x) => x if rank(x) > 0 and rank(x) == 4",
            "rank(x) == 4 does not hold: rank(x) is 2",
        ),
        ("Sqrt(x) => x if type(x) == int8", "type(x) == int8 does not hold: type(x) is float32"),
        ("Sqrt(x) => x if const(x)", 'const(x) does not hold: x is from Abs "size"'),
        ("Sqrt(x) => sqrt(x)", "sqrt computes on constants, unlike the op"),
        ("Sqrt(x) => x * 2", "size is not a constant"),
        ("Sqrt(x) => Cast(x, to=int32)", "gives int32[2,4], but root gives float32[2,4]"),
        ("Sqrt(x) => Transpose(x)", "gives float32[4,2], but root gives float32[2,4]"),
        ("Sqrt(x) => Not(x)", "the new Not could not run"),
        ("Sqrt(x) => Add(x, Cast(x, to=float16))", "the new Add could not run"),
        ("Sqrt(x) => Add(x, [1, 2, 3])", "the new Add could not run"),
        ("Sqrt(x) => Reshape(x, [1.5])", "int64 cannot hold"),
        ("Sqrt(x) => Reshape(Reshape(x, [3]), [2, 4])", "the new Reshape could not run"),
        ("Sqrt(x) => Add(none, x)", "cannot do without input 0"),
        ("Sqrt(x) => Relu(x)[1]", "gives 1 output, not 2"),
        ("Neg(x) => Reshape(x, shape(x))", "not all known numbers"),
        ("Neg(x) => 0", "of no fixed size"),
        ("TopK(x, k) => Slice(x, [0], k, [1])", "output 1 of top is read too"),
    ],
)
def test_a_match_is_refused_with_the_reason(debugger, text, reason):
    (found,) = debugger.find(text, refused=True)
    assert (found.verdict, reason in found.reason) == (Verdict.REFUSED, True), found.reason
    assert debugger.run(debugger.add_rewrite(text)) == []


@pytest.mark.parametrize(
    ("text", "underlined", "said"),
    [
        ("relu(x)", "relu", 'did you mean "Relu"?'),
        ("Div(x, sqrt(y))", "sqrt", 'did you mean "Sqrt"?'),
        ("Relu(x) => LeakyRelux(x)", "LeakyRelux", 'did you mean "LeakyRelu"?'),
        ("Relu(x) => Gelu(x)", "Gelu", "needs opset 20"),
        ("Relu", "Relu", "Relu(...)"),
        ("Conv(x)", "Conv(x)", "takes 2 to 3 inputs, not 1; write ..."),
        ("Relu(x) => Add(x)", "Add(x)", "takes 2 inputs, not 1"),
        ("Relu(x) => Elu(x, alfa=1)", "alfa", 'did you mean "alpha"?'),
        ("Relu(x, axis=1)", "axis", "it has none"),
        ('Relu(x) => Elu(x, alpha="big")', '"big"', "takes a number"),
        ("Relu(x) => Concat(x, x)", "Concat(x, x)", "needs the attribute axis"),
        ("Relu(x) => Cast(x, float16)", "Cast(x, float16)", "takes 1 input"),
        ("Relu(x) => If(x)", "If", "needs a body"),
        ("Relu(x) => Add(x, y)", "y", "not in the pattern, which names x"),
        ("Add(x, _) => Sub(x, _)", "_", "give that input a name"),
        ("Relu(x) => Abs(x) * 2", "Abs", "cannot be part of arithmetic"),
        ("Relu(x) => exp(Neg(x))", "exp", 'did you mean the op "Exp"?'),
        ("'Relu(x) => x'", "'Relu(x) => x'", "leave out the quotes"),
        ("Relu(x) => x\nAbs(x) => x", "Abs", "one rule at a time"),
        ("Relu(x + y)", "x + y", "Add(x, y)"),
        ("Relu(x) if rank(x)", "rank(x)", "true or false"),
        ("Relu(x) if ranks(x) == 2", "ranks", 'did you mean "rank"?'),
        ("Softmax(x, axis=x)", "x", "is a tensor"),
        ("Pad(x, p, mode=edge)", "edge", 'mode="edge"'),
        ("Relu(x) => Max(x, ...)", "...", "which has none"),
        ("Mul(x, 1 / 0)", "1 / 0", "division by zero"),
    ],
)
def test_a_mistake_against_the_model_is_underlined(debugger, text, underlined, said):
    with pytest.raises(RuleTextError) as raised:
        debugger.find(text)
    error = raised.value
    assert (text[error.start : error.end], said in str(error)) == (underlined, True), str(error)


def test_numbers_take_the_type_that_the_op_needs(debugger):
    text = "Relu(x) => Reshape(Where(Less(x, 0), 0.0, 1.0), [3]) if rank(x) == 1"
    (match,) = debugger.find(text)
    types = [node.data.dtype for node in match.delta.added if node.data is not None]
    assert types == [np.float16, np.float16, np.float16, np.int64]


def test_a_float_that_must_be_single_is_so_in_a_half_model(debugger):
    (match,) = debugger.find("Relu(x) => Resize(x, none, [1.0]) if rank(x) == 1")
    assert [node.data.dtype for node in match.delta.added if node.data] == [np.float32]


def test_the_same_op_keeps_the_attributes_that_are_not_mentioned(debugger):
    debugger.run(
        debugger.add_rewrite("Conv(x, w, b) => Conv(x, w * 2, b, strides=none, group=1) if w < 3")
    )
    assert dict(debugger.node("padded").attrs) == {"pads": (1, 1, 0, 0), "group": 1}


def test_a_rule_leaves_alone_what_it_has_made_so(debugger):
    steps = debugger.run(debugger.add_rewrite("Softmax(x) => Softmax(x, axis=0)"))
    assert [step.names for step in steps] == [("z",)]


def test_why_not_names_the_input_count_and_the_default(debugger):
    name = debugger.add_rewrite("Conv(x, w, group=2) => x")
    assert debugger.explain(name, "padded").reason == "padded has 3 inputs, not 2"
    assert debugger.explain(name, "plain").reason == "group of plain is 1, not 2"
    assert len(debugger.near_misses(name)) == 2


def test_a_rule_works_in_a_body():
    debugger = load(
        """g (bool c, float[2] x) => (float[2] y) <float one = {1.0}> { y = If(c) <
            then_branch = a () => (float[2] p) { p = Mul(x, one) },
            else_branch = b () => (float[2] q) { q = Relu(x) }> }""",
        rewrites=["Mul(x, 1) => x", "Relu(x) => Max(x, 0)"],
    )
    assert len(debugger.run()) == 2
    assert_same_results(debugger)


def test_an_op_of_a_custom_domain_is_taken_as_written(debugger):
    debugger.run(debugger.add_rewrite('Sqrt(x) => my.Root(x, 2, order=2, how="fast", at=[0.5])'))
    assert dict(debugger.node("root").attrs) == {"order": 2, "how": "fast", "at": (0.5,)}
    assert "my" in {each.domain for each in debugger.to_onnx().opset_import}


def test_a_rule_may_use_the_opset_that_the_model_is_upgraded_to():
    model = model_from_text("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    debugger = load(model, rewrites="Relu(x) => Gelu(x)", opset=20)
    debugger.run()
    assert debugger.graph.op_counts() == {"Gelu": 1}


def test_only_given_rules_are_on_and_one_with_no_name_always_is():
    texts = ["Mul(x, 1) => x", "mine: Relu(x) => Max(x, 0)"]
    assert "fold-constants" not in load(ASSORTED, rewrites=texts).pipeline.on
    on = load(ASSORTED, rewrites=texts, passes=["default"]).pipeline.on
    assert ("fold-constants" in on, "remove-mul" in on, "mine" in on) == (True, True, False)


def test_rules_are_named_replaced_and_removed(debugger):
    assert debugger.add_rewrite("Relu(x) => Max(x, 0)") == "relu-to-max"
    assert debugger.add_rewrite("Relu(x)=>Max(x,0)") == "relu-to-max"
    assert debugger.add_rewrite("Relu(x) => Max(0, x)") == "relu-to-max-2"
    assert debugger.add_rewrite("mine: Mul(x, 1) => x", replacing="relu-to-max") == "mine"
    debugger.step()
    debugger.add_rewrite("mine: Mul(x, 2) => x")
    debugger.remove_rewrite("relu-to-max-2")
    assert debugger.rewrites == {"mine": "mine: Mul(x, 2) => x"}
    assert (debugger.run(), debugger.undo().pass_name) == ([], "mine")
    for wrong in ("flatten: Relu(x) => x", "Relu(x)"):
        with pytest.raises(RuleTextError):
            debugger.add_rewrite(wrong)
    with pytest.raises(PasslensError, match="no text rule"):
        debugger.remove_rewrite("flatten")


def test_the_steps_of_a_removed_rule_are_still_checked_and_saved(debugger, tmp_path):
    debugger.run(name := debugger.add_rewrite("Sigmoid(x) => Tanh(x)"))
    debugger.remove_rewrite(name)
    assert debugger.bisect().first_bad.pass_name == name
    debugger.save_trace(tmp_path / "work.passlens")
    assert [step.pass_name for step in load(tmp_path / "work.passlens").steps] == [name]
    debugger.close()


def test_a_replaced_rule_no_longer_follows_the_graph(debugger):
    for number in range(5):
        debugger.matches(debugger.add_rewrite(f"mine: Relu(x) => Max(x, {number})"))
    assert len(internals(debugger).finders.space.listeners_by_op["Relu"]) == 1


def test_a_fork_keeps_its_later_rules_to_itself():
    teacher = load(ASSORTED, rewrites="Mul(x, 1) => x")
    one, other = fork(teacher), fork(teacher)
    one.add_rewrite("Relu(x) => Max(x, 0)")
    one.remove_rewrite("remove-mul")
    assert [len(each.run()) for each in (one, other, teacher)] == [2, 1, 1]
    assert internals(teacher).finders.extensions.host is None


@pytest.mark.parametrize(
    ("new", "said"),
    [
        ("com.microsoft.Gleu(x)", 'did you mean "com.microsoft.Gelu"'),
        ("com.microsoft.Gelu(x, x)", "takes 1 input, not 2"),
        ("com.microsoft.QuickGelu(x, alpha=[1, 2])", "alpha takes a number"),
        ("my.Root(x, outputs=2)", "cannot set an attribute named outputs"),
    ],
)
def test_a_slip_in_an_op_of_another_domain_is_a_mistake(debugger, new, said):
    with pytest.raises(RuleTextError, match=said):
        debugger.find(f"Sqrt(x) => {new}")


def test_an_op_of_onnxruntime_gets_the_attributes_that_it_declares(debugger):
    (found,) = debugger.find("Sqrt(x) => com.microsoft.QuickGelu(x, beta=2)", refused=True)
    assert 'no attribute "beta"; it has alpha' in found.reason
    debugger.run(debugger.add_rewrite("Sqrt(x) => com.microsoft.QuickGelu(x, alpha=2)"))
    assert repr(debugger.node("root").attrs["alpha"]) == "2.0"


def test_a_new_split_has_the_outputs_that_it_states():
    header = '<ir_version: 8, opset_import: ["" : 18]>'
    debugger = load(f"{header} g (float[4] x) => (float[4] y) {{ y = Relu(x) }}")
    for slip in ("num_outputs=9999)", "num_outputs=2)[2]"):
        (found,) = debugger.find(f"Relu(x) => Add(x, Split(x, {slip})", refused=True)
        assert "num_outputs of the new Split must be" in found.reason
    (step,) = debugger.run(debugger.add_rewrite("Relu(x) => Add(x, Split(x, num_outputs=4)[1])"))
    assert [len(node.outputs) for node in step.delta.added if node.op == "Split"] == [4]

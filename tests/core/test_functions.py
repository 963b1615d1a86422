"""A function exists once, so what is known and done inside it must hold for every call."""

import json
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest

import passlens
from passlens import op, rule
from passlens.core.debugger import internals
from passlens.core.errors import EditError
from passlens.core.graph import Value

HEADER = '<ir_version: 10, opset_import: ["" : 18, "own" : 1]>'
OWN = '<domain: "own", opset_import: ["" : 18, "own" : 1]>'
TWO = "g (float[2,3] x, float[{}] w) => (float[?,?] y, float[?,?] z)"
RESHAPE = f"""{{{{ y = own.F(x) z = own.F(w) }}}} {OWN} F (a) => (c) {{{{
    s = Constant<value = int64[2] {{{{2, 3}}}}>() [same] b = Reshape(a, s) c = Tanh(b) }}}}"""


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        onnx.save(onnx.parser.parse_model(HEADER + text), tmp_path / "in.onnx")
        return passlens.load(tmp_path / "in.onnx", **options)

    return load


def assert_same_results(debugger, folder):
    debugger.save(folder / "out.onnx")
    onnx.checker.check_model(folder / "out.onnx")
    old, new = (onnxruntime.InferenceSession(folder / name) for name in ("in.onnx", "out.onnx"))
    random = np.random.default_rng(0)
    feed = {each.name: random.normal(size=each.shape).astype("f4") for each in old.get_inputs()}
    for was, now in zip(old.run(None, feed), new.run(None, feed), strict=True):
        np.testing.assert_allclose(now, was, rtol=1e-5, atol=1e-6, strict=True)


def fact(debugger, name):
    (node,) = (node for node in debugger.graph if node.label == name and node.op != "Output")
    return str(internals(debugger).facts(Value(node.id)))


@pytest.mark.parametrize(
    ("second", "known", "reshapes"), [("2,3", "float32[2, 3]", 0), ("3,2", "float32[?, ?]", 1)]
)
def test_a_rewrite_needs_all_calls_to_agree(load, tmp_path, second, known, reshapes):
    debugger = load((TWO + RESHAPE).format(second))
    assert fact(debugger, "a").replace(" ", "") == known.replace(" ", "")
    debugger.run()
    assert debugger.graph.op_counts().get("Reshape", 0) == reshapes
    assert_same_results(debugger, tmp_path)


def test_facts_follow_the_calls(load):
    debugger = load((TWO + RESHAPE).format("3,2"), passes=["default", "inline-functions"])
    before = fact(debugger, "a")
    debugger.edit.reconnect(debugger.node("z").id, 0, "x")
    assert fact(debugger, "a") == fact(debugger, "x") != before
    debugger.undo()
    assert fact(debugger, "a") == before


@pytest.mark.parametrize(
    "body",
    [
        "b = Transpose<perm: ints = @perm>(a) c = Transpose<perm = [1, 0]>(b)",
        "b = Transpose<perm: ints = @perm>(a) c = Transpose(b)",
        "b = Transpose<perm: ints = @perm>(a) t = Transpose(a) c = Sub(b, t)",
        "b = Gemm<alpha: float = @k>(a, a) t = Constant<value_float = 3.0>() c = Mul(b, t)",
        "t = Constant<value_float: float = @k>() b = Neg(t) c = Mul(a, b)",
        "t = Constant<value_float = -2.0>() b = Elu<alpha: float = @k>(t) c = Mul(a, b)",
        "b = Cast<to: int = @to>(a) c = Cast<to = 1>(b)",
        "t = Sigmoid(a) b = HardSigmoid<alpha: float = @k>(t) c = Mul(t, b)",
    ],
)
def test_an_attribute_that_calls_set_is_not_taken_for_absent(load, tmp_path, body):
    debugger = load(f"""g (float[3,3] x) => (float[3,3] y, float[3,3] z) {{
        y = own.F<perm = [0, 1], k = 1.0, to = 1>(x) z = own.F<perm = [1, 0], k = 2.5, to = 6>(x) }}
        {OWN} F <perm, k, to> (a) => (c) {{ {body} }}""")
    assert all(step.status == "applied" for step in debugger.run())
    assert any(node.references for node in debugger.graph)
    assert_same_results(debugger, tmp_path)


def test_an_input_that_a_call_leaves_out_is_not_moved(load):
    @rule(op("Gemm"))
    def split_bias(m, edit):
        a, b, bias = m.root.inputs
        edit.replace(m.root, "Add", edit.add("MatMul", a, b), bias)

    text = f"""g (float[3,3] x) => (float[3,3] y, float[3,3] z) {{ y = own.F(x, x) z = own.F(x) }}
        {OWN} F (a, bias) => (c) {{ c = Gemm(a, a, bias) }}"""
    debugger = load(text, rules=[split_bias], passes=["split-bias"])
    assert debugger.run() == []
    assert 'leaves out its input "bias"' in debugger.explain("split-bias", "c").reason


def test_the_interface_and_uncalled_functions_stay(load, tmp_path):
    debugger = load(f"""g (float[3] x) => (float[3] y) {{ y, unread = own.F(x, x) }}
        {OWN} F (a, idle) => (c, d) {{ b = Identity(a) c = Tanh(b) d = Neg(a) dead = Abs(a) }}
        {OWN} Spare (a) => (b) {{ b = own.Spare(a) }}""")
    assert fact(debugger, "idle") == fact(debugger, "x")
    debugger.run()
    debugger.save(tmp_path / "out.onnx")
    function, spare = onnx.load(tmp_path / "out.onnx").functions
    assert (function.input, function.output, spare.name) == (["a", "idle"], ["c", "d"], "Spare")
    assert [node.op_type for node in function.node] == ["Tanh", "Neg"]


def test_a_check_runs_on_the_tensors_of_the_last_call_too(load):
    @rule(op("Abs"))
    def drop_abs(m, edit):
        edit.replace_uses(m.root, m.root.input())

    text = f"""g (float[8] x) => (float[8] y, float[8] z) {{
        p = Exp(x) n = {{}}(p) y = own.F(p) z = own.F(n) }}
        {OWN} F (a) => (c) {{ b = Abs(a) c = Tanh(b) }}"""
    for second, verdict in (("Sqrt", "exact"), ("Neg", "differs")):
        debugger = load(text.replace("{}", second), rules=[drop_abs], passes=["drop-abs"])
        debugger.step()
        assert debugger.check(1).verdict == verdict


@pytest.mark.parametrize(
    ("calls", "culprit"),
    [
        ("u = own.F<p = 1.0>(x, one) y = own.F<p = 1.0>(u, one) z = own.F<p = 1.0>(w, one)", ""),
        ("u = own.F<p = 1.0>(x, one) y = own.F<p = 1.0>(u, two) z = own.F<p = 1.0>(w, one)", "y"),
        ("y = own.F<p = 1.0>(x, one) z = own.F<p = 0.5>(w, one)", "z"),
        ("y = own.F<p = 1.0>(x, one) z = own.H<q = 1.0>(w, two)", "z > inner"),
        ("y = own.H<q = 1.0>(x, one) z = own.H<q = 0.5>(w, one)", "z > inner"),
    ],
)
def test_a_check_runs_each_call_with_its_own_tensors_and_attributes(load, calls, culprit):
    @rule(op("LeakyRelu", op("Mul", role="scale")))
    def drop_both(m, edit):
        edit.replace_uses(m.root, m.scale.input(0))

    text = f"""{TWO.format("3,2")} <float one = {{1}}, float two = {{2}}> {{ {calls} }}
        {OWN} F <p> (a, k) => (d) {{ b = Mul(a, k) c = LeakyRelu<alpha: float = @p>(b) d = Neg(c) }}
        {OWN} H <q> (a, k) => (inner) {{ inner = own.F<p: float = @q>(a, k) }}"""
    debugger = load(text, rules=[drop_both], passes=["drop-both"])
    debugger.step()
    check = debugger.check(1)
    assert check.verdict == debugger.check_whole().verdict == ("differs" if culprit else "exact")
    assert check.reason.partition("in the call ")[2] == culprit


def test_a_check_says_when_it_left_calls_out(load):
    calls = " ".join(f"t{at + 1} = own.F(t{at})" for at in range(40))
    debugger = load(f"""g (float[4] t0) => (float[4] t40) {{ {calls} }}
        {OWN} F (a) => (c) {{ b = Identity(a) c = Neg(b) }}""")
    debugger.step()
    assert debugger.check(1).reason == "in the first 32 calls"


def test_a_check_does_not_make_up_a_constant_that_every_call_passes(load):
    debugger = load(f"""{TWO.format("3,2")} <bool yes = {{1}}> {{
        y = own.F(x, yes) z = own.F(w, yes) }}
        {OWN} F (a, c) => (b) {{ b = If<
            then_branch = t () => (float[?,?] o) {{ o = Tanh(a) }},
            else_branch = e () => (float[?,?] n) {{ n = Neg(a) }}>(c) }}""")
    assert debugger.step().pass_name == "inline-constant-if"
    assert debugger.check(1).verdict == "exact"


def test_a_random_op_in_a_function_draws_the_same_after_a_step_beside_it(load):
    debugger = load(f"""g (float[4] x) => (float[4] y) {{ y = own.F(x) }}
        {OWN} F (a) => (c) {{ b = Identity(a) r = RandomUniformLike(b) c = Add(r, b) }}""")
    assert debugger.step().pass_name == "remove-identity"
    assert debugger.check_whole().verdict == "exact"


def test_a_function_reads_nothing_from_outside_and_keeps_its_name(load):
    debugger = load((TWO + RESHAPE).format("2,3"))
    with pytest.raises(EditError, match="outside its body"):
        debugger.edit.reconnect("same", 0, "x")
    with pytest.raises(EditError, match="calls go by"):
        debugger.edit.rename("own.F", "other")
    with pytest.raises(EditError, match="still calls"):
        debugger.edit.delete("own.F")


def test_only_a_trace_with_functions_is_of_format_2(load, tmp_path):
    plain = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
    for text, version in ((plain, 1), ((TWO + RESHAPE).format("2,3"), 2)):
        debugger, trace = load(text), tmp_path / "t.passlens"
        debugger.run()
        debugger.save_trace(trace)
        with zipfile.ZipFile(trace) as archive:
            assert json.loads(archive.read("passlens.json")) == {"format": version}
        again = passlens.load(trace)
        assert again.graph.op_counts() == debugger.graph.op_counts()
        assert_same_results(again, tmp_path)


def test_a_diff_can_bring_a_function_in(load, tmp_path):
    load((TWO + RESHAPE).format("2,3")).save(tmp_path / "with.onnx")
    load(TWO.format("2,3") + "{ y = Tanh(x) z = Tanh(w) }")
    for pair in (("in.onnx", "with.onnx"), ("with.onnx", "in.onnx")):
        found = passlens.diff(*(tmp_path / name for name in pair), verify=True)
        assert (found.first_difference, found.bisection.check.passed) == (None, True)


def test_a_step_in_an_uncalled_function_says_what_it_was_checked_on(load):
    debugger = load(f"""g (float[3] x) => (float[3] y) {{ y = Neg(x) }}
        {OWN} Spare (a) => (c) {{ b = Identity(a) c = Tanh(b) }}""")
    assert debugger.step().pass_name == "remove-identity"
    assert "on generated tensors" in debugger.check(1).reason


def test_overloads_types_and_opsets_are_saved_as_they_were_read(tmp_path):
    model = onnx.parser.parse_model(f"""{HEADER} g (float[3] x) => (float[3] y) {{
        t = own.F:slow(x) y = own.F:fast<k = 2.0>(t) }}
        <domain: "own", overload: "slow", opset_import: ["" : 17]>
        F (a) => (c) <float[N] b> {{ b = Abs(a) c = Tanh(b) }}
        <domain: "own", overload: "fast", opset_import: ["" : 18]>
        F <k: float = 0.5> (a) => (c) {{ c = Elu<alpha: float = @k>(a) }}""")
    debugger = passlens.load(model)
    assert list(debugger.graph.functions) == ["own.F:slow", "own.F:fast"]
    debugger.save(tmp_path / "out.onnx")
    assert list(onnx.load(tmp_path / "out.onnx").functions) == list(model.functions)


def test_a_cut_keeps_the_functions_that_it_calls(load, tmp_path):
    debugger = load((TWO + RESHAPE).format("2,3"))
    debugger.edit.keep_up_to("y")
    debugger.save(tmp_path / "out.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "out.onnx")
    (result,) = session.run(None, {"x": np.ones((2, 3), "f4")})
    np.testing.assert_allclose(result, np.full((2, 3), np.tanh(1)), rtol=1e-6)

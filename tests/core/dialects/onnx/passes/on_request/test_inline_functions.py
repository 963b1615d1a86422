import numpy as np
import pytest

from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.passes.on_request import inline_functions
from tests.onnx_models import assert_refused, assert_rewrites, debugger_from_text

PASS = "inline-functions"
LOCAL = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def model(body, *functions):
    return f"""<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float[N,4] x, bool c) => (float[N,4] y) {{ {body} }} {" ".join(functions)}"""


def test_functions_leave_only_when_the_pass_has_run():
    debugger = assert_rewrites(PASS, inline_functions.example, {"Mul": 1, "Sigmoid": 1})
    saved = debugger.to_onnx()
    assert (len(saved.functions), len(saved.opset_import)) == (0, 1)
    debugger = debugger_from_text(inline_functions.example)
    debugger.run()
    assert len(debugger.to_onnx().functions) == 1


def test_references_defaults_and_nested_calls():
    text = model(
        "a = local.Outer<k=0.5>(x) b = local.Inner(a) y = local.Outer(b)",
        f"""{LOCAL} Outer <k> (p) => (q)
            {{ t = Elu<alpha: float = @k>(p) q = local.Inner<s=3.0>(t) }}""",
        f"""{LOCAL} Inner <s: float = 2.0> (p) => (q)
            {{ t = Constant<value_float: float = @s>() q = Mul(p, t) }}""",
    )
    assert len(assert_rewrites(PASS, text, {"Elu": 2, "Mul": 3}).steps) == 5


def test_omitted_inputs_and_outputs():
    text = model(
        'm = Constant<value_float=1.0>() y = local.F(x, "", m)',
        f"{LOCAL} F (p, low, high) => (q, r) {{ q = Clip(p, low, high) r = Neg(p) }}",
    )
    debugger = debugger_from_text(text, passes=[PASS])
    debugger.run()
    assert debugger.graph.op_counts() == {"Clip": 1}
    # onnxruntime cannot run the original, since it wants every output of a call named.
    runtime = start_runtime(debugger.to_onnx().SerializeToString())
    (y,) = runtime.run(None, {"x": np.array([[-5, 0, 1, 5]], "f4"), "c": np.array(True)})
    assert y.tolist() == [[-5, 0, 1, 1]]


def test_overloads():
    header = '<domain: "local", overload: "{}", opset_import: ["" : 18]>'
    text = model(
        "a = local.F:one(x) y = local.F:two(a)",
        header.format("one") + "F (p) => (q) { q = Neg(p) }",
        header.format("two") + "F (p) => (q) { q = Relu(p) }",
    )
    assert_rewrites(PASS, text, {"Neg": 1, "Relu": 1})


def test_bodies_in_functions_and_calls_in_bodies():
    text = model(
        "a = local.F<k=0.3>(x, c) y = local.F<k=0.7>(a, c)",
        f"""{LOCAL} F <k> (p, c) => (q) {{
            unread = If(c) <then_branch = t () => (float[N,4] u) {{ u = Abs(p) }},
                else_branch = e () => (float[N,4] v) {{ v = Abs(p) }}>
            q = If(c) <then_branch = t () => (float[N,4] x) {{ x = Elu<alpha: float = @k>(p) }},
                else_branch = e () => (float[N,4] z) {{ z = local.G(p) }}> }}""",
        f"{LOCAL} G (p) => (q) {{ q = Neg(p) }}",
    )
    assert_rewrites(PASS, text, {"Elu": 2, "If": 2, "Neg": 2})


def test_a_functions_own_imports_join_the_models():
    function = """<domain: "local", opset_import: ["" : 17, "ai.onnx.ml" : 1]>
        F (p) => (q) { t = Relu(p) q = ai.onnx.ml.Binarizer(t) }"""
    debugger = debugger_from_text(model("y = local.F(x)", function), passes=[PASS])
    debugger.run()
    imports = {entry.domain: entry.version for entry in debugger.to_onnx().opset_import}
    assert imports == {"": 18, "ai.onnx.ml": 1}


@pytest.mark.parametrize(
    ("function", "because"),
    [
        (f"{LOCAL} F (p) => (q) {{ q = local.F(p) }}", "calls itself"),
        (f"{LOCAL} F (p) => (q) {{ q = Add(p, x) }}", "nothing produces"),
        ('<domain: "local", opset_import: ["" : 11]> F (p) => (q) { q = Softmax(p) }', "opset 11"),
    ],
)
def test_refusals(function, because):
    assert_refused(PASS, model("y = local.F(x)", function), because)

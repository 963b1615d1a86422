import numpy as np
import onnx
import pytest

import passlens
from passlens.core.dialects.onnx.files import from_proto
from passlens.core.diff import same_graph
from tests.onnx_models import model_from_text


def model(body, opset=18, ends="(float[2,2,2] x) => (float[2,2,2] y)", more=""):
    return model_from_text(f"g {ends} {{ {body} }} {more}", opset)


def number(name, value):
    return f"{name} = Constant <value = float {{{value}}}> ()"


def sound_steps(before, after, **options):
    debugger = passlens.load(before, against=after, **options)
    steps = debugger.run()
    target = passlens.load(after).graph
    assert same_graph(debugger.graph, target)
    assert same_graph(from_proto(debugger.to_onnx()), target)
    checks = [debugger.check(at + 1) for at in range(len(steps))]
    debugger.close()
    assert [str(check) for check in checks if not check.passed] == []
    return steps


def test_spelling_is_no_change():
    before = model(f"{number('c', 2)} a = Mul(x, c) y = Softmax(a)")
    ends = "(float[2,2,2] x) => (float[2,2,2] y) <float k = {2}>"
    assert not passlens.diff(before, model("b = Mul(x, k) y = Softmax <axis = -1> (b)", ends=ends))


def test_an_attribute_is_a_change():
    before, after = (model(f"a = Softmax <axis = {axis}> (x) y = Neg(a)") for axis in (1, 2))
    found = passlens.diff(before, after, verify=True)
    assert (found.removed, found.added, found.changed) == ((), (), ("a",))
    assert found.first_difference == "a"


def test_a_name_does_not_pair_different_ops():
    found = passlens.diff(model("a = Relu(x) y = Neg(a)"), model("a = Abs(x) y = Neg(a)"))
    assert (found.removed, found.added, found.changed) == (("a",), ("a",), ())


def test_a_shared_constant_joins_no_steps():
    before = model(f"{number('c', 1)} a = Mul(x, c) b = Sin(a) d = Cos(b) e = Div(d, c) y = Neg(e)")
    first, second = sound_steps(before, model("b = Sin(x) d = Cos(b) y = Neg(d)"))
    assert [node.label for node in first.delta.removed] == ["a"]
    assert {node.label for node in second.delta.removed} == {"e", "c"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            f"{number('c', 2)} {number('k', 3)} a = Mul(x, c) b = Mul(a, k) y = Sin(b)",
            f"{number('c', 6)} a = Mul(x, c) y = Sin(a)",
        ),
        (
            f"{number('c', 2)} {number('k', 3)} a = Mul(x, c) b = Relu(a) y = Mul(b, k)",
            f"{number('c', 6)} {number('k', 1)} a = Mul(x, c) b = Relu(a) y = Mul(b, k)",
        ),
        (
            "t = Transpose(x) a = Relu(t) b = Sin(a) c = Cos(b) u = Transpose(c) y = Neg(u)",
            "a = Relu(x) b = Sin(a) c = Cos(b) y = Neg(c)",
        ),
        ("a = Neg(x) b = Transpose(a) y = Sin(b)", "b = Transpose(x) a = Neg(b) y = Sin(a)"),
    ],
    ids=["folded", "scale moved", "transposes cancel", "swapped"],
)
def test_changes_that_need_each_other_are_one_step(before, after):
    assert len(sound_steps(model(before), model(after))) == 1


def test_a_step_that_builds_on_another_waits_for_it():
    before = model("a = Shape(x) p = Reshape(x, a) s = Sin(x) b = Shape(s) y = Reshape(p, b)")
    target = "c = Constant <value = int64[3] {2, 2, 2}> ()"
    debugger = passlens.load(before, against=model(f"{target} p = Reshape(x, c) y = Reshape(p, c)"))
    first, second = debugger.matches("diff")
    with pytest.raises(passlens.PasslensError, match="builds on the change at a"):
        debugger.apply(second)
    debugger.skip(first)
    assert debugger.run() == []


BRANCHES = """y = If (c) <then_branch = t () => (float[2] p) {{ {} }},
    else_branch = e () => (float[2] q) {{ q = Neg(x) }}>"""


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("other", [BRANCHES.format("p = Relu(x)"), "y = Relu(x)"])
def test_bodies(other, backwards):
    ends = "(float[2] x) => (float[2] y) <bool c = {1}>"
    models = [model(text, ends=ends) for text in (BRANCHES.format("i = Abs(x) p = Relu(i)"), other)]
    before, after = models[::-1] if backwards else models
    debugger = passlens.load(before, against=after)
    assert len(debugger.run()) == 1
    assert same_graph(from_proto(debugger.to_onnx()), from_proto(after))


def test_another_opset_is_one_step_and_is_checked():
    before, after = (model("y = Softmax <axis = 1> (x)", opset) for opset in (11, 13))
    found = passlens.diff(before, after, verify=True)
    assert found.notes == ("opset ai.onnx 11 to 13",)
    assert found.first_difference == "y"


def with_function(body, op):
    header = '<ir_version: 8, opset_import: ["" : 18, "own" : 1]>'
    function = f'<domain: "own", opset_import: ["" : 18]> f (p) => (q) {{ q = {op}(p) }}'
    return model_from_text(f"{header} g (float[2,2,2] x) => (float[2,2,2] y) {{{body}}} {function}")


def test_functions():
    before = with_function("a = own.f(x) b = Sin(a) y = own.f(b)", "Relu")
    assert len(sound_steps(before, model("a = Relu(x) b = Sin(a) y = Relu(b)"))) == 2
    after = with_function("a = own.f(x) b = Sin(a) y = own.f(b)", "Abs")
    found = passlens.diff(before, after, verify=True)
    assert (found.removed, found.added, found.first_difference) == (("q",), ("q",), "q")


@pytest.mark.parametrize(
    "ends",
    [
        "(float[2] z, float[2] x) => (float[2] y)",
        "(float[2] x, float[1] z) => (float[2] y)",
        "(float[2] w, float[2] x, float[2] z) => (float[2] a, float[2] y)",
    ],
)
def test_the_interface(ends):
    body = "a = Neg(x) y = Add(a, z)"
    before = model(body, ends="(float[2] x, float[2] z) => (float[2] y)")
    after = model(body, ends=ends)
    assert passlens.diff(before, after)
    debugger = passlens.load(before, against=after)
    debugger.run()
    graph = debugger.to_onnx().graph
    assert (graph.input, graph.output) == (after.graph.input, after.graph.output)


def test_dead_nodes_of_the_other_model_stay():
    after = model("dead = Sin(x) y = Neg(x)")
    assert len(sound_steps(model("y = Neg(x)"), after)) == 1


def optimised(tool, source, target):
    if tool == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(target)
        onnxruntime.InferenceSession(source, options)
    elif tool == "onnxslim":
        onnx.save(pytest.importorskip(tool).slim(onnx.load(source)), target)
    else:
        onnx.save(pytest.importorskip(tool).simplify(onnx.load(source))[0], target)
    return target


@pytest.mark.parametrize("tool", ["onnxruntime", "onnxslim", "onnxsim"])
@pytest.mark.parametrize("name", ["ocr_cls", "silero"])
def test_other_tools_raise_no_false_alarm(name, tool, real_models, tmp_path):
    before = real_models / f"{name}.onnx"
    after = optimised(tool, before, tmp_path / "after.onnx")
    steps = sound_steps(before, after, feeds=before.with_suffix(".npz"))
    assert max(len(step.nodes) for step in steps) < 20


def test_a_renamed_model_and_one_altered_weight(real_models):
    path = real_models / "minilm.onnx"
    other = onnx.load(path)
    graph = other.graph
    weight = [each for each in graph.initializer if len(each.dims) == 2][9]
    (reader,) = (node.name for node in graph.node if weight.name in node.input)
    inner = [*(each.name for each in graph.initializer), *(o for n in graph.node for o in n.output)]
    inner = [name for name in inner if name not in {each.name for each in graph.output}]
    names = dict(zip(inner, reversed(inner), strict=True))
    for at, node in enumerate(graph.node):
        node.name = f"node{at}"
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    for each in (*graph.initializer, *graph.value_info):
        each.name = names.get(each.name, each.name)
    assert not passlens.diff(path, other)
    values = onnx.numpy_helper.to_array(weight) + np.float32(0.01)
    weight.CopyFrom(onnx.numpy_helper.from_array(values, weight.name))
    found = passlens.diff(path, other, verify=True, feeds=path.with_suffix(".npz"))
    assert (found.removed, found.added, found.changed) == ((), (), (reader,))
    assert found.first_difference == reader

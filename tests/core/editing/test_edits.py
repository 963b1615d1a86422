import numpy as np
import onnx
import onnxruntime
import pytest

from passlens import PasslensError, load
from passlens.core.editing.literals import parse_sizes

TEXT = """
g (float[2,3] x) => (float[2,3] y)
<float k = {2}, int64[2] target = {2, 3}, float[2,3] b>
{
  [scale] a = Mul(x, k)
  [relu] b = Relu(a)
  [shift] c = Add(b, k)
  [soft] d = Softmax<axis=1>(c)
  [shape] y = Reshape(d, target)
}"""
X = np.array([[-1, 2, 5], [3, -4, 0.5]], np.float32)


def softmax(values, axis=1):
    return np.exp(values) / np.exp(values).sum(axis, keepdims=True)


def run(debugger, **feeds):
    model = debugger.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds or {"x": X}), strict=True))


B = np.maximum(X * 2, 0)
Y = softmax(B + 2)
EDITS = {
    "bypass": (lambda e: e.bypass("relu"), {"y": softmax(X * 2)}),
    "bypass the last": (lambda e: e.bypass("shape"), {"y": Y}),
    "insert": (lambda e: e.insert("b", "Clip", 0, 0.5), {"y": softmax(B.clip(0, 0.5))}),
    "insert as text": (lambda e: e.insert("y", "Sub(1, ...)"), {"y": 1 - Y}),
    "insert and reshape": (lambda e: e.insert("y", "Unsqueeze([0])"), {"y": Y[None]}),
    "insert a cast": (lambda e: e.insert("y", "Cast", to="float16"), {"y": Y.astype("f2")}),
    "insert for one": (lambda e: e.insert("k", "Neg", reader="scale"), {"y": softmax(B - 2 * X)}),
    "reconnect": (lambda e: e.reconnect("soft", 0, "x"), {"y": softmax(X)}),
    "attribute": (lambda e: e.set_attribute("soft", "axis", "0"), {"y": softmax(B, 0)}),
    "shared constant": (lambda e: e.set_constant("k", 1), {"y": softmax(B / 2)}),
    "own constant": (
        lambda e: e.set_constant("k", "[1,2,3]", "shift"),
        {"y": softmax(B + np.arange(1, 4))},
    ),
    "new target": (lambda e: e.set_constant("target", [6]), {"y": Y.reshape(6)}),
    "rename output": (lambda e: e.rename("y", "<out>"), {"<out>": Y}),
    "mark": (lambda e: e.mark_output("b"), {"y": Y, "b": B}),
    "mark as": (lambda e: e.mark_output("relu", "more"), {"y": Y, "more": B}),
    "keep": (lambda e: e.keep_up_to("b"), {"b": B}),
    "cut the head": (lambda e: e.cut("scale", "relu"), {"b": B}),
    "shape": (lambda e: e.set_input_shape("x", "n,3"), {"y": Y}),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_gives_a_valid_model_and_can_be_checked_and_undone(name):
    change, expected = EDITS[name]
    debugger = load(TEXT)
    original = debugger.graph.fork()
    assert change(debugger.edit).manual
    results = run(debugger)
    assert list(results) == list(expected)
    for output, values in expected.items():
        assert results[output].shape == values.shape
        np.testing.assert_allclose(results[output], values, rtol=1e-3, atol=1e-6)
    differs = "y" in expected and not np.array_equal(expected["y"], Y)
    assert (debugger.check(1).verdict == "differs") == differs
    debugger.undo()
    assert debugger.graph == original
    debugger.close()


REFUSALS = {
    "still reads it": lambda e: e.delete("relu"),
    "read itself": lambda e: e.reconnect("scale", 0, "c"),
    'name "a" is taken': lambda e: e.rename("y", "a"),
    'name "relu" is taken': lambda e: e.rename("scale", "relu"),
    "cannot be empty": lambda e: e.rename("x", " "),
    'did you mean "Relu"': lambda e: e.insert("a", "Rellu"),
    "not in opset 21": lambda e: e.insert("a", "RMSNormalization"),
    'no attribute "axes"': lambda e: e.set_attribute("soft", "axes", 1),
    "takes a whole number": lambda e: e.set_attribute("soft", "axis", "0.5"),
    "soft could not run": lambda e: e.set_attribute("soft", "axis", 7),
    "takes 2 inputs, not 1": lambda e: e.insert("a", "Mul"),
    "takes 1 input, not 2": lambda e: e.reconnect("relu", 1, "x"),
    "needs the attribute to": lambda e: e.insert("a", "Cast"),
    "without input 0": lambda e: e.reconnect("shift", 0, None),
    "shift could not run": lambda e: e.reconnect("shift", 1, "target"),
    "scale could not run": lambda e: e.set_constant("k", [1, 2]),
    "shape could not run": lambda e: e.set_constant("target", [5]),
    "int64 cannot hold": lambda e: e.set_constant("target", [1.5, 4]),
    "is not a value": lambda e: e.set_constant("k", "1 +"),
    "differ in length": lambda e: e.set_constant("k", "[[1], [1, 2]]"),
    "not a stored constant": lambda e: e.set_constant("a", 1),
    "a shape is written": lambda e: e.set_input_shape("x", "2,-3"),
    "no output": lambda e: e.unmark_output("y"),
    "already": lambda e: e.mark_output("y"),
    "change nothing": lambda e: e.set_constant("k", 2),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_an_invalid_edit_is_refused_and_changes_nothing(reason):
    debugger = load(TEXT)
    original = debugger.graph.fork()
    with pytest.raises(PasslensError, match=reason):
        REFUSALS[reason](debugger.edit)
    assert debugger.graph == original
    assert debugger.steps == []


def test_a_cut_from_the_middle_has_typed_ends():
    debugger = load(TEXT)
    debugger.edit.cut("relu", "shift")
    np.testing.assert_array_equal(run(debugger, a=X * 2)["c"], B + 2)
    assert debugger.check(1).verdict != "differs"
    debugger.close()


def test_an_unread_branch_stays_until_it_is_deleted():
    debugger = load(TEXT)
    debugger.edit.reconnect("soft", 0, "a")
    assert debugger.graph.op_count == 5
    debugger.edit.delete("relu", "shift")
    assert debugger.graph.op_counts() == {"Mul": 1, "Reshape": 1, "Softmax": 1}


def test_new_names_are_saved():
    debugger = load(TEXT)
    for old, new in (("x", "image"), ("relu", "act"), ("b", "active"), ("k", "two")):
        debugger.edit.rename(old, new)
    np.testing.assert_allclose(run(debugger, image=X)["y"], Y, rtol=1e-5)
    graph = debugger.to_onnx().graph
    assert (graph.node[1].name, graph.node[1].output) == ("act", ["active"])
    assert graph.initializer[0].name == "two"


def test_stated_shapes_follow_an_input_and_a_later_error_is_told():
    debugger = load(TEXT)
    assert "shape cannot run now" in debugger.edit.set_input_shape("x", [4, 3]).reason
    debugger.edit.set_constant("target", [-1, 3])
    assert debugger.edit.problems() == {}
    debugger.undo()
    debugger.undo()
    debugger.edit.bypass("shape")
    debugger.edit.set_input_shape("x", ["batch", 3])
    graph = debugger.to_onnx().graph
    assert graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert not graph.value_info
    assert run(debugger, x=np.ones((7, 3), "f4"))["y"].shape == (7, 3)


def test_a_size_that_gets_another_name_is_no_longer_stated_by_the_old():
    debugger = load("""
        g (float[n] x, float[n] z) => (float[n] y, float[n] w) <float[n] a, float[n] b>
        { a = Abs(x)  y = Neg(a)  b = Abs(z)  w = Neg(b) }""")
    debugger.edit.set_input_shape("x", "m")
    assert [each.name for each in debugger.to_onnx().graph.value_info] == ["b"]
    assert run(debugger, x=X[0], z=X[:, 0])["y"].shape == (3,)


def test_matches_follow_an_edit():
    debugger = load(TEXT)
    assert debugger.matches("remove-identity") == []
    debugger.edit.insert("a", "Identity")
    assert len(debugger.matches("remove-identity")) == 1


def test_a_constant_node_and_a_body_are_edited():
    debugger = load("""
        g (float[2,3] x, bool c) => (float[2,3] y) {
          k = Constant<value_float=2.0>()
          a = Abs(x)
          [choice] y = If(c)<
            then_branch = t () => (float[2,3] p) { [inner] p = Mul(a, k) },
            else_branch = e () => (float[2,3] q) { q = Neg(a) }>
        }""")
    debugger.edit.set_constant("k", 3)
    debugger.edit.insert("p", "Add(1)")
    with pytest.raises(PasslensError, match="inside a body"):
        debugger.edit.mark_output("q")
    debugger.edit.cut("choice")
    np.testing.assert_array_equal(run(debugger, a=X, c=np.array(True))["y"], X * 3 + 1)


RESIZE = """g (float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] by = {1, 1, 2, 2}>
{ y = Resize(x, , by) }"""


@pytest.mark.parametrize("typed", [1, "1", "0.5", "true", "[1, 2]"])
def test_a_text_attribute_takes_no_number(typed):
    with pytest.raises(PasslensError, match="mode takes text, not"):
        load(RESIZE).edit.set_attribute("y", "mode", typed)


@pytest.mark.parametrize(("typed", "held"), [("cubic", "cubic"), ('"1"', "1"), ("i,j", "i,j")])
def test_a_text_attribute_takes_words_and_whatever_is_quoted(typed, held):
    debugger = load("""<ir_version: 9, opset_import: ["" : 20]>
        g (string[2] x) => (bool[2] y) { y = RegexFullMatch<pattern = "a">(x) }""")
    debugger.edit.set_attribute("y", "pattern", typed)
    assert debugger.node("y").attrs["pattern"] == held
    step = debugger.edit.insert("x", f"StringNormalizer(locale={held!r})")
    assert [node.attrs["locale"] for node in step.delta.added if node.attrs] == [held]


@pytest.mark.parametrize("typed", ["4x3", "4X3", "4\N{MULTIPLICATION SIGN}3", "[4, 3]", "4 3"])
def test_a_shape_is_typed_in_many_ways(typed):
    assert parse_sizes(typed) == [4, 3]

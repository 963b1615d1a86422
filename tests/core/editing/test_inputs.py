"""Adding an input, fixing one, and giving types to a cut, in each dialect."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from passlens import PasslensError, load, op, rule
from passlens.core.debugger import internals
from passlens.core.graph import Kind, Value
from passlens.core.graph.ends import model_inputs, model_outputs
from passlens.core.verify.engines import Engines
from tests.core.dialects.tensorflow.files.graphs import const, node, placeholder
from tests.core.dialects.tflite import models
from tests.core.dialects.torch.files import archives

MASKED = """g (float[1,4] x) => (float[1,4] y) <float[1,4] mask = {1, 0, 1, 0}> {
    [act] r = Relu(x)  [mul] y = Mul(r, mask) }"""
UNTYPED = """<opset_import: ["" : 18, "acme" : 1]> g (float[1,4] x) => (float[1,4] y) {
    [odd] t = acme.Odd(x)  [act] y = Relu(t) }"""
FLOAT = "type: DT_FLOAT"


def _written(path, content):
    path.write_bytes(content)
    return path


def _torch(folder):
    archives.write(folder / "m.pt2", archives.members(archives.relus()))
    return folder / "m.pt2"


MAKERS = {
    "onnx": lambda folder: _written(folder / "m.onnxtxt", MASKED.encode()),
    "tensorflow": lambda folder: _written(
        folder / "m.pbtxt",
        (
            placeholder("x", 1, 4)
            + node("r", "Relu", "x", T=FLOAT)
            + const("k", "DT_FLOAT", (), "float_val: 2")
            + node("y", "Mul", "r", "k", T=FLOAT)
        ).encode(),
    ),
    "openvino": lambda folder: Path(__file__).parents[1] / "verify" / "swish.xml",
    "tflite": lambda folder: _written(folder / "m.tflite", models.relus()),
    "torch": _torch,
}


ENGINES = {}  # by whether they run torch; the tests share their child processes


@pytest.fixture(scope="module", autouse=True)
def engines():
    ENGINES[False] = Engines()
    yield
    while ENGINES:
        ENGINES.popitem()[1].close()


@pytest.fixture(params=MAKERS)
def debugger(request, tmp_path):
    if request.param == "torch" and True not in ENGINES:
        ENGINES[True] = Engines(python=Path(request.getfixturevalue("torch_python")))
    with closing(load(MAKERS[request.param](tmp_path))) as opened:
        yield opened


def reopened(debugger, folder):
    path = folder / f"edited{internals(debugger).path.suffix}"
    debugger.save(path)
    again = load(path)
    assert (again.faults(), again.edit.problems()) == ([], {})
    return again


def inputs(debugger):
    facts = internals(debugger).facts
    return {each.label: str(facts(Value(each.id))) for each in model_inputs(debugger.graph)}


def results(debugger, *arrays):
    feed = {each.id: x for each, x in zip(model_inputs(debugger.graph), arrays, strict=True)}
    (row,) = ENGINES[debugger.graph.info.format == "torch"].run(debugger.graph, [feed])
    assert isinstance(row, list), row
    return row


def sample(debugger):
    fact = internals(debugger).facts(Value(model_inputs(debugger.graph)[0].id))
    return np.random.default_rng(0).normal(size=fact.shape.static).astype(fact.dtype)


def test_a_fixed_input_is_a_constant_in_the_saved_model(debugger, tmp_path):
    before, x = inputs(debugger), np.full_like(sample(debugger), 0.5)
    expected = results(debugger, x)
    debugger.edit.fix_input(*before, "0.5")
    again = reopened(debugger, tmp_path)
    assert inputs(again) == {}
    np.testing.assert_array_equal(results(again), expected)
    debugger.undo()
    assert inputs(debugger) == before


def test_an_input_takes_over_the_readers_of_a_tensor(debugger, tmp_path):
    before, x, graph = inputs(debugger), sample(debugger), debugger.graph
    expected = results(debugger, x)
    first = min(graph.successors(model_inputs(graph)[0].id))
    debugger.edit.keep_up_to(first)
    (middle,) = results(debugger, x)
    debugger.undo()
    debugger.edit.add_input("middle", instead_of=first)
    again = reopened(debugger, tmp_path)
    assert list(inputs(again)) == [*before, "middle"]
    assert again.graph.successors(model_inputs(again.graph)[-1].id)
    # A GraphDef marks no outputs, so the input that nothing reads now counts as one.
    np.testing.assert_array_equal(results(again, x, middle)[-1:], expected)
    debugger.undo()
    assert inputs(debugger) == before


def test_a_new_input_can_be_read_by_an_inserted_op(debugger, tmp_path):
    x, dialect = sample(debugger), debugger.graph.info.format
    (name,) = inputs(debugger)
    expected = results(debugger, x * 3)
    debugger.edit.add_input("gain", "float32[1]")
    product = {"openvino": "Multiply", "tflite": "MUL", "torch": "aten.mul"}.get(dialect, "Mul")
    debugger.edit.insert(name, product, "gain")
    again = reopened(debugger, tmp_path)
    assert inputs(again)["gain"] == "float32[1]"
    np.testing.assert_array_equal(results(again, x, np.float32([3])), expected)


def test_a_weight_becomes_an_input_under_its_own_name():
    debugger = load(MASKED)
    debugger.edit.add_input("mask", instead_of="mask")
    assert inputs(debugger) == {"x": "float32[1,4]", "mask": "float32[1,4]"}
    assert not debugger.graph.of_kind(Kind.CONSTANT)


def test_a_fixed_condition_leaves_one_branch(tmp_path):
    debugger = load(Path(__file__).with_name("training_switch.pbtxt"))
    debugger.edit.fix_input("training", "false")
    debugger.run()
    assert not {"Switch", "Merge"} & debugger.graph.op_counts().keys()
    (y,) = results(reopened(debugger, tmp_path), np.float32([[-2, 0, 1, 2]]))
    np.testing.assert_array_equal(y, [[0, 1, 2, 3]])


@pytest.mark.parametrize(
    ("verb", "arguments", "reason"),
    [
        ("add_input", ["x", "float32[1]"], 'the name "x" is taken'),
        ("add_input", ["z"], "give the type of z"),
        ("add_input", ["z", "real[1]"], "a type is written like"),
        ("add_input", ["z", "float32[1;]"], "a shape is written like"),
        ("add_input", ["z", "int32[1,4]", "r"], r"r is float32\[1,4\], so it cannot be int32"),
        ("add_input", ["z", None, "y"], "y is the output y"),
        ("add_input", ["z", None, "x"], "x is an input already"),
        ("fix_input", ["x", [1, 2]], r"x is float32\[1,4\], so it cannot be float32\[2\]"),
        ("fix_input", ["x", "'yes'"], "is not a value of type float32"),
        ("fix_input", ["r", 1], 'no input named "r"'),
    ],
)
def test_a_wrong_input_is_refused(verb, arguments, reason):
    debugger = load(MASKED)
    with pytest.raises(PasslensError, match=reason):
        getattr(debugger.edit, verb)(*arguments)
    assert not debugger.steps


def test_a_cut_takes_the_types_that_are_not_known():
    debugger = load(UNTYPED)
    with pytest.raises(PasslensError, match="the type of t is not known"):
        debugger.edit.cut("act")
    with pytest.raises(PasslensError, match="x is given a type, but the cut is not there"):
        debugger.edit.cut("act", types={"t": "float32[1,4]", "x": "float32[1,4]"})
    debugger.edit.keep_up_to("t", types={"t": "float16[n]"})
    assert str(debugger.graph.of_kind(Kind.OUTPUT)[0].outputs[0].stated) == "float16[n]"
    debugger.undo()
    debugger.edit.cut("act", types={"t": "float[1,4]"})
    np.testing.assert_array_equal(results(debugger, np.float32([[-1, 0, 1, 2]])), [[[0, 0, 1, 2]]])


def test_a_cut_with_a_given_type_is_saved(debugger, tmp_path):
    graph = debugger.graph
    first = min(graph.successors(model_inputs(graph)[0].id))
    second, stated = (
        next(iter(graph.successors(first))),
        str(internals(debugger).facts(Value(first))),
    )
    debugger.edit.cut(second, types={first: stated})
    again = reopened(debugger, tmp_path)
    assert set(inputs(again).values()) == {stated}
    assert len(results(again, *[sample(again)] * len(inputs(again)))) == len(
        model_outputs(again.graph)
    )


def test_a_rule_adds_one_input_and_fixes_another():
    @rule(op("Mul"), name="feed-mask")
    def feed_mask(m, edit):
        if m.root.input(1).const is not None:
            edit.set_input(m.root, 1, edit.input("keep", "float32", [1, "n"]))
            edit.freeze(m.root.input(0).producer.input(0).producer, 2)

    debugger = load(MASKED, rules=[feed_mask])
    debugger.run("feed-mask")
    assert not debugger.check(1).passed
    assert inputs(debugger) == {"keep": "float32[1,n]"}
    np.testing.assert_array_equal(results(debugger, np.float32([[0, 1, 2, 3]])), [[[0, 2, 4, 6]]])

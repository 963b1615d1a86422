import tracemalloc

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import from_array

import passlens
from passlens.core.diff import summarise
from passlens.core.formats import read_model
from tests.onnx_models import model_from_text

LOOKUP = "g (int64[1,4] i) => (float[1,4,8] y) { e = Gather(w, i) y = Neg(e) }"
SCALED = "g (int64[1,4] i) => (float[1,4,8] y) { e = Gather(w, i) m = Mul(e, k) y = Neg(m) }"
MASKED = "g (float[2,4] x) => (float[2,4] y) { e = Where(mask, w, x) y = Neg(e) }"
DENSE = "g (float[2,8] x) => (float[2,8] y) { m = MatMul(x, w) y = Neg(m) }"
MASK = np.array([True, True, False, False])


def model(text, opset=18, **weights):
    made = model_from_text(text, opset)
    made.graph.initializer.extend(from_array(np.asarray(a), name) for name, a in weights.items())
    return made


def table(*shape):
    return np.random.default_rng(0).uniform(1, 2, shape).astype(np.float32)


def edited(array, index, value):
    other = array.copy()
    other[index] = value
    return other


@pytest.mark.parametrize(
    ("shape", "index", "count", "where"),
    [
        ((9, 8), np.s_[7], 8, "in row 7"),
        ((9, 8), np.s_[:, 2:4], 18, "within columns 2 to 3"),
        ((9, 8), np.s_[3, 5], 1, "at [3, 5]"),
        ((3, 4, 8), np.s_[1, 1:3], 16, "within [1, 1:3, :]"),
        ((70_000, 8), np.s_[5::69_000, 0], 2, "within [5:69006, 0]"),
        ((9, 8), np.s_[:], 72, ""),
        ((), (), 1, ""),
    ],
)
def test_a_change_is_counted_placed_and_measured(shape, index, count, where):
    text, w = "g (float[8] x) => (float[] y) { y = Add(x, w) }", table(*shape)
    (change,) = passlens.diff(model(text, w=w), model(text, w=edited(w, index, 0))).weights
    assert (change.name, change.nodes, change.changed, change.where) == ("w", ("y",), count, where)
    assert change.largest == w[index].max()


def test_a_nan_is_told_apart_from_the_largest_change():
    w = table(8, 8)
    after = model(DENSE, w=edited(w, np.s_[0, :2], [np.nan, w[0, 1] + 4]))
    (change,) = passlens.diff(model(DENSE, w=w), after).as_json()["weights"]
    assert (change["changed"], change["not_finite"], change["box"]) == (2, 1, [[0, 0], [0, 1]])
    assert change["largest"] == pytest.approx(4)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_sample_is_aimed_at_a_changed_row(dtype):
    w = (table(5000, 8) * 9).astype(dtype)
    text = LOOKUP if dtype is np.float32 else LOOKUP.replace("float", "int64")
    found = passlens.diff(model(text, w=w), model(text, w=edited(w, 17, 0)), verify=True)
    assert found.first_difference == "e"
    assert '"w" of e, 8 of 40,000 elements changed, in row 17' in found.bisection.summary


@pytest.mark.parametrize("wrong", [False, True])
def test_every_row_of_a_scaled_table_is_looked_up(wrong):
    w = table(5000, 8)
    after = model(LOOKUP, w=edited(2 * w, 4321, 0) if wrong else 2 * w)
    found = passlens.diff(model(SCALED, w=w, k=np.float32(2)), after, verify=True)
    assert found.bisection.check.verdict == ("differs" if wrong else "exact")


def test_a_table_that_loses_its_last_row_differs():
    w = table(5000, 8)
    found = passlens.diff(model(LOOKUP, w=w), model(LOOKUP, w=w[:-1]), verify=True)
    assert not found.bisection.check.passed


@pytest.mark.parametrize("opset", [18, 19])
def test_a_change_that_no_sample_reaches_is_unchecked(opset):
    w = table(2, 4)
    after = model(MASKED, opset, w=edited(w, (1, 3), 9), mask=MASK)
    found = passlens.diff(model(MASKED, w=w, mask=MASK), after, verify=True)
    assert found.as_json()["check"] == "unchecked"
    assert "at [1, 3]" in found.bisection.summary
    assert "no sample's results depend on that" in found.bisection.summary


def test_an_unreached_change_in_the_last_bit_is_rounding():
    w = table(2, 4)
    after = model(MASKED, w=edited(w, (1, 3), np.nextafter(w[1, 3], np.float32(9))), mask=MASK)
    debugger = passlens.load(model(MASKED, w=w, mask=MASK), against=after)
    debugger.run()
    assert debugger.check(1).verdict == "rounding"


def test_the_reader_takes_the_blame_and_not_the_node_that_was_fused_into_it():
    ends, w, b = "g (float[1,8,2,2] x) => (float[1,8,2,2] y)", table(8, 8, 1, 1), table(8)
    before = model(ends + "{ c = Conv(x, w) a = Add(c, b) y = Neg(a) }", w=w, b=b.reshape(8, 1, 1))
    after = model(ends + "{ a = Conv(x, w, b) y = Neg(a) }", w=edited(w, (2, 3), 9), b=b)
    found = passlens.diff(before, after, verify=True)
    assert found.first_difference == "c"
    assert found.bisection.summary.startswith("step 1, diff at c,")
    assert '"w" of c, 1 of 64 elements changed, at [2, 3, 0, 0]' in found.bisection.summary


def test_a_tools_step_is_checked_in_the_same_way():
    w = table(5000, 8)

    @passlens.model_pass()
    def prune(given):
        return model(LOOKUP, w=edited(w, 17, 0))

    debugger = passlens.load(model(LOOKUP, w=w), rules=[prune], passes=["prune"])
    debugger.run()
    assert debugger.check(1).verdict == "differs"
    assert debugger.check(1).weight.where == "in row 17"


def test_weights_in_a_file_are_compared_a_piece_at_a_time(tmp_path):
    w = np.ones((1 << 20, 8), np.float32)
    for name, values in (("a", w), ("b", edited(w, 900_000, 0))):
        path = tmp_path / f"{name}.onnx"
        onnx.save(model(LOOKUP, w=values), path, save_as_external_data=True, location=name)
    graphs = [read_model(tmp_path / f"{name}.onnx") for name in "ab"]
    tracemalloc.start()
    (change,) = (each.measure() for each in summarise(*graphs).weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert change.where == "in row 900000"
    assert peak < w.nbytes / 2


TENSORFLOW = """
node {{ name: "i" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}
  attr {{ key: "shape" value {{ shape {{ dim {{ size: 1 }} }} }} }} }}
node {{ name: "w" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT
  tensor_shape {{ dim {{ size: 2 }} dim {{ size: 500 }} }} float_val: {} }} }} }} }}
node {{ name: "axis" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32
  tensor_shape {{ }} int_val: 1 }} }} }} }}
node {{ name: "y" op: "GatherV2" input: "w" input: "i" input: "axis" }}"""


def test_a_column_of_a_graphdefs_table(tmp_path):
    w, paths = table(2, 500), [tmp_path / "a.pbtxt", tmp_path / "b.pbtxt"]
    for path, values in zip(paths, (w, edited(w, np.s_[:, 17], 0)), strict=True):
        path.write_text(TENSORFLOW.format(values.reshape(-1).tolist()))
    found = passlens.diff(*paths, verify=True)
    assert (found.first_difference, found.weights[0].where) == ("y", "in column 17")

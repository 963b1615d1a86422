import numpy as np
import pytest

from passlens.core.graph import Fact, Layout, Shape, Tensor
from passlens.core.graph.dims import symbol
from passlens.core.inference.call import InferenceError
from passlens.core.inference.squeeze import infer_squeeze

N = symbol("N")


def infer(shape, axes, layout=Layout.NHWC):
    return infer_squeeze(Fact.of(np.dtype("float32"), shape), axes, layout)


@pytest.mark.parametrize(
    ("shape", "axes", "output", "dim"),
    [
        ([N, 1, 1, 5], (1, 2), (N, 5), (0, -1)),
        ([N, symbol("H"), 1, 5], (-2, 2, 1), (N, 5), (0, -1)),
        ([2, 1, 1, 1, 5], (), (2, 5), (0, -1)),
        ([1, 1, 1, 5], (0, 1), (1, 5), (1, 5)),
        ([2, 3], (), (2, 3), (2, 3)),
    ],
)
def test_shape_and_dim(shape, axes, output, dim):
    inferred = infer(shape, axes)
    assert (inferred.output(0).shape, inferred.detail.dim) == (output, dim)


@pytest.mark.parametrize(("shape", "axes"), [(None, (1,)), ([1, 2], None), ([N, 1], ())])
def test_an_unknown_result_keeps_its_type_and_has_a_note(shape, axes):
    inferred = infer(shape, axes)
    assert inferred.output(0) == Fact(np.dtype("float32"))
    assert "unknown" in dict(inferred.notes)["note"]


@pytest.mark.parametrize(("axis", "message"), [(0, "its size is 2"), (-3, "no such axis")])
def test_a_wrong_axis_is_an_error(axis, message):
    with pytest.raises(InferenceError, match=message):
        infer([2, 1], (axis,))


@pytest.mark.parametrize(
    ("layout", "nhwc", "nchw"),
    [(Layout.NHWC, "[2,3,4,5]", "[2,5,3,4]"), (Layout.NCHW, "[2,4,5,3]", "[2,3,4,5]")],
)
def test_the_inspector_gets_dim_in_both_layouts(layout, nhwc, nchw):
    notes = dict(infer([2, 1, 3, 4, 5], (1,), layout).notes)
    assert (notes["dim in NHWC"], notes["dim in NCHW"]) == (nhwc, nchw)


def test_a_constant_is_reshaped_but_not_loaded_until_asked_for():
    loads = []

    def load():
        loads.append(1)
        return np.arange(6).reshape(2, 1, 1, 3)

    fact = Fact.constant(Tensor(np.dtype("int64"), (2, 1, 1, 3), load))
    output = infer_squeeze(fact, (1, 2), Layout.NHWC).output(0)
    assert not loads
    assert output.const.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_symbolic_elements_survive():
    fact = Fact(np.dtype("int64"), Shape([1]), symbolic=(N,))
    assert infer_squeeze(fact, (0,), Layout.NCHW).output(0).elements == (N,)

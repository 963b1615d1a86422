import contextlib
import tempfile
import tracemalloc
import warnings

import ml_dtypes
import numpy as np
import onnx
import pytest

from passlens import const, no_match, op, rule
from passlens.core.debugger import load
from passlens.core.dialects.onnx.files.weights import held_tensor
from passlens.core.graph import Tensor
from tests.onnx_models import model_from_text

ARRAYS = [
    np.arange(6, dtype="f4"),
    np.arange(6000).reshape(2, -1).T,
    np.arange(200_000, dtype="f4").reshape(2, -1).T,
    np.ones(200_000, ml_dtypes.bfloat16),
    np.array([b"a", b"bc"], object),
    np.array(3),
    np.zeros((0, 2)),
]


def meddle(array):
    """Everything that numpy allows on the array, and on those that it is a view of."""
    while isinstance(array, np.ndarray):
        with warnings.catch_warnings(action="ignore"):
            for name, value in (("shape", (array.size, 1)), ("dtype", np.uint8)):
                with contextlib.suppress(TypeError, ValueError, AttributeError):
                    setattr(array, name, value)
        for each in (array.base, array):
            with contextlib.suppress(ValueError, AttributeError):
                each.setflags(write=True)
                each.fill(99)
        array = array.base


@pytest.mark.parametrize("values", ARRAYS, ids=lambda array: f"{array.dtype}{array.shape}")
@pytest.mark.parametrize("read", [True, False])
def test_nothing_done_to_an_array_reaches_the_tensor(values, read):
    given = values.copy(order="K")
    tensor = held_tensor(onnx.numpy_helper.from_array(given)) if read else Tensor.of(given)
    meddle(given)
    for _ in range(3):
        array = tensor.array
        assert not array.flags.writeable
        np.testing.assert_array_equal(array, values, strict=True)
        meddle(array)


@pytest.mark.parametrize("field", ["shape", "dtype", "origin", "problem"])
def test_fields_cannot_be_assigned(field):
    with pytest.raises(AttributeError):
        setattr(Tensor.of([1]), field, None)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_rule_that_reshapes_in_place_changes_only_its_own_array():
    seen = []

    @rule(op("Mul", None, const(role="c")))
    def peek(m, edit):
        seen.append(array := m.c.const)
        array.shape = (2, 1)
        no_match("only looking")

    text = "g (float[2] x) => (float[2] y) <float[2] c = {2, 3}> { y = Mul(x, c) }"
    debugger = load(model_from_text(text), rules=[peek], passes=["peek"])
    debugger.run()
    assert seen[0].shape == (2, 1)
    assert debugger.node("c").data.array.shape == (2,)


def test_large_values_are_not_held_in_memory():
    tracemalloc.start()
    try:
        tensors = [Tensor.of(np.full(1 << 18, at, "f4")) for at in range(8)]
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < tensors[0].nbytes
    assert [set(tensor.array.tolist()) for tensor in tensors] == [{at} for at in range(8)]


def test_without_room_on_disk_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr("passlens.core.graph.storage._SCRATCH_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    np.testing.assert_array_equal(Tensor.of(ARRAYS[2]).array, ARRAYS[2])


def test_changing_a_computed_tensor_does_not_change_what_checks_see():
    debugger = load("g (float[1,2] x) => (float[1,2] y) { a = Neg(x) y = Abs(a) }")
    first = debugger.tensor("a")
    values = first.tolist()
    first.shape = (2, 1)
    first.fill(9)
    assert debugger.tensor("a").tolist() == values
    debugger.close()

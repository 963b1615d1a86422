"""What a file says of its weights beyond their values: names, strides and shared storage."""

import numpy as np
import pytest

import passlens
from passlens.core.dialects.torch.program import Program, unpacked
from tests.core.dialects.torch.calls import calls
from tests.core.dialects.torch.files import archives as a

STORAGE = np.arange(6, dtype="f4").tobytes()


def loaded(folder, steps, **weights):
    return passlens.load(a.write(folder / "m.pt2", a.members(a.program(steps, weights), STORAGE)))


def test_a_weight_is_found_by_its_module_and_its_own_name(tmp_path):
    steps = [a.call("y", "aten.add.Tensor", self="x", other="w")]
    debugger = loaded(tmp_path, steps, w=a.meta((2, 3)))
    for text in ("m.", "m.w"):
        assert [node.name for node in debugger.search(text)] == ["w"]


@pytest.mark.parametrize(("strides", "folds"), [([3, 1], True), ([1, 2], False)])
def test_a_fold_keeps_the_strides_that_a_view_may_need(tmp_path, strides, folds):
    steps = [
        a.call("n", "aten.neg.default", self="w"),
        a.call("s", "aten.mul.Tensor", self="n", other="x"),
        a.call("y", "aten.as_strided.default", self="s", size={"as_ints": [2, 3]}),
    ]
    debugger = loaded(tmp_path, steps, w=a.meta((2, 3), strides))
    debugger.run()
    assert ("n" not in calls(debugger.graph)) == folds


def test_a_check_gets_a_weight_as_the_file_lays_it_out(tmp_path):
    steps = [a.call("y", "aten.add.Tensor", self="x", other="w")]
    graph = loaded(tmp_path, steps, w=a.meta((2, 3), [1, 2])).graph
    (sent,) = map(unpacked, Program(graph).constants.values())
    assert sent.strides == (4, 8)
    assert sent.tolist() == [[0, 2, 4], [1, 3, 5]]


def test_a_write_to_one_buffer_is_seen_through_another_in_its_storage(tmp_path):
    steps = [
        a.call("before", "aten.exp.default", self="v"),
        a.call("write", "aten.add_.Tensor", self="w", other="x"),
        a.call("after", "aten.exp.default", self="v"),
        a.call("y", "aten.sub.Tensor", self="after", other="before"),
    ]
    debugger = loaded(tmp_path, steps, w=a.meta((2, 3)), v=a.meta((2, 3)))
    debugger.run()
    assert calls(debugger.graph) == ["before", "write", "after", "y"]

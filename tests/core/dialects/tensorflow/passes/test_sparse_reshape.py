import numpy as np
import pytest

from passlens.core.graph import Value
from tests.sketch import Sketch, constant, error, source


def sparse(g, old, new):
    old, new = (
        g.input(name, [2], "int64") if sizes is None else g.constant(np.array(sizes, np.int64))
        for name, sizes in [("old", old), ("new", new)]
    )
    indices = g.input("indices", [5, 2], "int64")
    node = g.op("SparseReshape", indices, old, new, name="sparse", outputs=2).node
    return Value(node, 0), Value(node, 1), new


@pytest.mark.parametrize("new", [[3, 4], [3, -1], [-1, 4]])
def test_readers_take_the_inputs_and_the_shared_target_is_untouched(new):
    g = Sketch()
    debugger = g.debugger(*sparse(g, [3, 4], new))
    debugger.run("sparse-reshape")
    assert "SparseReshape" not in debugger.graph.op_counts()
    assert source(debugger, "out0").name == "indices"
    assert constant(debugger, "out1", 0) == [3, 4]
    assert constant(debugger, "out2", 0) == new


@pytest.mark.parametrize("used", [0, 1])
def test_either_output_may_be_unused(used):
    g = Sketch()
    debugger = g.debugger(sparse(g, [3, 4], [3, -1])[used])
    debugger.run("sparse-reshape")
    assert "SparseReshape" not in debugger.graph.op_counts()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ([3, 4], [2, -1], "its input shape [3,4] and its output shape [2,6] differ"),
        ([3, 4], [-1], "its output shape [12] differ"),
        (None, [3, -1], 'its input shape "old" is unknown'),
        ([3, 4], None, 'its output shape "new" is unknown'),
        ([3, 4], [5, -1], "12 elements do not settle [5,-1]"),
        ([3, 4], [-1, -1], "12 elements do not settle [-1,-1]"),
    ],
)
def test_anything_else_is_an_error_that_says_how_to_go_on(old, new, cause):
    g = Sketch()
    message = error(g.debugger(sparse(g, old, new)[0]), "sparse-reshape")
    assert message.startswith("sparse ")
    assert cause in message
    assert "--keep-going or --skip sparse-reshape" in message

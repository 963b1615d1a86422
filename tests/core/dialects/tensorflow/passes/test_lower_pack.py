import pytest

from tests.sketch import Sketch, shape_of, source


@pytest.mark.parametrize(
    ("axis", "shape"), [(0, "[3,4,5]"), (1, "[4,3,5]"), (-1, "[4,5,3]"), (-3, "[3,4,5]")]
)
def test_items_keep_their_order_and_axis(axis, shape):
    g = Sketch()
    a, b = g.input("a", [4, 5]), g.input("b", [4, 5])
    debugger = g.debugger(g.op("Pack", a, b, a, axis=axis, name="pack"))
    debugger.run("lower-pack")
    assert debugger.graph.op_counts() == {"ExpandDims": 2, "ConcatV2": 1}
    items = [source(debugger, source(debugger, "pack", port)).name for port in range(3)]
    assert items == ["a", "b", "a"]
    assert shape_of(debugger, "pack") == shape


def test_one_item_needs_no_concat():
    g = Sketch()
    debugger = g.debugger(g.op("Pack", g.input("a", [4]), name="pack"))
    debugger.run("lower-pack")
    assert debugger.graph.op_counts() == {"ExpandDims": 1}
    assert shape_of(debugger, "pack") == "[1,4]"

import numpy as np
import pytest

from tests.sketch import Sketch, constant, refusal, shape_of, source

ONES = np.ones((1, 1, 3, 1, 2, 1), np.float32)


def upsampled(spread=(-1, 3, 1, 4, 1, 2), ones=ONES, merged=(-1, 9, 8, 2), image=(None, 3, 4, 2)):
    g = Sketch()
    x = g.input("x", image, "float32" if ones is None else ones.dtype)
    ones = g.input("mask", ONES.shape) if ones is None else ones
    product = g.op("Mul", ones, g.op("Reshape", x, spread))
    return g.debugger(g.op("Reshape", product, merged, name="up"))


def test_the_idiom_becomes_one_interpolate_that_samples_at_centres():
    debugger = upsampled()
    debugger.run("nearest-upsampling")
    assert debugger.graph.op_counts() == {"Interpolate": 1}
    assert [constant(debugger, "up", port) for port in (1, 2)] == [[3, 2], [1, 2]]
    assert debugger.node("up").attrs["coordinate_transformation_mode"] == "tf_half_pixel_for_nn"
    assert shape_of(debugger, "up") == "[?,9,8,2]"


def test_the_channels_first_idiom_resizes_the_last_two_axes():
    debugger = upsampled((-1, 3, 4, 1, 2, 1), np.ones((2, 1, 3), np.float32), (-1, 3, 8, 6))
    debugger.run("nearest-upsampling")
    assert [constant(debugger, "up", port) for port in (1, 2)] == [[2, 3], [2, 3]]


def test_sizes_may_be_symbolic_and_the_product_shared():
    g = Sketch()
    x = g.input("x", [None, None, None, 2])
    shape = g.op("Shape", x)
    n, h, w = (g.op("StridedSlice", shape, [i], [i + 1], [1], shrink_axis_mask=1) for i in range(3))
    product = g.op("Mul", g.op("Reshape", x, g.op("Pack", n, h, 1, w, 1, 2)), ONES)
    merged = g.op("Pack", n, g.op("Mul", h, 3), g.op("Mul", w, 2), 2)
    debugger = g.debugger(g.op("Reshape", product, merged), product)
    debugger.run("nearest-upsampling")
    assert [source(debugger, name).op for name in ("out0", "out1")] == ["Interpolate", "Mul"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"ones": ONES * 2}, "is not all ones"),
        ({"ones": None}, '"mask" is not a constant'),
        ({"ones": ONES.astype(np.complex64)}, "type complex64"),
        ({"spread": (-1, 4, 1, 3, 1, 2)}, "the first reshape gives [?,4,1,3,1,2]"),
        ({"merged": (-1, 8, 9, 2)}, "gives [?,8,9,2], not the upsampled image's shape [?,9,8,2]"),
        ({"image": (None, 12, 2)}, "not of rank 4"),
        (
            {"image": (1, 3, 4, 2), "ones": np.ones((2, 1, 3, 1, 2, 1), np.float32)},
            "stretches more than the new axes",
        ),
        (
            {
                "image": (1, 2**21, 4, 2),
                "spread": (1, -1, 1, 4, 1, 2),
                "merged": (1, -1, 8, 2),
            },
            "cannot resize exactly",
        ),
    ],
)
def test_a_lookalike_is_refused(change, reason):
    assert reason in refusal(upsampled(**change), "nearest-upsampling")

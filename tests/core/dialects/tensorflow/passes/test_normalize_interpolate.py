import numpy as np
import pytest

from passlens.core.debugger import internals
from passlens.core.graph import Value
from tests.sketch import Sketch, constant, refusal, shape_of, source


def resized(op, dtype="float32", **flags):
    g = Sketch()
    image = g.input("x", [None, 3, 4, 2], dtype)
    return g.debugger(g.op(op, image, [5, 7], name="resize", T=np.dtype(dtype), **flags))


@pytest.mark.parametrize(
    ("op", "flag", "sampling"),
    [
        ("ResizeNearestNeighbor", "", "nearest asymmetric floor"),
        ("ResizeNearestNeighbor", "align_corners", "nearest align_corners round_prefer_ceil"),
        ("ResizeNearestNeighbor", "half_pixel_centers", "nearest tf_half_pixel_for_nn floor"),
        ("ResizeBilinear", "", "linear_onnx asymmetric floor"),
        ("ResizeBilinear", "half_pixel_centers", "linear_onnx half_pixel floor"),
    ],
)
def test_the_flags_become_sampling_modes(op, flag, sampling):
    debugger = resized(op, **({flag: True} if flag else {}))
    debugger.run("normalize-interpolate")
    attrs = debugger.node("resize").attrs
    modes = [attrs[name] for name in ("mode", "coordinate_transformation_mode", "nearest_mode")]
    assert modes == sampling.split()
    assert constant(debugger, "resize", 2) == [1, 2]
    assert shape_of(debugger, "resize") == "[?,5,7,2]"


@pytest.mark.parametrize(
    ("op", "reads", "gives"),
    [("ResizeBilinear", "Cast", "float32"), ("ResizeNearestNeighbor", "Placeholder", "uint8")],
)
def test_the_output_keeps_its_type(op, reads, gives):
    debugger = resized(op, "uint8")
    debugger.run("normalize-interpolate")
    assert source(debugger, "resize").op == reads
    assert internals(debugger).facts(Value(debugger.node("resize").id)).dtype == gives


def test_both_flags_are_refused():
    debugger = resized("ResizeBilinear", align_corners=True, half_pixel_centers=True)
    assert "both set" in refusal(debugger, "normalize-interpolate")

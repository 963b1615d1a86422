import pytest

from tests.sketch import Sketch, refusal, source


def cropped(g, boxes=6, channels=3):
    image = g.input("image", [2, 7, 8, channels])
    indices = g.input("indices", [boxes], "int32")
    return g.op("CropAndResize", image, g.input("boxes", [boxes, 4]), indices, [4, 4], name="crop")


@pytest.mark.parametrize("boxes", [6, None])
def test_every_reader_takes_the_crop_and_a_shared_first_reshape_stays(boxes):
    g = Sketch()
    first = g.op("Reshape", cropped(g, boxes), [2, -1, 4, 4, 3], name="first")
    second = g.op("Reshape", first, [-1, 4, 4, 3])
    debugger = g.debugger(second, g.op("Relu", second, name="relu"), first)
    debugger.run("crop-reshape")
    readers = [source(debugger, name).name for name in ("out0", "relu", "out2")]
    assert readers == ["crop", "crop", "first"]
    assert debugger.graph.op_counts()["Reshape"] == 1


@pytest.mark.parametrize(
    ("boxes", "channels", "target", "reason"),
    [
        (6, 3, [6, 4, 3, 4], "the crop is [6,4,4,3] but the result is [6,4,3,4]"),
        (6, 3, [6, 48], "[6,48], which has another rank"),
        (None, 3, [-1, 8, 4, 3], "the crop is [?,4,4,3] but the result is [?,8,4,3]"),
        (None, None, [-1, 4, 4, 3], "not proved to be equal"),
    ],
)
def test_another_shape_is_refused(boxes, channels, target, reason):
    g = Sketch()
    first = g.op("Reshape", cropped(g, boxes, channels), [2, -1])
    assert reason in refusal(g.debugger(g.op("Reshape", first, target)), "crop-reshape")

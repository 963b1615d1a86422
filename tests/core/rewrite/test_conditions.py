"""What decides whether a TensorFlow node runs must go on deciding it after a rewrite."""

from passlens.core.graph import CONTROL, Edge, Value
from tests.sketch import Sketch, refusal

CROP = [2, 2, 2, 3]


def cropped(sketch):
    image = sketch.input("x", [1, 4, 4, 3])
    boxes = sketch.input("boxes", [2, 4])
    return sketch.op("CropAndResize", image, boxes, [0, 0], [2, 2], name="crop")


def branch(sketch, data):
    return sketch.op("Switch", data, sketch.input("p", [], "bool"), name="switch", outputs=2)


def test_a_bypassed_node_that_stays_hands_on_its_control_edge():
    sketch = Sketch()
    check = sketch.op("Assert", sketch.input("p", [], "bool"), name="check")
    first = sketch.op("Reshape", cropped(sketch), [2, 12])
    sketch.edges.append(Edge(check.node, CONTROL, first.node, CONTROL))
    reader = sketch.op("Relu", sketch.op("Reshape", first, CROP))
    debugger = sketch.debugger(reader, first)
    assert debugger.run("crop-reshape")
    assert list(debugger.graph.control_inputs(reader.node)) == [check.node]


def test_a_result_is_not_taken_out_of_its_branch():
    sketch = Sketch()
    crop = cropped(sketch)
    switch = branch(sketch, crop)
    target = sketch.op("Shape", Value(switch.node, 1))
    second = sketch.op("Reshape", sketch.op("Reshape", crop, [2, 12]), target)
    assert "branch taken at switch" in refusal(sketch.debugger(second, switch), "crop-reshape")


def test_a_branch_does_not_go_as_a_side_effect():
    sketch = Sketch()
    crop = cropped(sketch)
    switch = branch(sketch, crop)
    merge = sketch.op("Merge", switch, Value(switch.node, 1), name="merge", outputs=2)
    second = sketch.op("Reshape", sketch.op("Reshape", crop, [2, 12]), sketch.op("Shape", merge))
    assert "would remove merge" in refusal(sketch.debugger(second), "crop-reshape")

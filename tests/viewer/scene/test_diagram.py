import numpy as np
import pytest

from passlens.core.graph import (
    BODY,
    CONTROL,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Scope,
    Tensor,
)
from passlens.core.graph.dims import symbol
from passlens.viewer.scene.captions import shape_text
from passlens.viewer.scene.categories import Category, category_of
from passlens.viewer.scene.diagram import Diagram, Stroke
from tests.sketch import Sketch


def lines_of(op, *constants):
    sketch = Sketch()
    node = sketch.op(op, sketch.input("x", [1]), *constants)
    return Diagram(sketch.debugger(node).graph).box(node.node).lines


def test_constants_fold_into_their_reader():
    assert lines_of("Conv2D", np.zeros((3, 3, 4, 6))) == ("W 3×3×4×6",)
    assert lines_of("Transpose", [0, 2, 3, 1]) == ("order [0,2,3,1]",)
    assert lines_of("Custom", 0.5, np.zeros(64)) == ("port 1: 0.5", "port 2: ⟨64⟩")
    assert lines_of("Custom", np.array([2**63 - 1])) == ("port 1: [max]",)
    assert lines_of("Custom", *range(9))[3:] == ("and 6 more",)


def test_weights_are_not_loaded():
    weights = Tensor(np.dtype("float32"), (64, 64), lambda: pytest.fail("loaded"))
    nodes = [
        Node(0, "Constant", Dialect.ONNX, kind=Kind.CONSTANT, data=weights),
        Node(1, "MatMul", Dialect.ONNX),
    ]
    graph = Graph(ModelInfo(Dialect.ONNX), nodes, [Edge(0, 0, 1, 1)])
    assert Diagram(graph).box(1).lines == ("B 64×64",)


def test_bodies_control_edges_and_missing_tensors_are_told_apart():
    nodes = [
        Node(0, "Missing", Dialect.ONNX, "lost", Kind.MISSING),
        Node(1, "Relu", Dialect.ONNX, scope=Scope(2, "then_branch")),
        Node(2, "If", Dialect.ONNX),
    ]
    edges = [Edge(0, 0, 1, 0), Edge(1, BODY, 2, BODY), Edge(0, CONTROL, 2, CONTROL)]
    missing, inner, owner = map(Diagram(Graph(ModelInfo(Dialect.ONNX), nodes, edges)).box, range(3))
    assert missing.title == "missing: lost"
    assert (inner.in_body, inner.lines) == (True, ("in then_branch",))
    assert {link.stroke for link in owner.links} == {Stroke.BODY, Stroke.CONTROL}


def test_each_dialects_spelling_gets_the_same_colour():
    assert {category_of(Node(0, op, Dialect.ONNX)) for op in ("Relu", "ReLU", "SoftMax")} == {
        Category.ACTIVATION
    }


@pytest.mark.parametrize(
    ("shape", "text"),
    [
        (None, ""),
        ((), "scalar"),
        ((3 * symbol("rows") * symbol("cols") + 1, 123456789), "…×123456789"),
        ((symbol("batch_size"), 3), "batch_size×3"),
        ((symbol("batch_size"), symbol("sequence_length"), 384), "batch×seq×384"),
        ((symbol("unk__12"), symbol("unk__13"), 384), "unk12×unk13×384"),
    ],
)
def test_shapes_are_short(shape, text):
    assert shape_text(Fact.of(None, shape)) == text

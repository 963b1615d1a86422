"""IR as OpenVINO saves it: float16 weights behind Converts, and its own spelling of ops."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from passlens import const, graph_pass, load, op, rule, value
from passlens.core.graph import Delta, Kind, Tensor
from passlens.viewer.scene.captions import constant_text
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.following import Follower

MODEL = Path(__file__).with_name("models") / "conv16.xml"
WEIGHTS = np.fromfile(MODEL.with_suffix(".bin"), "f2").reshape(4, 3, 3, 3)


def reweighted(make):
    @rule(op("Convolution", value(), const(role="w")))
    def reweigh(m, edit):
        assert m.w.const.dtype == np.float32
        edit.set_input(m.root, 1, make(edit, m.w.const))

    debugger = load(MODEL, rules=reweigh, passes=["reweigh"])
    debugger.step()
    return debugger


def saved_weights(debugger, folder):
    debugger.save(folder / "out.xml")
    (weights,) = load(folder / "out.xml").graph.of_kind(Kind.CONSTANT)
    return weights.data.array, "decompression" in (folder / "out.xml").read_text()


@pytest.mark.parametrize(("factor", "dtype"), [(2, "f2"), (1.1, "f4"), (2**20, "f4")])
def test_a_changed_weight_is_compressed_again_only_if_that_is_exact(tmp_path, factor, dtype):
    debugger = reweighted(lambda edit, w: edit.constant(w * factor))
    weights, is_marked = saved_weights(debugger, tmp_path)
    assert (weights.dtype, is_marked) == (dtype, dtype == "f2")
    np.testing.assert_array_equal(weights, WEIGHTS.astype("f4") * factor)


def test_a_rule_may_ask_for_compression(tmp_path):
    def rounded(edit, w):
        return edit.add("Convert", edit.constant(w * 1.1, "f2"), destination_type="f32")

    weights, is_marked = saved_weights(reweighted(rounded), tmp_path)
    assert (weights.dtype, is_marked) == ("f2", True)


def test_the_default_passes_leave_weights_compressed(tmp_path):
    debugger = load(MODEL)
    debugger.run()
    weights, is_marked = saved_weights(debugger, tmp_path)
    assert (weights.tobytes(), is_marked) == (WEIGHTS.tobytes(), True)


def test_a_compressed_weight_is_a_line_in_its_reader():
    boxes = Diagram(load(MODEL).graph).everything().values()
    assert {box.name: box.lines for box in boxes if box.op} == {"conv": ("W 4×3×3×3",), "act": ()}


def test_a_constant_of_one_element_shows_its_value():
    graph = reweighted(lambda edit, w: edit.constant(np.full((1, 1, 1, 1), 0.5, "f4"))).graph
    assert [constant_text(node) for node in graph.of_kind(Kind.CONSTANT)] == ["[0.5]"]


@pytest.mark.parametrize("spelling", ["Relu", "ReLU"])
def test_either_spelling_names_the_op(spelling):
    seen = []

    @graph_pass()
    def look(graph):
        seen.extend(node.name for node in graph.nodes(spelling))

    @rule(op(spelling, value("x")))
    def to_softmax(m, edit):
        edit.replace(m.root, "Softmax", m.x, axis=1)

    debugger = load(MODEL, rules=[look, to_softmax], passes=["look", "to-softmax"])
    debugger.run()
    assert seen[0] == "act"
    assert debugger.graph.op_counts() == {"Convert": 1, "Convolution": 1, "SoftMax": 1}


def test_a_reader_shows_the_new_value_of_a_compressed_constant():
    debugger = load(MODEL.with_name("scaled.xml"))
    graph, old = debugger.graph.fork(), debugger.node("s0_compressed")
    follower, reader = Follower(graph, Diagram(graph)), debugger.node("scale0").id
    assert follower.sheet.placed[reader].box.lines == ("B [0.5]",)
    delta = Delta(changed=((old, replace(old, data=Tensor.of(old.data.array * 4))),))
    graph.apply(delta)
    follower.follow([delta], 1, set())
    assert follower.sheet.placed[reader].box.lines == ("B [2]",)

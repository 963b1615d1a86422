"""A saved GraphDef has the outputs that it had, and TensorFlow gives them."""

import subprocess

import numpy as np
import pytest

from passlens import load
from passlens.core.graph.ends import model_outputs
from passlens.viewer.examples import TOUR
from tests.core.dialects.tensorflow.files.graphs import const, node, placeholder

FLOAT, BOOL = "type: DT_FLOAT", "type: DT_BOOL"
CONDITIONAL = "".join(
    [
        placeholder("x", 2),
        node("training", "Placeholder", dtype=BOOL, shape="shape {}"),
        node("test", "Switch", "training", "training", T=BOOL),
        node("no", "Identity", "test", T=BOOL),
        node("yes", "Identity", "test:1", T=BOOL),
        node("gate", "Switch", "x", "training", T=FLOAT),
        const("one", "DT_FLOAT", (), "float_val: 1", "^no"),
        const("half", "DT_FLOAT", (), "float_val: 0.5", "^yes"),
        node("add", "AddV2", "gate", "one", T=FLOAT),
        node("scale", "Mul", "gate:1", "half", T=FLOAT),
        node("negate", "Neg", "scale", "^yes", T=FLOAT),
        node("ready", "NoOp"),
        node("merge", "Merge", "add", "negate", "^ready", T=FLOAT, N="i: 2"),
        node("y", "Abs", "merge", T=FLOAT),
    ]
)
RUN = """
import sys, numpy as np, tensorflow.compat.v1 as tf
for model in sys.argv[1:]:
    graph_def = tf.GraphDef.FromString(open(model, "rb").read())
    read = {text.lstrip("^").split(":")[0] for node in graph_def.node for text in node.input}
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(graph_def, name="")
        feeds = {f"{name}:0": array for name, array in np.load(f"{model}.feeds.npz").items()}
        fetches = {node.name: f"{node.name}:0" for node in graph_def.node if node.name not in read}
        np.savez(f"{model}.npz", **session.run(fetches, feeds))
"""


def in_tensorflow(python, feeds_by_model):
    """For each model, the values of all the nodes that nothing reads."""
    for model, feeds in feeds_by_model.items():
        np.savez(f"{model}.feeds.npz", **feeds)
    subprocess.run([python, "-c", RUN, *feeds_by_model], check=True)
    return [dict(np.load(f"{model}.npz")) for model in feeds_by_model]


def bypassed(folder, port):
    (folder / "conditional.pbtxt").write_text(CONDITIONAL)
    debugger = load(folder / "conditional.pbtxt")
    debugger.edit.bypass("merge", port)
    return debugger


@pytest.mark.parametrize(("port", "gone"), [(0, "yes"), (1, "no")])
def test_bypassing_a_merge_drops_the_other_branch_with_its_conditions(tmp_path, port, gone):
    debugger = bypassed(tmp_path, port)
    graph = debugger.graph
    assert [graph[n].name for n in graph.control_inputs(debugger.node("y").id)] == ["ready"]
    assert debugger.node(gone).id not in graph


def test_the_rewritten_tour_reopens_with_its_own_outputs(tmp_path):
    debugger = load(TOUR)
    debugger.run()
    debugger.save(tmp_path / "tour.pb")
    assert list(model_outputs(load(tmp_path / "tour.pb").graph)) == ["box_scores", "scene_scores"]


def test_a_constant_that_an_edit_left_unread_is_not_saved(tmp_path):
    parts = placeholder("x", 2), const("k", "DT_FLOAT", (), "float_val: 1")
    (tmp_path / "in.pbtxt").write_text("".join([*parts, node("y", "Relu", "x", T=FLOAT)]))
    debugger = load(tmp_path / "in.pbtxt", outputs=["y"])
    debugger.edit.rename("x", "image")
    debugger.save(tmp_path / "out.pb")
    assert list(model_outputs(load(tmp_path / "out.pb").graph)) == ["y"]


def test_a_frozen_weight_that_an_edit_left_unread_is_not_saved(tmp_path):
    weight = const("k", "DT_FLOAT", (), "float_val: 1"), node("k/read", "Identity", "k", T=FLOAT)
    parts = placeholder("x", 2), *weight, node("y", "Mul", "x", "k/read", T=FLOAT)
    (tmp_path / "in.pbtxt").write_text("".join(parts))
    debugger = load(tmp_path / "in.pbtxt")
    debugger.edit.reconnect("y", 1, "x")
    debugger.save(tmp_path / "out.pb")
    assert list(model_outputs(load(tmp_path / "out.pb").graph)) == ["y"]


def test_tensorflow_runs_what_was_saved(tmp_path, runtimes_python):
    for port in (0, 1):
        bypassed(tmp_path, port).save(tmp_path / f"{port}.pb")
    tour = load(TOUR)
    inputs = [n.name for n, _ in tour.inferring() if n.op == "Placeholder"]
    feeds = {name: tour.tensor(name) for name in inputs}
    tour.save(tmp_path / "before.pb")
    tour.run()
    tour.save(tmp_path / "after.pb")
    tour.close()
    x = np.array([2, -4], np.float32)
    added, scaled, before, after = in_tensorflow(
        runtimes_python,
        {
            tmp_path / "0.pb": {"x": x, "training": False},
            tmp_path / "1.pb": {"x": x, "training": True},
            tmp_path / "before.pb": feeds,
            tmp_path / "after.pb": feeds,
        },
    )
    assert (added["y"].tolist(), scaled["y"].tolist()) == ([3, 3], [1, 2])
    assert before.keys() == after.keys() == {"box_scores", "scene_scores"}
    for name in before:
        np.testing.assert_allclose(after[name], before[name], rtol=1e-5)

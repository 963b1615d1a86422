import copy
import os
import random
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import passlens

MODEL = """<ir_version: 8, opset_import: ["": 17]> g (float[2] x, bool c) => (float[2] y)
    <float[2] w = {1, 2}, float[2] v = {3, 4}> {
    [n0] a = Add(x, w) [n1] b = LeakyRelu<alpha = 0.5>(a) [n2] d = Mul(b, v)
    [n3] e = If(c) <then_branch = t () => (float[2] p) { [n4] p = Abs(d) },
                    else_branch = f () => (float[2] q) { [n5] q = Neg(b) }>
    [n6] y = Sum(e, a) }"""


def weight(name, value):
    return numpy_helper.from_array(np.full(2, value, "f"), name)


def edit_at_random(model, rng, name):
    """One edit by some route of the API, after which the graph is whole."""
    graph = model.graph
    node = rng.choice([each for each in graph.node if each.op_type != "If"])
    (branching,) = (each for each in graph.node if each.op_type == "If")
    body, tensor = rng.choice(branching.attribute).g, rng.choice(graph.initializer)
    new, number = helper.make_node("Elu", ["x"], [name], name), float(rng.randrange(1000))
    like = helper.make_node("Sum", ["x", "w"], node.output, name)
    read = {each for node in (*graph.node, *body.node) for each in node.input} | {"y", "b", "d"}
    unread = [at for at, each in enumerate(graph.node) if each.output[0] not in read | {"e"}]
    edits = [
        lambda: setattr(node, "name", name),
        lambda: setattr(node, "op_type", rng.choice(["Max", "Min", "Mean"])),
        lambda: node.input.append("v"),
        lambda: node.input.extend(["x", "w"]),
        lambda: node.input.insert(0, "x"),
        lambda: node.input.__setitem__(0, "v"),
        lambda: node.input.__setitem__(slice(None), ["w", "x"]),
        lambda: node.input.reverse(),
        lambda: node.input.sort(),
        lambda: node.input[1:] and node.input.pop(),
        lambda: node.input[1:] and node.input.remove(node.input[0]),
        lambda: node.CopyFrom(like),
        lambda: node.ParseFromString(like.SerializeToString()),
        lambda: node.MergeFrom(onnx.NodeProto(input=["w"])),
        lambda: node.ClearField("attribute"),
        lambda: node.attribute.append(helper.make_attribute(name, [number])),
        lambda: node.attribute.add(name=name, f=number, type=onnx.AttributeProto.FLOAT),
        lambda: [each.floats.append(number) for each in node.attribute if each.floats],
        lambda: [setattr(each, "f", number) for each in node.attribute if each.HasField("f")],
        lambda: graph.node.append(new),
        lambda: graph.node.insert(0, new),
        lambda: graph.node.extend([new]),
        lambda: graph.node.add().CopyFrom(new),
        lambda: graph.MergeFrom(onnx.GraphProto(node=[new])),
        lambda: unread and graph.node.pop(unread[0]),
        lambda: unread and graph.node.__delitem__(unread[0]),
        lambda: unread and graph.node.remove(graph.node[unread[0]]),
        lambda: graph.node.sort(key=lambda each: each.name),
        lambda: graph.CopyFrom(copy.deepcopy(graph)),
        lambda: model.ParseFromString(model.SerializeToString()),
        lambda: graph.initializer.append(weight(name, number)),
        lambda: tensor.CopyFrom(weight(tensor.name, number)),
        lambda: tensor.raw_data and setattr(tensor, "raw_data", weight("", number).raw_data),
        lambda: tensor.float_data and tensor.float_data.__setitem__(0, number),
        lambda: graph.input.append(helper.make_tensor_value_info(name, 1, [2])),
        lambda: setattr(graph.input[0].type.tensor_type.shape.dim[0], "dim_param", name),
        lambda: setattr(body.node[0], "op_type", rng.choice(["Sin", "Cos"])),
        lambda: body.node.insert(0, new),
        lambda: setattr(model.opset_import[0], "version", rng.choice([17, 18, 19])),
    ]
    rng.choice(edits)()


def content(graph):
    def value(attribute):
        is_body = attribute.HasField("g")
        return content(attribute.g) if is_body else helper.get_attribute_value(attribute)

    nodes = [
        (
            n.name,
            n.op_type,
            [*n.input],
            [*n.output],
            sorted((a.name, value(a)) for a in n.attribute),
        )
        for n in graph.node
    ]
    weights = [(each.name, numpy_helper.to_array(each).tolist()) for each in graph.initializer]
    inputs = [(each.name, str(each.type)) for each in graph.input]
    return sorted(nodes), sorted(weights), inputs


@pytest.mark.parametrize("seed", range(8))
def test_every_recorded_graph_is_the_real_one(seed):
    rng, real = random.Random(seed), []

    def note(model):
        state = content(model.graph), model.opset_import[0].version
        return state if real[-1:] == [state] else real.append(state)

    with passlens.record() as recording:
        model = onnx.parser.parse_model(MODEL)
        note(model)
        model.graph.node[0].op_type = "Sub"
        note(model)
        for turn, _ in enumerate([model.graph.node[0]] * 40):
            edit_at_random(model, rng, f"t{turn}")
            note(model)
    expected, real, debugger = real, [], recording.debugger
    for position in range(len(debugger.steps) + 1):
        debugger.jump(position)
        note(debugger.to_onnx())
    assert not recording.remarks
    assert real == expected


@pytest.mark.parametrize("seed", range(4))
def test_nodes_come_and_go_anywhere_in_a_long_list(seed):
    rng, model = random.Random(seed), onnx.parser.parse_model(MODEL)
    nodes = model.graph.node
    nodes.extend(helper.make_node("Elu", ["x"], [f"e{n}"], f"e{n}") for n in range(40))
    real = []
    with passlens.record() as recording:
        for turn, _ in enumerate([nodes[0]] * 30):
            for n in range(rng.choice([1, 1, 3])):
                if rng.random() < 0.5 and n < 2:
                    del nodes[rng.choice([at for at, e in enumerate(nodes) if e.name[0] == "e"])]
                else:
                    new = helper.make_node("Elu", ["x"], [f"t{turn}.{n}"], f"t{turn}.{n}")
                    nodes.insert(rng.randint(0, len(nodes)), new)
            real.append(content(model.graph))
    debugger, recorded = recording.debugger, []
    for position in range(1, len(debugger.steps) + 1):
        debugger.jump(position)
        recorded.append(content(debugger.to_onnx().graph))
    assert recorded == real


@pytest.mark.parametrize("loaded", [True, False])
def test_weights_in_a_file_are_followed_and_saving_them_is_no_step(tmp_path, loaded):
    model = onnx.parser.parse_model(MODEL)
    model.graph.initializer[0].CopyFrom(weight("w", 5))
    onnx.save(model, tmp_path / "a.onnx", save_as_external_data=True, size_threshold=0)
    del model
    (tmp_path / "out").mkdir()
    with passlens.record() as recording:
        model = onnx.load(tmp_path / "a.onnx", load_external_data=loaded)
        model.graph.node[0].op_type = "Sub"
        if loaded:
            onnx.save(model, tmp_path / "out/b.onnx", save_as_external_data=True, size_threshold=0)
    assert len(recording.debugger.steps) == 1
    assert ("w", [5, 5]) in content(recording.debugger.to_onnx().graph)[1]


def test_a_weight_that_is_also_an_input_goes_in_one_step():
    model = onnx.parser.parse_model("""<ir_version: 3, opset_import: ["": 8]>
        g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {0, 0}> { y = Add(x, w) }""")
    with passlens.record() as recording:
        for node in model.graph.node:
            node.CopyFrom(helper.make_node("Identity", ["x"], ["y"]))
            del model.graph.initializer[0], model.graph.input[1]
    assert len(recording.debugger.steps) == 1
    assert content(recording.debugger.to_onnx().graph) == content(model.graph)


def test_protobuf_in_pure_python_is_recorded(tmp_path):
    script = f"""if True:
        import onnx, passlens
        with passlens.record() as recording:
            model = onnx.parser.parse_model({MODEL!r})
            for node in model.graph.node[:2]:
                node.op_type = "Sum"
                node.input.append("x")
                onnx.load_from_string(model.SerializeToString())
        print([step.names for step in recording.debugger.steps], recording.remarks)"""
    (tmp_path / "script.py").write_text(script)
    environment = {**os.environ, "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python"}
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[('n0',), ('n1',)] []\n", "")

import copy
import itertools
import pickle
import random

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import pytest

import passlens
from passlens.core.record.probe.log import Log

CHAIN = """g (float[2,3] x) => (float[2,3] y) <float[3] w = {1, 2, 3}, float[3] v = {4, 5, 6}> {
    [add] a = Add(x, w)
    [skip] b = Identity(a)
    [act] c = LeakyRelu<alpha = 0.5>(b)
    [flip] d = Transpose<perm = [0, 1]>(c)
    [mul] y = Mul(d, v)
}"""


def model_of(text=CHAIN):
    return onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + text)


def named(graph, name):
    return next(node for node in graph.nodes if node.name == name)


def steps_of(recording):
    assert recording.remarks == []
    assert len(recording.debuggers) == 1
    return [step.pass_name for step in recording.debugger.steps]


def faults_along(debugger):
    found = []
    for position in range(len(debugger.steps) + 1):
        debugger.jump(position)
        found += debugger.faults()
    return found


def essence(model):
    def body(graph):
        nodes = [
            (n.name, n.op_type, [*n.input], [*n.output], sorted(map(attribute, n.attribute)))
            for n in graph.node
        ]
        read = {name for node in graph.node for name in node.input}
        weights = {t.name: onnx.numpy_helper.to_array(t).tolist() for t in graph.initializer}
        ends = [[end.name for end in ends] for ends in (graph.input, graph.output)]
        return sorted(nodes), sorted(each for each in weights.items() if each[0] in read), ends

    def attribute(each):
        value = onnx.helper.get_attribute_value(each)
        return each.name, repr(body(value) if each.HasField("g") else value)

    return body(model.graph)


def edit_at_random(graph, rng, serial):
    """Each edit keeps the graph whole."""
    node = rng.choice(graph.nodes)
    constants = [t for n in graph.nodes for t in n.inputs if isinstance(t, gs.Constant)]
    inner = [n.outputs[0] for n in graph.nodes if n.outputs[0] not in graph.outputs]
    fresh = gs.Variable(f"t{serial}", np.float32, (2, 3))
    match rng.randrange(13):
        case 0:
            node.op = rng.choice(["Add", "Sub"] if len(node.inputs) == 2 else ["Elu", "Selu"])
        case 1:
            node.attrs["alpha"] = serial / 4
        case 2:
            node.attrs = {"pads": [serial, 0]}
        case 3 if "pads" in node.attrs:
            node.attrs["pads"][1] = serial
        case 4:
            node.name = f"n{serial}"
        case 5 if inner:
            rng.choice(inner + constants).name = f"renamed{serial}"
        case 6 if constants:
            rng.choice(constants).values = np.float32([serial] * 3)
        case 7 if constants:
            rng.choice(constants).values[0] = -serial
        case 8:
            graph.layer(op="Neg", name=f"n{serial}", inputs=[node.inputs[0]], outputs=[fresh])
            node.inputs[0] = fresh
        case 9 if node.outputs[0] in inner:
            for reader in list(node.outputs[0].outputs):
                reader.inputs = [node.inputs[0] if t in node.outputs else t for t in reader.inputs]
            node.inputs.clear()
            graph.nodes.remove(node)
        case 10 if constants:
            graph.inputs.append(rng.choice(constants).to_variable(np.float32, [3]))
        case 11 if len(graph.inputs) > 1:
            graph.inputs.pop().to_constant(np.float32([serial] * 3))
        case 12 if inner:
            graph.outputs.append(rng.choice(inner))


def real_essence(graph):
    """Reads around the hooks, so that looking cannot make up for an edit that they missed."""

    def array(values):
        return values.load() if hasattr(values, "load") else values

    def names(tensors):
        return [tensor.name for tensor in tensors]

    own = vars(graph)
    nodes = [
        (n.name, n.op, names(n.inputs), names(n.outputs), vars(n)["attrs"]) for n in own["nodes"]
    ]
    nodes = [(*n, sorted((k, repr(v)) for k, v in dict.items(attrs))) for *n, attrs in nodes]
    constants = (t for n in own["nodes"] for t in n.inputs if isinstance(t, gs.Constant))
    weights = {t.name: array(vars(t)["_values"]).tolist() for t in constants}
    return sorted(nodes), sorted(weights.items()), [names(own["inputs"]), names(own["outputs"])]


@pytest.mark.parametrize("seed", range(12))
def test_every_recorded_graph_equals_the_real_one(seed):
    rng = random.Random(seed)
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        real = [real_essence(graph)]
        for serial in range(1, 30):
            edit_at_random(graph, rng, serial)
            real.append(real_essence(graph))
    recorded = []
    for position in range(len(steps_of(recording)) + 1):
        recording.debugger.jump(position)
        recorded.append(essence(recording.debugger.to_onnx()))
    assert recorded == [state for state, _ in itertools.groupby(real)]


def drop_identities(graph):
    for node in graph.nodes:
        if node.op == "Identity":
            node.i().outputs = node.outputs
            node.outputs.clear()


def test_a_disconnected_node_goes_in_the_step_that_disconnects_it():
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        drop_identities(graph)
        result = gs.export_onnx(graph.cleanup().toposort())
    assert steps_of(recording) == ["drop_identities"]
    assert essence(recording.debugger.to_onnx()) == essence(result)
    assert faults_along(recording.debugger) == []


@gs.Graph.register()
def replace_with_relu(graph, source, result):
    source.outputs.clear()
    result.inputs.clear()
    graph.layer(op="Relu", inputs=[source], outputs=[result])


def test_a_region_that_is_cut_out_leaves_no_fault():
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        tensors = graph.tensors()
        graph.replace_with_relu(tensors["a"], tensors["d"])
        result = gs.export_onnx(graph.cleanup().toposort())
    assert steps_of(recording) == ["replace_with_relu"]
    assert essence(recording.debugger.to_onnx()) == essence(result)
    assert faults_along(recording.debugger) == []


def test_a_turn_of_a_while_loop_is_one_step():
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        waiting = [named(graph, "add"), named(graph, "act")]
        while waiting:
            node = waiting.pop()
            node.name += "_"
            result, between = node.outputs[0], gs.Variable(node.name)
            node.outputs = [between]
            graph.layer(op="Identity", inputs=[between], outputs=[result])
    assert len(steps_of(recording)) == 2
    assert faults_along(recording.debugger) == []


def test_a_forgotten_rewire_is_a_fault():
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        named(graph, "skip").outputs.clear()
    assert len(steps_of(recording)) == 1
    assert recording.debugger.faults()


def test_building_is_no_step():
    with passlens.record() as recording:
        graph = gs.Graph(opset=17)
        graph.inputs = last = [gs.Variable("x", np.float32, (2, 3))]
        for _ in range(3):
            last = graph.layer(op="Add", inputs=[*last, np.float32([1])], outputs=["sum"])
            last[0].name += "_named"
        graph.outputs = last
        last[0].dtype = np.float32
        gs.export_onnx(graph.cleanup().toposort())
    assert (recording.debuggers, recording.remarks) == ([], [])


def test_containers_that_the_program_holds_stay_its_own():
    with passlens.record() as recording:
        x, y = (gs.Variable(name, np.float32, (2,)) for name in "xy")
        attrs = {"alpha": 0.5}
        nodes = [gs.Node("Elu", "act", attrs, [x], [y])]
        graph = gs.Graph(nodes, [x], [y], opset=17)
        for alpha in (1.0, 2.0):
            graph.nodes[0].attrs["alpha"] = alpha
        assert graph.nodes is nodes
        assert nodes[0].attrs is attrs
        attrs["alpha"] = 3.0
    assert len(steps_of(recording)) >= 2
    assert recording.debugger.node("act").attrs == {"alpha": 3.0}


def test_a_watched_container_is_copied_as_a_plain_one():
    with passlens.record():
        graph = gs.import_onnx(model_of())
        attrs = named(graph, "act").attrs
        copies = [copy.deepcopy(attrs), pickle.loads(pickle.dumps(attrs))]
    assert copies == [{"alpha": 0.5}] * 2
    assert {type(each).__module__ for each in copies} == {"collections"}


def test_each_folded_tensor_is_a_step():
    text = """g (float[3] x) => (float[3] y) {
        k = Constant<value = float[3] {1, 2, 3}>()  j = Constant<value = float[3] {4, 5, 6}>()
        a = Neg(k)  b = Abs(j)  s = Add(x, a)  y = Mul(s, b) }"""
    with passlens.record() as recording:
        result = gs.export_onnx(gs.import_onnx(model_of(text)).fold_constants().cleanup())
    assert steps_of(recording) == ["constant_nodes_to_weights", *["fold_constants"] * 2]
    assert essence(recording.debugger.to_onnx()) == essence(result)


def test_an_edit_in_a_subgraph_is_a_step():
    text = """g (bool c, float[3] x) => (float[3] y) { a = Abs(x)
        y = If(c) <then_branch = t () => (float[3] p) { p = Neg(a) },
                   else_branch = e () => (float[3] q) { q = Neg(x) }> }"""
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of(text))
        for node in [node for body in graph.subgraphs() for node in body.nodes]:
            node.op = "Relu"
        result = gs.export_onnx(graph.cleanup())
    assert len(steps_of(recording)) == 2
    assert essence(recording.debugger.to_onnx()) == essence(result)


def test_an_outer_weight_that_a_subgraph_reads_stays_outside():
    text = """g (bool c, float[1] x) => (float[1] y) <float[1] w = {2}> {
        y = If(c) <then_branch = t () => (float[1] p) { p = Add(x, w) },
                   else_branch = e () => (float[1] q) { q = Mul(x, w) }> }"""
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of(text))
        next(graph.subgraphs()).nodes[0].inputs[1].values = np.float32([3])
    assert len(steps_of(recording)) == 1
    (weight,) = recording.debugger.to_onnx().graph.initializer
    assert onnx.numpy_helper.to_array(weight).tolist() == [3]


def test_a_function_survives_and_its_edit_is_a_step():
    text = """g (float[3] x) => (float[3] y) { y = local.F<slope = 0.5>(x) }
        <domain: "local", opset_import: ["" : 17]>
        F <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"""
    model = model_of(text)
    model.opset_import.add(domain="local", version=1)
    with passlens.record() as recording:
        graph = gs.import_onnx(model)
        graph.functions[0].nodes[0].op = "Elu"
        gs.export_onnx(graph)
    assert len(steps_of(recording)) == 1
    assert recording.debugger.to_onnx().functions[0].node[0].op_type == "Elu"


def test_one_history_runs_through_import_copy_and_export():
    with passlens.record() as recording:
        model = model_of()
        model.graph.node[0].op_type = "Sub"
        graph = gs.import_onnx(model).copy()
        drop_identities(graph)
        model = gs.export_onnx(graph.cleanup())
        model.graph.node[0].op_type = "Div"
    assert len(steps_of(recording)) == 3
    assert essence(recording.debugger.to_onnx()) == essence(model)


def test_recording_loads_no_lazy_values_and_changes_no_byte():
    def run():
        model = model_of()
        graph = gs.import_onnx(model)
        graph.tensors()["w"].name = "renamed"
        drop_identities(graph)
        before = model.SerializeToString()
        return before, gs.export_onnx(graph.cleanup()).SerializeToString(), model

    with passlens.record() as recording:
        recorded = run()
    assert len(steps_of(recording)) == 2
    assert recorded == run()


def test_a_weight_is_not_hashed_again_for_each_step(monkeypatch):
    hashed, item = [], Log.item

    def counting(log, kind, encoded, data=b""):
        hashed.append(len(data))
        return item(log, kind, encoded, data)

    monkeypatch.setattr(Log, "item", counting)
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        node = named(graph, "add")
        node.inputs[1].values = np.ones((20_000, 1, 3), np.float32)
        for turn in range(30):
            node.name = f"add{turn}_{node.inputs[1].values.size}"
            graph.cleanup()
    assert len(steps_of(recording)) == 31
    assert 1 <= hashed.count(240_000) <= 8


def test_a_version_without_a_hook_is_coarser_and_says_so(monkeypatch):
    monkeypatch.delattr(gs.Variable, "to_constant")
    monkeypatch.delattr(gs.Tensor, "to_constant")
    with passlens.record() as recording:
        graph = gs.import_onnx(model_of())
        drop_identities(graph)
        result = gs.export_onnx(graph.cleanup())
    assert any("onnx_graphsurgeon lacks a hook" in remark for remark in recording.remarks)
    assert essence(recording.debugger.to_onnx()) == essence(result)

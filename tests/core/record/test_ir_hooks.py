import copy
import gc
import hashlib

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx_ir.passes import common

import passlens
from tests.onnx_models import assert_same_outputs, model_from_text

CHAIN = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
    [r0] a = Relu(x)  [r1] b = Relu(a)  [add] y = Add(b, w)  [dead] d = Neg(x) }"""


def to_abs(graph):
    for node in graph:
        if node.op_type == "Relu":
            node.op_type = "Abs"


def names(recording):
    assert (len(recording.debuggers), recording.remarks) == (1, [])
    return [step.pass_name for step in recording.debugger.steps]


def test_a_turn_of_a_loop_is_a_step_with_its_line():
    with passlens.record() as recording:
        to_abs(ir.from_proto(model_from_text(CHAIN)).graph)
    assert names(recording) == ["to_abs"] * 2
    place = recording.debugger.steps[0].source.stack[0]
    assert place.line == to_abs.__code__.co_firstlineno + 3


def test_one_history_goes_through_conversions_copies_and_files(tmp_path):
    with passlens.record() as recording:
        proto = model_from_text(CHAIN)
        proto.graph.node[3].op_type = "Exp"
        model = ir.from_proto(proto).clone()
        to_abs(model.graph)
        ir.save(model, tmp_path / "m.onnx", external_data="m.data", size_threshold_bytes=0)
        model = ir.load(tmp_path / "m.onnx")
        model.graph[3].op_type = "Sin"
        ir.to_proto(model).graph.node[2].op_type = "Mul"
    assert len(names(recording)) == 5
    assert recording.debugger.graph.op_counts() == {"Abs": 2, "Mul": 1, "Sin": 1}
    assert recording.debugger.tensor("w").tolist() == [1, 2]


def test_renaming_a_weight_is_no_edit_of_the_proto_that_it_came_from():
    with passlens.record() as recording:
        model = ir.from_proto(proto := model_from_text(CHAIN))
        model.graph.initializers["w"].name = "bias"
    assert proto.graph.initializer[0].name == "bias"
    assert len(names(recording)) == 1


@pytest.mark.parametrize("is_in_a_model", [False, True])
def test_building_a_graph_by_hand_is_no_step(is_in_a_model):
    with passlens.record() as recording:
        value = ir.val("x", ir.DataType.FLOAT, [2])
        graph = ir.Graph([value], [], nodes=[], opset_imports={"": 18})
        for op in ("Relu", "Neg", "Relu"):
            (value,) = ir.node(op, [value], graph=graph).outputs
        graph.outputs.append(value)
        to_abs(ir.Model(graph, ir_version=8).graph if is_in_a_model else graph)
    assert names(recording) == ["to_abs"] * 2


def test_a_graph_is_followed_after_its_model_is_dropped_and_no_longer_than_it_is_held():
    def graphs():
        gc.collect()
        return sum(type(each) is ir.Graph and each.name == "kept" for each in gc.get_objects())

    proto = model_from_text(CHAIN.replace("g", "kept", 1))
    with passlens.record() as recording:
        graph = ir.from_proto(proto).graph
        for _ in range(4):
            ir.from_proto(proto)
        assert graphs() == 2
        to_abs(graph)
    assert names(recording) == ["to_abs"] * 2


def test_passes_nest_and_inference_leaves_the_weights_alone():
    class ToAbs(ir.passes.InPlacePass):
        def call(self, model):
            for node in list(model.graph)[:1]:
                node.op_type = "Abs"
            return ir.passes.PassResult(model, True)

    inner = ir.passes.PassManager([ToAbs(), common.ShapeInferencePass(), common.CheckerPass()])
    with passlens.record() as recording:
        model = ir.from_proto(model_from_text(CHAIN))
        ir.passes.Sequential(ir.passes.functionalize(inner), common.RemoveUnusedNodesPass())(model)
    assert names(recording) == ["ToAbs", "RemoveUnusedNodesPass"]
    assert [[run.name for run in step.source.passes] for step in recording.debugger.steps] == [
        ["Sequential", "FunctionalPassWrapper", "PassManager", "ToAbs"],
        ["Sequential", "RemoveUnusedNodesPass"],
    ]
    assert recording.debugger.steps[1].source.stack[0].excerpt.file.endswith("unused_removal.py")


def test_a_function_of_the_programs_own_pass_keeps_its_name():
    class Tidy(ir.passes.InPlacePass):
        def call(self, model):
            to_abs(model.graph)
            return ir.passes.PassResult(model, True)

    with passlens.record() as recording:
        Tidy()(ir.from_proto(model_from_text(CHAIN)))
    assert names(recording) == ["to_abs"] * 2


def test_an_inlined_function_goes():
    text = """<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float[2] x) => (float[2] y) { a = local.F(x)  y = local.F(a) }
        <domain: "local", opset_import: ["" : 18]> F (p) => (r) { q = Neg(p)  r = Exp(q) }"""
    with passlens.record() as recording:
        common.InlinePass()(ir.from_proto(model_from_text(text)))
    assert not recording.debugger.to_onnx().functions
    assert not any(step.source.split for step in recording.debugger.steps)
    assert_same_outputs(recording.debugger)


def test_the_closing_comparison_finds_an_array_changed_in_place():
    model = ir.from_proto(model_from_text(CHAIN))
    model.graph.initializers["w"].const_value = ir.tensor(array := np.ones(2, np.float32))
    with passlens.record() as recording:
        array *= 3
    assert len(names(recording)) == 1
    assert recording.debugger.tensor("w").tolist() == [3, 3]


@pytest.mark.parametrize("is_in_a_body", [False, True])
def test_a_weight_is_not_read_again_at_each_step(monkeypatch, is_in_a_body):
    chain = " ".join(f"v{at + 1} = Relu(v{at})" for at in range(20))
    body = f"(float[9999] y) <float[1] w = {{1}}> {{ v0 = Add(x, w) {chain} y = Neg(v20) }}"
    if is_in_a_body:
        other = "e () => (float[9999] o) { o = Neg(x) }"
        body = (
            f"(float[9999] z) {{ z = If(c) <then_branch = t () => {body}, else_branch = {other}> }}"
        )
    model = ir.from_proto(model_from_text(f"g (float[9999] x, bool c) => {body}"))
    graph = next(each for each in model.graphs() if each.initializers)
    graph.initializers["w"].const_value = ir.tensor(np.arange(9999, dtype=np.float32))
    graph.initializers["w"].shape = None
    sizes, sha256 = [], hashlib.sha256
    monkeypatch.setattr(hashlib, "sha256", lambda b=b"": sizes.append(len(b)) or sha256(b))
    with passlens.record() as recording:
        to_abs(graph)
        assert sum(size >= 9999 * 4 for size in sizes) <= 2
    assert len(names(recording)) == 20
    assert recording.debugger.tensor("w")[-1] == 9998


def test_a_lazy_tensor_is_not_worked_out():
    calls = []
    lazy = ir.LazyTensor(lambda: calls.append(1), ir.DataType.FLOAT, ir.Shape([2]))
    with passlens.record() as recording:
        ir.from_proto(model_from_text(CHAIN)).graph.initializers["w"].const_value = lazy
    assert (len(names(recording)), calls) == (1, [])


def test_the_program_gets_the_same_result_and_the_same_errors():
    def program(proto):
        model = ir.from_proto(copy.deepcopy(proto))
        model.graph[0].outputs[0].name = "b"
        with pytest.raises(ValueError, match="used by"):
            model.graph.remove(model.graph[0], safe=True)
        common.NameFixPass()(model)
        return ir.to_proto(model)

    proto = model_from_text(CHAIN)
    with passlens.record() as recording:
        result = program(proto)
    assert result == program(proto)
    assert names(recording) == ["program", "NameFixPass"]
    onnx.checker.check_model(recording.debugger.to_onnx())


def test_a_graph_that_becomes_a_body_has_no_history_of_its_own():
    def branch(value):
        node = ir.node("Relu", [value])
        return ir.Graph([], node.outputs, nodes=[node], name="branch")

    with passlens.record() as recording:
        graph = ir.from_proto(model_from_text(CHAIN)).graph
        bodies = {name: branch(graph.inputs[0]) for name in ("then_branch", "else_branch")}
        graph.append(ir.node("If", graph.inputs, bodies))
        to_abs(bodies["then_branch"])
    assert names(recording)[1:] == ["to_abs"]


def test_an_edit_of_a_node_that_the_last_turn_added_is_a_step_of_its_own():
    with passlens.record() as recording:
        graph = ir.from_proto(model_from_text(CHAIN)).graph
        new = ir.node("Exp", graph.inputs)
        for node in (graph[0], new):
            if node is new:
                node.op_type = "Sin"
            else:
                node.append(new)
    assert len(names(recording)) == 2

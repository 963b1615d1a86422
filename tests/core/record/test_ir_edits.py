"""Random edits through onnx-ir: every recorded graph is the one that the program had."""

import random
from collections import Counter
from itertools import groupby

import numpy as np
import onnx_ir as ir
import pytest

import passlens
from tests.onnx_models import model_from_text

MODEL = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[300] x, bool c) => (float[300] y, float[300] z) <float[1] w = {2}> {
    [a] a = Mul(x, w)
    [b] b = LeakyRelu<alpha = 0.5>(a)
    [if] i = If(c) <
        then_branch = t () => (float[300] o) { [t0] u = Neg(b)  [t1] o = Add(u, a) },
        else_branch = e () => (float[300] o) { [e0] u = Abs(a)  [e1] o = Sub(u, w) }>
    [call] y = local.F(i)
    [z] z = Add(b, w)
}
<domain: "local", opset_import: ["" : 18]>
F (p) => (r) { [f0] q = Relu(p)  [f1] r = Add(q, p) }
"""


def described(model):
    """The wiring by objects, and all else that the model computes by."""

    def source(value):
        if value.producer():
            return value.producer().name, value.index()
        if value.is_initializer():
            return value.const_value.tobytes()
        return value.graph and list(value.graph.inputs).index(value)

    def of_graph(graph):
        nodes = Counter(
            (node.name, node.op_type, tuple(map(source, node.inputs)), attributes(node))
            for node in graph
        )
        return len(graph.inputs), frozenset(nodes.items()), tuple(map(source, graph.outputs))

    def attributes(node):
        return frozenset(
            (name, of_graph(each.value) if each.type == ir.AttributeType.GRAPH else each.value)
            for name, each in node.attributes.items()
        )

    functions = {name: of_graph(each.graph) for (_, name, _), each in model.functions.items()}
    return of_graph(model.graph), functions, model.opset_imports[""]


class Editor:
    def __init__(self, model, seed):
        self.model, self.random, self.count = model, random.Random(seed), 0
        self.function = model.functions["local", "F", ""].graph

    def edit(self, count):
        self.count = count
        choose, model = self.random.choice, self.model
        self.graph = choose([model.graph, *model.graphs(), self.function])
        self.node = choose([n for n in self.graph if n.op_type not in ("If", "F")])
        self.fresh = f"n{self.count}"
        getattr(self, choose([name for name in dir(self) if name.startswith("edit_")]))()

    def earlier(self):
        nodes, main = list(self.graph), self.model.graph
        found = [node.outputs[0] for node in nodes[: nodes.index(self.node)]]
        found += (*self.graph.inputs[:1], *self.graph.initializers.values())
        return self.random.choice(found + [main.inputs[0]] * (self.graph.name in ("t", "e")))

    def tensor(self):
        return ir.tensor(np.full(300, self.count, np.float32))

    def edit_input(self):
        self.node.replace_input_with(self.random.randrange(len(self.node.inputs)), self.earlier())

    def edit_arity(self):
        self.node.resize_inputs(len(self.node.inputs) + 1)
        self.node.replace_input_with(len(self.node.inputs) - 1, self.earlier())

    def edit_op(self):
        self.node.op_type = self.random.choice(["Sum", "Max", "Min"])

    def edit_attribute(self):
        if self.node.attributes.pop("alpha", None) is None:
            self.node.attributes.add(ir.AttrFloat32("alpha", self.count))

    def edit_node_name(self):
        self.node.name = self.fresh

    def edit_value_name(self):
        if not (value := self.node.outputs[0]).is_graph_output():
            value.name = self.random.choice([None, "", "a", "u", "w", "x", "z", self.fresh])

    def edit_insert(self):
        new = ir.node("Tanh", [self.earlier()], name=self.fresh)
        self.node.prepend(new)
        self.node.replace_input_with(0, new.outputs[0])

    def edit_remove(self):
        if not self.node.outputs[0].is_graph_output():
            self.node.outputs[0].replace_all_uses_with(self.node.inputs[0])
            self.graph.remove(self.node, safe=True)

    def edit_replace(self):
        new = ir.node("Max", self.node.inputs, name=self.fresh)
        old = self.node
        ir.convenience.replace_nodes_and_values(
            self.graph, old, [old], [new], old.outputs, new.outputs
        )

    def edit_new_weight(self):
        if self.graph.name in ("g", "t", "e"):
            self.graph.register_initializer(new := ir.val(self.fresh, const_value=self.tensor()))
            self.node.replace_input_with(0, new)

    def edit_weight(self):
        for value in list(self.graph.initializers.values())[-1:]:
            if not value.uses():
                del self.graph.initializers[value.name]
            elif self.count % 2:
                value.const_value = self.tensor()
            else:
                value.name = self.fresh

    def edit_graph_input(self):
        if self.graph is self.model.graph:
            self.graph.inputs.append(new := ir.val(self.fresh, ir.DataType.FLOAT, [300]))
            self.node.replace_input_with(0, new)

    def edit_graph_output(self):
        if not (value := self.node.outputs[0]).is_graph_output():
            value.name, value.dtype, value.shape = self.fresh, ir.DataType.FLOAT, ir.Shape([300])
            self.graph.outputs[-1] = value

    def edit_opset(self):
        self.model.opset_imports[""] = self.random.choice([18, 19, 20])
        self.edit_op()

    def edit_order(self):
        self.model.graph.sort()


@pytest.mark.parametrize("seed", [*range(7), 24])
def test_every_recorded_graph_is_the_real_one(seed):
    with passlens.record() as recording:
        editor = Editor(model := ir.from_proto(model_from_text(MODEL)), seed)
        real = [described(model)]
        for turn, _node in enumerate([model.graph[0]] * 40):  # a loop over nodes, so a step a turn
            editor.edit(turn)
            real.append(described(model))
    debugger, recorded = recording.debugger, []
    for position in range(len(debugger.steps) + 1):
        debugger.jump(position)
        recorded.append(described(ir.from_proto(debugger.to_onnx())))
    assert (len(recording.debuggers), recording.remarks) == (1, [])
    assert [state for state, _ in groupby(recorded)] == [state for state, _ in groupby(real)]

"""Runs in a Python that has both torch and passlens. Prints what each case raised, as JSON."""

import copy
import gc
import json
import operator
import random
import sys
import traceback
import weakref
from pathlib import Path

import numpy as np
import torch
from torch import fx, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.infra.pass_base import PassBase, PassResult
from torch.fx.passes.infra.pass_manager import PassManager

import passlens
from passlens.core.graph import CONTROL, Kind

aten = torch.ops.aten
FOLDER = Path(sys.argv[1])
X = torch.randn(3, 4)


class Stack(nn.Module):
    def __init__(self, count=3):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(count))

    def forward(self, x):
        for at, layer in enumerate(self.layers):
            x = torch.add(torch.sin(layer(x)), x, alpha=2 if at == 1 else 1)
        return x


def blamed(recording):
    """The text of the line that bisect names, and the step's nodes."""
    assert not recording.remarks
    (debugger,) = recording.debuggers
    step = debugger.bisect().first_bad
    place = step.source.stack[0]
    return place.excerpt.lines[place.line - place.excerpt.first], step.names


def real_state(module):
    state = {}
    for node in module.graph.nodes:
        reads = []
        fx.node.map_arg((node.args, node.kwargs), lambda each: reads.append(each.name))  # noqa: B023
        if node.op == "call_module":
            layer = module.get_submodule(node.target)
            values = [each.tolist() for each in layer.parameters()]
            state[node.name] = type(layer).__name__, reads + values, None
        elif node.op != "placeholder":
            op = getattr(node.target, "__name__", node.target)
            state[node.name] = op, reads, node.kwargs.get("alpha")
    return state


def recorded_state(graph):
    def read(value):
        data = graph[value.node].data
        return graph.tensor_name(value) if data is None else data.array.tolist()

    return {
        node.name: (node.op, list(map(read, graph.inputs(node.id))), node.attrs.get("alpha"))
        for node in graph
        if node.kind not in (Kind.INPUT, Kind.CONSTANT) or not graph.successors(node.id)
        if node.kind is not Kind.INPUT
    }


def edit_at_random(module, rng, turn):
    graph, nodes = module.graph, list(module.graph.nodes)
    node = rng.choice(nodes[1:-1])
    earlier, choice = rng.choice(nodes[: nodes.index(node)]), rng.randrange(9)
    if choice == 0:
        with graph.inserting_after(node):
            new = graph.call_function(torch.tanh, (node,))
        node.replace_all_uses_with(new, lambda user: user is not new)
    elif choice == 1 and len(nodes) > 6:
        node.replace_all_uses_with(node.args[0])
        graph.erase_node(node)
    elif choice == 2:
        node.name = f"renamed_{turn}"
    elif choice == 3:
        node.update_arg(0, earlier)
    elif choice == 4:
        node.replace_input_with(node.args[0], earlier)
    elif node.op == "call_module":
        layer = module.get_submodule(node.target)
        if choice == 5:
            module.add_submodule(node.target, nn.Linear(4, 4))
        elif choice == 6:
            layer.weight.data.mul_(2)
        elif choice == 7:
            layer.bias = nn.Parameter(torch.randn(4))
        else:
            with torch.no_grad():
                layer.weight[0] = turn
    elif len(node.args) == 2:
        node.kwargs = {"alpha": turn}
    elif choice == 5:
        node.target, node.args = torch.sub, (node.args[0], earlier)
    else:
        node.target = rng.choice([torch.cos, torch.relu, operator.neg])


def case_every_recorded_graph_is_the_real_one():
    for seed in range(12):
        rng, module = random.Random(seed), fx.symbolic_trace(Stack(4))
        states = [real_state(module)]
        with passlens.record() as recording:
            for turn, _ in enumerate([module.graph.output_node()] * 25):
                edit_at_random(module, rng, turn)
                if (state := real_state(module)) != states[-1]:
                    states.append(state)
        debugger, found = recording.debugger, []
        for at in range(len(debugger.steps) + 1):
            debugger.jump(at)
            found.append(recorded_state(debugger.graph))
        assert found == states, seed


def case_a_fusion_of_weights_is_one_step_and_calibration_is_none():
    pairs = ((nn.Linear(4, 4), nn.BatchNorm1d(4, eps)) for eps in (1e-5, 0.5, 1e-5))
    net = nn.Sequential(*(layer for pair in pairs for layer in pair))
    with passlens.record() as recording:
        traced = fx.symbolic_trace(net)
        traced(X)
        module = copy.deepcopy(traced.eval())
        for node in list(module.graph.nodes)[2::2]:
            linear, norm = (module.get_submodule(each.target) for each in (node.args[0], node))
            scale = norm.weight / torch.sqrt(norm.running_var + 1e-5)
            linear.weight.data.mul_(scale[:, None])
            linear.bias = nn.Parameter((linear.bias - norm.running_mean) * scale + norm.bias)
            node.replace_all_uses_with(node.args[0])
            module.graph.erase_node(node)
        module.recompile()
        module(X)
    line, nodes = blamed(recording)
    assert len(recording.debugger.steps) == 3
    assert "mul_" in line
    assert "_3" in nodes


def case_replace_pattern_takes_a_step_for_each_match():
    def sine(x):
        return torch.sin(x)

    with passlens.record() as recording:
        module = fx.symbolic_trace(Stack())
        fx.replace_pattern(module, sine, nn.Sequential(nn.Tanh()))
        module(X)
    (debugger,) = recording.debuggers
    assert [(s.pass_name, s.names) for s in debugger.steps] == [
        ("sine", (name,)) for name in ("sin", "sin_1", "sin_2")
    ]
    assert len(debugger.graph.with_op("nn.Tanh")) == 3
    assert str(debugger.node("x").outputs[0].stated) == "float32[3,4]"


def case_a_transformer_in_a_manager_is_blamed_at_its_own_line():
    class Lower(fx.Transformer):
        def call_function(self, target, args, kwargs):
            if target is torch.add:
                return args[0] - -args[1]
            return super().call_function(target, args, kwargs)

    class Lowering(PassBase):
        def call(self, module):
            return PassResult(Lower(module).transform(), True)

    def mark(module):
        module.graph.find_nodes(op="call_function", target=torch.sin)[0].name = "first"
        return PassResult(module, True)

    with passlens.record() as recording:
        PassManager([mark, Lowering()])(fx.symbolic_trace(Stack())).graph_module(X)
    line, nodes = blamed(recording)
    assert "args[0] - -args[1]" in line
    assert nodes == ("add_1",), nodes
    runs = [[run.name for run in step.source.passes] for step in recording.debugger.steps]
    assert runs[:2] == [["PassManager", "mark"], ["PassManager", "Lowering"]]


def case_bodies_and_decompositions_of_an_exported_program():
    class Net(nn.Module):
        def forward(self, x):
            left, right = nn.functional.softplus(x.square().square(), 3.0).square().split(2, -1)
            return torch.cond(x.sum() > 0, lambda t: t * 2, torch.cos, (left,)), right.t()

    def softplus(x, *rest):
        return torch.log1p(torch.exp(x))

    with passlens.record() as recording:
        program = torch.export.export(Net(), (X,))
        for node in program.graph_module.true_graph_0.graph.nodes:
            if node.target is aten.mul.Tensor:
                node.target, node.args = aten.add.Tensor, (node.args[0], node.args[0])
        table = torch.export.default_decompositions()
        table[aten.softplus.default] = softplus
        program.run_decompositions(table)
    line, nodes = blamed(recording)
    names = [step.names for step in recording.debugger.steps]
    assert names[:4] == [("mul",), ("square",), ("square_1",), ("softplus",)], names
    assert nodes == ("softplus",)
    assert "def softplus" in line


def case_a_read_stays_before_a_write_in_place():
    def function(x):
        own = x.clone()
        return own.sin() + own.mul_(3)

    with passlens.record() as recording:
        for node in make_fx(function)(X).graph.nodes:
            if node.target is aten.sin.default:
                with node.graph.inserting_after(node):
                    node.replace_all_uses_with(
                        node.graph.call_function(aten.cos.default, node.args)
                    )
                node.graph.erase_node(node)
    graph = recording.debugger.graph
    waits = [e for e in graph.edges() if e.target_port == CONTROL]
    assert [(graph[e.source].op, graph[e.target].op) for e in waits] == [("cos", "mul_")]


def case_building_and_training_leave_no_trace():
    def patchable():
        owners = fx.Node, fx.Graph, fx.GraphModule, nn.Parameter, torch.export.ExportedProgram
        return [dict(vars(owner)) for owner in owners]

    def train():
        torch.manual_seed(0)
        torch.export.export(Stack(), (X,)).module()(X)
        module = fx.symbolic_trace(nn.Sequential(Stack(), nn.BatchNorm1d(4), nn.Dropout()))
        for _ in range(2):
            module(X).sum().backward()
            for parameter in module.parameters():
                parameter.data.sub_(parameter.grad)
        return module(X), torch.get_rng_state(), weakref.ref(module)

    plain, before = train(), patchable()
    with passlens.record() as recording:
        recorded = train()
        gc.collect()
        assert recorded[2]() is None
    assert not recording.debuggers
    assert not recording.remarks
    assert all(map(torch.equal, plain[:2], recorded[:2]))
    assert patchable() == before


def case_fake_weights_are_recorded_without_values():
    with passlens.record() as recording, torch._subclasses.FakeTensorMode():
        module = fx.symbolic_trace(Stack())
        list(module.graph.nodes)[2].target = torch.cos
    assert len(recording.debugger.steps) == 1
    assert "fake" in recording.debugger.node("layers.0.weight").data.problem


def case_a_missing_hook_is_reported():
    rewriter = fx.subgraph_rewriter
    own = rewriter.__dict__.pop("_replace_pattern")
    try:
        with passlens.record() as recording:
            list(fx.symbolic_trace(Stack()).graph.nodes)[2].target = torch.cos
    finally:
        rewriter._replace_pattern = own
    assert len(recording.debugger.steps) == 1
    assert "lacks a hook for replace_pattern" in recording.remarks[0]


def case_a_program_in_memory_keeps_its_calling_convention():
    class Net(Stack):
        def forward(self, x, *, more):
            return {"sum": super().forward(x) + more["y"]}

    net, given = Net(), {"more": {"y": X * 2}}
    passlens.load(torch.export.export(net, (X,), given)).save(FOLDER / "saved.pt2")
    loaded = torch.export.load(FOLDER / "saved.pt2").module()
    assert torch.equal(loaded(X, **given)["sum"], net(X, **given)["sum"])


def case_a_module_in_memory_computes_the_same():
    module = fx.symbolic_trace(Stack())
    module.add_submodule("layers.1", nn.Sequential(nn.Linear(4, 4), nn.ReLU()))
    debugger = passlens.load(module, feeds={"x": X.numpy()})
    expected = module(X).detach().numpy()
    module.get_submodule("layers.0").weight.data.zero_()
    np.testing.assert_allclose(debugger.tensor("add_2"), expected, rtol=1e-5)


def outcome(case):
    try:
        case()
    except Exception:
        return traceback.format_exc()
    return ""


if __name__ == "__main__":
    cases = {name[5:]: case for name, case in list(globals().items()) if name.startswith("case_")}
    print(json.dumps({name: outcome(case) for name, case in cases.items()}))

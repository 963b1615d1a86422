"""Small torch graphs from text, which need no torch.

x = float32[2, 'n']; w = ones[3]; y = aten.add.Tensor(self=x, other=w); return y
"""

import ast

import ml_dtypes
import numpy as np

from passlens import Debugger
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects.torch.arguments import to_attribute
from passlens.core.dialects.torch.effects import control_edges
from passlens.core.graph import Dialect, Edge, Fact, Graph, Kind, ModelInfo, Node, Output, Tensor
from passlens.core.graph.dims import symbol

FILLS = {"ones": np.ones, "zeros": np.zeros, "ramp": lambda s: np.arange(np.prod(s)).reshape(s) + 1}


def graph_of(text):
    nodes, edges, ids = [], [], {}

    def add(name, op, kind, stated=None, **fields):
        at, outputs = len(nodes), (Output(name, stated),)
        nodes.append(Node(at, op, Dialect.TORCH, name, kind, outputs=outputs, order=at, **fields))
        ids[name] = at

    def plain(tree, reads):
        match tree:
            case ast.Name(name):
                reads.append(ids[name])
                return {"int" if nodes[ids[name]].name[0] == "n" else "tensor": len(reads) - 1}
            case ast.List(items):
                return [plain(item, reads) for item in items]
            case ast.Attribute(attr=name):
                return {"torch": name}
        return ast.literal_eval(tree)

    for statement in ast.parse("\n".join(line.strip() for line in text.splitlines())).body:
        match statement:
            case ast.Return(value):
                for at, result in enumerate(getattr(value, "elts", [value])):
                    edges.append(Edge(ids[result.id], 0, len(nodes), 0))
                    add(f"out{at}", "output", Kind.OUTPUT)
            case ast.Assign([ast.Name(name)], ast.Subscript(ast.Name(kind), sizes)):
                shape = [size.value for size in getattr(sizes, "elts", [sizes])]
                if kind in FILLS:
                    data = Tensor.of(FILLS[kind](shape).astype("f4"))
                    add(name, "get_attr", Kind.CONSTANT, data=data)
                else:
                    shape = [symbol(size) if isinstance(size, str) else size for size in shape]
                    dtype = np.dtype(getattr(ml_dtypes, kind, kind))
                    add(name, "placeholder", Kind.INPUT, Fact.of(dtype, shape))
            case ast.Assign([ast.Name(name)], ast.Call(target, args, keywords)):
                given = {f"arg{at}": each for at, each in enumerate(args)}
                given |= {each.arg: each.value for each in keywords}
                reads = []
                attrs = {key: to_attribute(plain(tree, reads)) for key, tree in given.items()}
                edges += (Edge(source, 0, len(nodes), port) for port, source in enumerate(reads))
                domain, op, version = target_of(ast.unparse(target))
                add(name, op, Kind.OP, attrs=attrs, domain=domain, version=version)
    return Graph(ModelInfo(Dialect.TORCH), nodes, edges + control_edges(nodes, edges))


def target_of(text):
    parts = text.split(".")
    if parts[0] in ("aten", "prims", "mylib", "quantized_decomposed"):
        return (*parts, "default")[:3]
    return ".".join(parts[:-1]).replace("F", "torch.nn.functional"), parts[-1], ""


def debugger_of(text, *rules):
    return Debugger(graph_of(text), Pipeline.build(rules))


def calls(graph):
    return [node.name for node in graph.of_kind(Kind.OP)]


def order(graph):
    """The control edges, by name."""
    return {(graph[s].name, node.name) for node in graph for s in graph.control_inputs(node.id)}

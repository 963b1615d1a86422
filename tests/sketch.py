"""Small TensorFlow and IR graphs, written as nested calls, and what a pass makes of them."""

import numpy as np

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.graph import (
    UNKNOWN,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    Layout,
    ModelInfo,
    Node,
    Output,
    Tensor,
    Value,
)
from passlens.core.rewrite.outcome import Verdict


class Sketch:
    """An input that is not a `Value` becomes a constant. None in a shape is an unknown size."""

    def __init__(self, dialect=Dialect.TENSORFLOW, layout=Layout.NHWC):
        self.info = ModelInfo(dialect, layout)
        self.nodes = []
        self.edges = []

    def input(self, name, shape, dtype="float32"):
        op = "Placeholder" if self.info.format is Dialect.TENSORFLOW else "Parameter"
        return self._add(op, name, kind=Kind.INPUT, outputs=(Output(stated=fact(shape, dtype)),))

    def constant(self, values):
        array = np.asarray(values)
        if array.dtype == np.int64 and not isinstance(values, np.ndarray):
            array = array.astype(np.int32)
        return self._add("Const", "", kind=Kind.CONSTANT, data=Tensor.of(array))

    def op(self, op, *inputs, name="", version="", stated=None, outputs=1, **attrs):
        sources = [each if isinstance(each, Value) else self.constant(each) for each in inputs]
        ports = (Output(stated=stated),) * outputs
        return self._add(op, name, sources, attrs=attrs, version=version, outputs=ports)

    def debugger(self, *outputs, passes=None):
        """The graph's outputs are named out0, out1 and so on."""
        for at, output in enumerate(outputs):
            self._add("Output", f"out{at}", [output], kind=Kind.OUTPUT)
        return Debugger(Graph(self.info, self.nodes, self.edges), Pipeline.build(only=passes))

    def _add(self, op, name, sources=(), **fields):
        at = len(self.nodes)
        self.nodes.append(Node(at, op, self.info.format, name or f"{op}{at}", order=at, **fields))
        self.edges += [Edge(*source, at, port) for port, source in enumerate(sources)]
        return Value(at)


def ir_sketch():
    return Sketch(Dialect.OPENVINO, Layout.NCHW)


def fact(shape, dtype="float32"):
    sizes = None if shape is None else [UNKNOWN if size is None else size for size in shape]
    return Fact.of(np.dtype(dtype), sizes)


def source(debugger, node, port=0):
    """The node that feeds a port of a node, which may be given by name."""
    node = debugger.node(node) if isinstance(node, str) else node
    return debugger.graph[debugger.graph.inputs(node.id)[port].node]


def constant(debugger, node, port):
    return source(debugger, node, port).data.array.tolist()


def shape_of(debugger, name):
    return str(internals(debugger).facts(Value(debugger.node(name).id)).shape)


def refusal(debugger, pass_name):
    """Why the pass refuses its one site."""
    assert not debugger.matches(pass_name)
    (outcome,) = debugger.outcomes(pass_name, Verdict.REFUSED)
    return outcome.reason


def error(debugger, pass_name):
    """The message of the one step that the pass takes, which must change nothing."""
    (step,) = debugger.run(pass_name, keep_going=True)
    assert step.status == "error"
    assert not step.delta
    return step.reason

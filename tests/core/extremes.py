"""Very wide and very deep models of any size, in each format."""

from itertools import pairwise

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tensorboard.compat.proto import graph_pb2, types_pb2


def _gathered(size, op, gather, *, different=False):
    readers = [(f"r{at}", op, ["x", f"c{at}"] if different else ["x"]) for at in range(size)]
    return [*readers, ("y", gather, [name for name, _, _ in readers])]


def _chain(size, op, start="x"):
    names = [start, *(f"n{at}" for at in range(size))]
    return [(name, op, [last]) for last, name in pairwise(names)]


def _ending(nodes):
    return [*nodes, ("y", "Add", ["x", nodes[-1][0]])]


# Each gives rows of name, op and inputs. "x" is the input, and "c7" a constant that holds 9.
SHAPES = {
    "equal readers into a sum": lambda size: _gathered(size, "Relu", "Sum"),
    "different readers into a concat": lambda size: _gathered(
        size, "Mul", "Concat", different=True
    ),
    "identities into a concat": lambda size: _gathered(size, "Identity", "Concat"),
    "unread readers": lambda size: [*_gathered(size, "Relu", "Sum")[:-1], ("y", "Tanh", ["x"])],
    "chain of relus": lambda size: _ending(_chain(size, "Relu")),
    "chain of identities": lambda size: _ending(_chain(size, "Identity")),
    "chain to fold": lambda size: _ending(_chain(size, "Neg", "c0")),
    "dead chain": lambda size: [*_chain(size, "Tanh"), ("y", "Relu", ["x"])],
}


def _constants(rows):
    names = dict.fromkeys(name for _, _, inputs in rows for name in inputs if name[0] == "c")
    return {name: np.full(4, int(name[1:]) + 2, np.float32) for name in names}


def write_onnx(rows, path):
    nodes = [
        helper.make_node(op, inputs, [name], name, **({"axis": 0} if op == "Concat" else {}))
        for name, op, inputs in rows
    ]
    x, y = (helper.make_tensor_value_info(name, 1, [size]) for name, size in [("x", 4), ("y", "n")])
    weights = [numpy_helper.from_array(array, name) for name, array in _constants(rows).items()]
    graph = helper.make_graph(nodes, "g", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def write_graph_def(rows, path):
    graph = graph_pb2.GraphDef()
    x = graph.node.add(name="x", op="Placeholder")
    x.attr["dtype"].type = types_pb2.DT_FLOAT
    x.attr["shape"].shape.dim.add(size=4)
    for name, array in {"axis": np.int32(0), **_constants(rows)}.items():
        node = graph.node.add(name=name, op="Const")
        tensor = node.attr["value"].tensor
        tensor.dtype = types_pb2.DT_FLOAT if array.ndim else types_pb2.DT_INT32
        tensor.tensor_content, node.attr["dtype"].type = array.tobytes(), tensor.dtype
        for size in array.shape:
            tensor.tensor_shape.dim.add(size=size)
    for name, op, inputs in rows:
        spelled = {"Sum": "AddN", "Concat": "ConcatV2"}.get(op, op)
        node = graph.node.add(name=name, op=spelled, input=inputs + ["axis"] * (op == "Concat"))
        node.attr["T"].type = types_pb2.DT_FLOAT
        if spelled != op:
            node.attr["N"].i = len(inputs)
    path.write_bytes(graph.SerializeToString())


def write_ir(rows, path):
    constants, vector = _constants(rows), 'element_type="f32" shape="4"'
    spelled = {"Sum": "Concat", "Mul": "Multiply", "Neg": "Negative", "Relu": "ReLU"}
    table = [("x", "Parameter", [], vector)]
    for at, name in enumerate(constants):
        table.append((name, "Const", [], f'{vector} offset="{16 * at}" size="16"'))
    table += [(name, spelled.get(op, op), inputs, 'axis="0"') for name, op, inputs in rows]
    table.append(("end", "Result", ["y"], ""))
    layers, edges = [], []
    for name, op, inputs, data in table:
        ports = "".join(f'<port id="{at}"/>' for at in range(len(inputs)))
        output = (
            f'<output><port id="out" precision="FP32" names="{name}"><dim>-1</dim></port></output>'
        )
        layers.append(
            f'<layer id="{name}" name="{name}" type="{op}" version="opset1"><data {data}/>'
            f"<input>{ports}</input>{output * (op != 'Result')}</layer>"
        )
        edges += [
            f'<edge from-layer="{source}" from-port="out" to-layer="{name}" to-port="{at}"/>'
            for at, source in enumerate(inputs)
        ]
    body = f"<layers>{''.join(layers)}</layers><edges>{''.join(edges)}</edges>"
    path.write_text(f'<net name="g" version="11">{body}</net>')
    path.with_suffix(".bin").write_bytes(b"".join(a.tobytes() for a in constants.values()))


WRITERS = {".onnx": write_onnx, ".pb": write_graph_def, ".xml": write_ir}

"""A small optimiser with a fault: its fold loses the bias of a Conv that has one."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def make_model(blocks=4):
    random, nodes, weights = np.random.default_rng(1), [], []

    def weight(name, *shape):
        weights.append(numpy_helper.from_array(random.uniform(1, 2, shape).astype("f"), name))
        return name

    for at in range(blocks):
        conv = [f"x{at}", weight(f"kernel{at}", 2, 2, 1, 1)]
        conv += [weight(f"bias{at}", 2)] if at == 2 else []
        norm = [weight(f"{name}{at}", 2) for name in ("gamma", "beta", "mean", "var")]
        nodes += [
            helper.make_node("Conv", conv, [f"c{at}"], f"conv{at}"),
            helper.make_node("BatchNormalization", [f"c{at}", *norm], [f"b{at}"], f"norm{at}"),
            helper.make_node("Dropout", [f"b{at}"], [f"d{at}"], f"drop{at}"),
            helper.make_node("Sin", [f"d{at}"], [f"x{at + 1}"], f"sin{at}"),
        ]
    x, y = (helper.make_tensor_value_info(f"x{at}", 1, [1, 2, 4, 4]) for at in (0, blocks))
    graph = helper.make_graph(nodes, "blocks", [x], [y], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def find(graph, op):
    return [node for node in graph.node if node.op_type == op]


def producer(graph, name):
    return next(node for node in graph.node if name in node.output)


def read(graph, name):
    return next(numpy_helper.to_array(each) for each in graph.initializer if each.name == name)


def constant(array, name):
    return numpy_helper.from_array(array, name)


def prune_weights(graph):
    used = {name for node in graph.node for name in node.input}
    for weight in [each for each in graph.initializer if each.name not in used]:
        graph.initializer.remove(weight)


def remove_dropouts(graph):
    for dropout in find(graph, "Dropout"):
        producer(graph, dropout.input[0]).output[0] = dropout.output[0]
        graph.node.remove(dropout)


def fold_norms(graph):
    for norm in find(graph, "BatchNormalization"):
        conv = producer(graph, norm.input[0])
        values = [read(graph, n) for n in norm.input[1:]]
        gamma, beta, mean, var = values
        gain = gamma / np.sqrt(var + 1e-5)

        kernel = read(graph, conv.input[1])
        kernel = kernel * gain.reshape(-1, 1, 1, 1)
        w = constant(kernel, conv.name + "_w")
        b = constant(beta - mean * gain, conv.name + "_b")

        conv.input[1:] = w.name, b.name
        graph.initializer.extend([w, b])
        conv.output[0] = norm.output[0]
        graph.node.remove(norm)
        prune_weights(graph)


def optimise(model):
    remove_dropouts(model.graph)
    fold_norms(model.graph)


if __name__ == "__main__":
    model = make_model()
    optimise(model)
    onnx.checker.check_model(model)

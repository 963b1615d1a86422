"""A stack of layers with two norms each, one of which can be made odd, and a rule for the norm."""

import onnx
from onnx import helper

RULE = """
from passlens import const, op, require, rule, value

x = value("x")
total = op("Add", op("Abs", x), const(1e-6), role="total")
scale = op("Elu", total, attrs={"alpha": 2.0}, role="scale")

@rule(op("Div", x, scale))
def norm(m, edit):
    "Stands for a fusion."
    require(m.total.output.other_reader(m.scale) is None, "the sum has another reader")
    edit.replace(m.root, "Softsign", m.x)
"""


def layered_model(layers=4, odd=None, *, scope="layers.{}", norms=("norm1/", "norm2/")):
    """`odd` says, by the numbers of a layer and of a norm in it, how that norm differs."""
    nodes, outputs, x = [], [], "x"
    constants = [
        helper.make_tensor(name, onnx.TensorProto.FLOAT, [], [value])
        for name, value in {"usual": 1e-6, "larger": 1e-5}.items()
    ]

    def add(name, op, *inputs, **attrs):
        nodes.append(helper.make_node(op, inputs, [name], name, **attrs))
        return name

    for layer in range(layers):
        for number, norm in enumerate(norms, start=1):
            at, how = f"{scope.format(layer)}/{norm}", (odd or {}).get((layer, number))
            size = add(f"{at}size{number}", "Neg" if how == "op" else "Abs", x)
            terms = [size, "larger" if how == "constant" else "usual"]
            total = add(f"{at}total{number}", "Add", *terms[:: -1 if how == "order" else 1])
            if how == "reader":
                outputs.append(add(f"{at}spy", "Exp", total))
            if how == "between":
                total = add(f"{at}extra", "Relu", total)
            scale = add(
                f"{at}scale{number}", "Elu", total, alpha=3.0 if how == "attribute" else 2.0
            )
            last = "Mul" if how == "end" else "Div"
            x = add(f"{at}end{number}", last, "x" if how == "wiring" else x, scale)
            x = add(f"{scope.format(layer)}/mix{number}", "Tanh", x)

    def typed(name):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2])

    graph = helper.make_graph(nodes, "g", [typed("x")], list(map(typed, [x, *outputs])), constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


def write_case(folder, model):
    """The paths of the model and of the file that holds the rule."""
    onnx.save(model, folder / "layers.onnx")
    (folder / "norm.py").write_text(RULE)
    return folder / "layers.onnx", folder / "norm.py"

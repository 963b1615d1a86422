"""A model with the metadata that PyTorch's ONNX exporter writes."""

import onnx
from onnx import helper

STACK = """File "/home/me/torch/model.py", line 9, in forward
    x = layer(x)
  File "/home/me/torch/model.py", line {line}, in forward
    return self.act(-x)
  File "/venv/lib/site-packages/torch/nn/modules/activation.py", line 1, in forward
    return F.act(input)"""


def in_module(node, *paths, line=4):
    classes = ["net.Net", "net.Layer", "net.Part"][: len(paths) + 1]
    entries = {
        "pkg.torch.onnx.name_scopes": repr(["", *paths, node.name]),
        "pkg.torch.onnx.class_hierarchy": repr([*classes, "aten.op"]),
        "pkg.torch.onnx.stack_trace": STACK.format(line=line),
    }
    helper.set_metadata_props(node, entries)


def exported(folder):
    """Each layer has Neg and Abs in `attn`, a bare Sin between them, and Relu in `mlp`."""
    nodes = []
    for at, op in enumerate(["Neg", "Sin", "Abs", "Relu"] * 11):
        nodes.append(helper.make_node(op, [f"t{at}"], [f"t{at + 1}"], f"node_{at}"))
        layer = f"layers.{at // 4}"
        if op != "Sin":
            part, line = ("mlp", 5) if op == "Relu" else ("attn", 4)
            in_module(nodes[-1], layer, f"{layer}.{part}", line=line)
    ends = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [2])] for n in ("t0", "t44"))
    graph, opsets = helper.make_graph(nodes, "g", *ends), [helper.make_opsetid("", 18)]
    path = folder / "exported.onnx"
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path

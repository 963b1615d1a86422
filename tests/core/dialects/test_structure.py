import json
import random

import onnx
import pytest

from passlens import Dialect, load
from passlens.core.dialects import definition_of
from passlens.core.dialects.structure import modules_of, scopes_of, source_of, stack_of
from passlens.core.diff.steps import changes
from passlens.core.graph import Node
from tests.exported import STACK, exported, in_module


def torch_node(**metadata):
    native = json.dumps({"metadata": metadata}).encode()
    return Node(0, "relu", Dialect.TORCH, "relu", native=native)


def onnx_node(entries):
    proto = onnx.NodeProto()
    onnx.helper.set_metadata_props(proto, entries)
    return Node(0, "Relu", Dialect.ONNX, "relu", native=proto.SerializeToString())


@pytest.mark.parametrize(
    ("stack", "scopes"),
    [
        ("k,,Net;k,layers.1,Layer;k,layers.1.attn,Attn", ("layers.1", "attn")),
        ("k,,Net;k,layers.1,Layer;k,rotary,Shared", ("layers.1", "rotary")),
        ("k,L['self'].layers[1],Layer;k,L['self'].layers[1].attn,Attn", ("layers.1", "attn")),
        ("k.slice(None, 3, None).0,layers.slice(None, 3, None).0,Layer", ("layers.0",)),
        (",".join(["_empty_nn_module_stack_from_metadata_hook"] * 3), ()),
    ],
)
def test_torch_modules(stack, scopes):
    assert scopes_of(torch_node(nn_module_stack=stack)) == scopes


def test_a_namespace_alone_gives_the_modules():
    node = onnx_node({"namespace": ": Net/layers.1: a.Layer/layers.1.norm: a.Norm/mul: aten.mul"})
    found = [(module.path, module.short_class) for module in modules_of(node)]
    assert found == [("layers.1", "Layer"), ("layers.1.norm", "Norm")]


def test_the_line_is_the_innermost_outside_torch_even_in_a_folder_called_torch():
    node = torch_node(stack_trace=STACK.format(line=4))
    assert (source_of(node).line, source_of(node).code) == (4, "return self.act(-x)")
    assert len(stack_of(node)) == 3


@pytest.mark.parametrize("make", [torch_node, lambda: onnx_node({})])
def test_what_is_written_is_read_back(make):
    model = torch_node(nn_module_stack="k,,N;k,a,A;k,a.b,B", stack_trace=STACK.format(line=4))
    node = make()
    placed = definition_of(node.dialect).structure.placed(node, modules_of(model), stack_of(model))
    assert (modules_of(placed), stack_of(placed)) == (modules_of(model), stack_of(model))


def test_metadata_of_any_form_is_survived():
    chance = random.Random(0)
    pieces = [*"[]'\",;/:.()\n ", 'File "', '", line 3, in ', "a", "9" * 30]
    keys = ["namespace", *(f"pkg.torch.onnx.{key}" for key in ("name_scopes", "stack_trace"))]
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.choice([5, 40, 400])))
        for node in (
            torch_node(nn_module_stack=text, stack_trace=text),
            onnx_node(dict.fromkeys(keys, text)),
        ):
            assert len(scopes_of(node)) <= 16
            assert all(frame.file in text for frame in stack_of(node))
    for native in (b"[", b"[]", b'{"metadata": 3}', b'{"metadata": {"nn_module_stack": [1]}}'):
        assert modules_of(Node(0, "relu", Dialect.TORCH, "relu", native=native)) is None


def test_search_by_module_takes_an_index_whole(tmp_path):
    debugger = load(exported(tmp_path))

    def found(text):
        return [node.name for node in debugger.search(text)]

    assert found("layers.1") == ["node_4", "node_6", "node_7"]
    assert found("Layers.1.attn") == found("layers.1.at") == ["node_4", "node_6"]
    assert found("ayers.1") == []
    assert len(found("part")) == 33


def fused(tmp_path, *paths):
    """Another tool's version, in which the second layer's Abs and Relu are one op."""
    model = onnx.load(exported(tmp_path))
    new = onnx.helper.make_node("Softplus", ["t6"], ["t8"], "fused")
    if paths:
        in_module(new, *paths)
    del model.graph.node[6]
    model.graph.node[6].CopyFrom(new)
    onnx.save(model, tmp_path / "fused.onnx")
    return load(tmp_path / "fused.onnx").graph


@pytest.mark.parametrize(("given", "scopes"), [((), ("layers.1",)), (("own",), ("own",))])
def test_a_diff_hands_on_the_common_module_unless_the_tool_gave_one(given, scopes, tmp_path):
    graph = load(exported(tmp_path)).graph.fork()
    for outcome in changes(graph, fused(tmp_path, *given), "tool"):
        graph.apply(outcome.delta)
    assert [scopes_of(node) for node in graph if node.op == "Softplus"] == [scopes]


def test_a_rule_hands_on_the_module_and_line_and_the_saved_file_has_them(tmp_path):
    (tmp_path / "rules.py").write_text(
        "from passlens import op, rule, value\n"
        "@rule(op('Relu', op('Abs', value('x'))))\n"
        "def fuse(m, edit):\n"
        "    edit.replace(m.root, 'Sqrt', edit.add('Mul', m.x, m.x))\n"
    )
    debugger = load(exported(tmp_path), rules=[tmp_path / "rules.py"])
    debugger.run()
    debugger.save(tmp_path / "out.onnx")
    saved = load(tmp_path / "out.onnx")
    new = [node for node in saved.search("layers.1") if node.op != "Neg"]
    assert {(node.op, scopes_of(node)) for node in new} == {
        ("Mul", ("layers.1",)),
        ("Sqrt", ("layers.1",)),
    }
    assert saved.modules(new[0].id)[0].class_name == "net.Layer"
    assert saved.model_line(new[0].id).code == "x = layer(x)"

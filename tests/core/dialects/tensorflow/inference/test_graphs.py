"""Inference through whole graphs."""

from passlens.core.formats import read_model
from passlens.core.graph import Fact, Kind, Value
from passlens.core.inference.facts import Facts
from tests.core.dialects.tensorflow.inference.calls import INT32


def op(name, kind, *inputs, attr=""):
    reads = " ".join(f'input: "{source}"' for source in inputs)
    typed = 'attr { key: "T" value { type: DT_INT32 } }'
    return f'node {{ name: "{name}" op: "{kind}" {reads} {typed} {attr} }}'


def constant(name, value, shape=""):
    tensor = f"tensor {{ dtype: DT_INT32 tensor_shape {{ {shape} }} int_val: {value} }}"
    return op(name, "Const", attr=f'attr {{ key: "value" value {{ {tensor} }} }}')


def test_a_tensor_that_grows_in_a_loop_keeps_neither_its_first_shape_nor_its_value(tmp_path):
    nodes = [
        constant("start", 1, "dim { size: 1 }"),
        constant("limit", 8),
        constant("axis", 0),
        op("enter", "Enter", "start"),
        op("merge", "Merge", "enter", "next"),
        op("size", "Size", "merge"),
        op("less", "Less", "size", "limit"),
        op("go_on", "LoopCond", "less"),
        op("switch", "Switch", "merge", "go_on"),
        op("doubled", "ConcatV2", "switch:1", "switch:1", "axis"),
        op("next", "NextIteration", "doubled"),
        op("exit", "Exit", "switch"),
    ]
    path = tmp_path / "loop.pbtxt"
    path.write_text("\n".join(nodes))
    graph = read_model(path)
    facts = Facts(graph)
    known = {node.name: facts(Value(node.id)) for node in graph if node.kind is Kind.OP}
    assert known["enter"] == Fact.of(INT32, [1])
    assert (str(known["size"]), known["size"].const) == ("int32[]", None)
    assert (str(known["exit"]), known["exit"].const) == ("int32[?]", None)

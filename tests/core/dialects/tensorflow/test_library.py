import subprocess
from pathlib import Path

import pytest

import passlens
from passlens import op, rule
from passlens.core.debugger import internals
from passlens.core.dialects.tensorflow.files.parsing import parse_graph_def
from passlens.core.graph import Value

LOOP = Path(__file__).with_name("while.pbtxt")
T = 'attr { key: "T" value { type: DT_FLOAT } }'
CALL = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
  attr {{ key: "shape" value {{ shape {{ dim {{ size: 1 }} dim {{ size: 2 }} }} }} }} }}
node {{ name: "Identity" op: "F" input: "x" }}
library {{
  function {{
    signature {{ name: "F" input_arg {{ name: "a" type: DT_FLOAT }}
      output_arg {{ name: "out" type: DT_FLOAT }} }}
    node_def {{ name: "k" op: "Const" attr {{ key: "dtype" value {{ type: DT_INT32 }} }}
      attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 int_val: 1 }} }} }} }}
    node_def {{ name: "top" op: "TopKV2" input: "a" input: "k:output:0" {T} }}
    node_def {{ name: "at" op: "Cast" input: "top:indices:0"
      attr {{ key: "SrcT" value {{ type: DT_INT32 }} }}
      attr {{ key: "DstT" value {{ type: DT_FLOAT }} }} }}
    node_def {{ name: "sum" op: "AddV2" input: "at:y:0" input: "top:values:0" {T} }}
    node_def {{ name: "curve" op: "Tanh" input: "sum:z:0" {T} }}
    ret {{ key: "out" value: "curve:y:0" }}
  }}
}}"""
RUN = """
import sys, numpy as np, tensorflow as tf
from google.protobuf import text_format
def run(path):
    graph_def = text_format.Parse(open(path).read(), tf.compat.v1.GraphDef())
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run("Identity:0", {"x:0": [[-0.3, 0.2]]})
for old, new in zip(sys.argv[1::2], sys.argv[2::2]):
    np.testing.assert_allclose(run(new), run(old), rtol=1e-5)
"""


@rule(op("Tanh"))
def tanh_as_quotient(m, edit):
    x, kind = m.root.input(), m.root.attr("T")
    edit.replace(m.root, "RealDiv", edit.add("Sinh", x, T=kind), edit.add("Cosh", x, T=kind))


@pytest.fixture
def call(tmp_path):
    (path := tmp_path / "call.pbtxt").write_text(CALL)
    return path


def test_a_library_is_saved_as_it_was_read(call, tmp_path):
    call.write_text(CALL[:-1] + 'gradient { function_name: "G" gradient_func: "F" } }')
    for path in (LOOP, call):
        passlens.load(path).save(tmp_path / "out.pbtxt")
        assert parse_graph_def(tmp_path / "out.pbtxt") == parse_graph_def(path)


def test_named_outputs_get_their_ports(call):
    debugger = passlens.load(call)
    top = debugger.node("top").id
    assert debugger.graph.inputs(debugger.node("at").id) == [Value(top, 1)]
    assert debugger.graph.inputs(debugger.node("sum").id)[1] == Value(top, 0)


def test_a_carried_shape_is_proved_if_the_body_keeps_it():
    debugger = passlens.load(LOOP)
    facts, tanh = internals(debugger).facts, Value(debugger.node("while/Tanh").id)
    assert (facts(tanh).shape, facts.proved(tanh).shape.static) == ((1, 2), (1, 2))


def test_a_wrong_rule_in_a_loop_is_caught():
    @rule(op("Tanh"))
    def wrong(m, edit):
        edit.replace(m.root, "Sigmoid", m.root.input())

    debugger = passlens.load(LOOP, rules=[wrong], passes=["wrong"])
    debugger.step()
    assert debugger.check(1).verdict == "differs"


def test_rewritten_functions_run_on_tensorflow(call, tmp_path, runtimes_python):
    pairs = []
    for path in (LOOP, call):
        debugger = passlens.load(path, rules=[tanh_as_quotient])
        assert all(step.status == "applied" for step in debugger.run())
        assert "Tanh" not in debugger.graph.op_counts()
        debugger.save(saved := tmp_path / f"new_{path.name}")
        pairs += [path, saved]
    subprocess.run([runtimes_python, "-c", RUN, *pairs], check=True)

import logging

import onnx
import pytest
from onnxruntime.transformers.optimizer import optimize_model

import passlens
from passlens.core.debugger.debugger import internals


def gelus(*roots):
    """A Gelu for each root of two, spelt out. A wrong root makes it something else."""
    lines = [
        f"""r{i} = Constant<value = float {{{root}}}>() [div{i}] d{i} = Div(t{i}, r{i})
        [erf{i}] e{i} = Erf(d{i}) a{i} = Add(e{i}, one) m{i} = Mul(t{i}, a{i})
        t{i + 1} = Mul(m{i}, half)"""
        for i, root in enumerate(roots)
    ]
    return onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]>
        g (float[1,2,4] t0) => (float[1,2,4] y) <float one = {{1}}, float half = {{0.5}}>
        {{ {" ".join(lines)} y = Tanh(t{len(roots)}) }}""")


def optimized(model):
    return optimize_model(model, "bert", 2, 4, opt_level=0).model


def text_at(place):
    return place.excerpt.lines[place.line - place.excerpt.first].strip()


def test_each_fuse_that_succeeds_is_a_whole_step():
    plain = optimized(gelus(1.4142, 3, 1.4142))
    with passlens.record() as recording:
        model = optimized(gelus(1.4142, 3, 1.4142))
    assert model == plain
    (debugger,) = recording.debuggers
    steps = [step for step in debugger.steps if step.pass_name == "FusionGelu"]
    assert [[name for name in step.names if "erf" in name] for step in steps] == [
        ["erf0"],
        ["erf2"],
    ]
    assert [run.name for run in steps[0].source.passes] == ["BertOnnxModel", "FusionGelu"]
    assert text_at(steps[0].source.stack[0]).startswith("self.nodes_to_add.append")
    assert sum(debugger.graph.op_counts().values()) >= 8
    for position in range(len(debugger.steps) + 1):
        debugger.jump(position)
        assert not [fault for fault in debugger.faults() if "produces" in str(fault)]
    outputs = [sorted(n.output[0] for n in m.graph.node) for m in (debugger.to_onnx(), model)]
    assert outputs[0] == outputs[1]


def test_a_fuse_that_gives_up_says_where_and_why(caplog):
    with caplog.at_level(logging.DEBUG), passlens.record() as recording:
        optimized(gelus(3))
    attempts = internals(recording.debugger).record.program.attempts
    (gelu,) = (each for each in attempts if each.pass_name == "FusionGelu")
    assert gelu.names == ("erf0", "m0", "a0", "div0")
    assert text_at(gelu.place).startswith("return")
    assert "1.4142" in gelu.reason
    quick = next(each for each in attempts if each.pass_name == "FusionQuickGelu")
    logged = next(each for each in caplog.records if each.getMessage() == quick.reason)
    assert logged.filename == "fusion_quickgelu.py"


def test_a_fusion_of_the_users_that_raises_leaves_the_real_graph():
    from onnxruntime.transformers.fusion_base import Fusion
    from onnxruntime.transformers.onnx_model import OnnxModel

    class ErfToTanh(Fusion):
        def fuse(self, node, readers, producers):
            if node.name == "erf1":
                raise KeyError(node.name)
            self.nodes_to_remove.append(node)
            self.nodes_to_add.append(onnx.helper.make_node("Tanh", node.input, node.output))

    with pytest.raises(KeyError), passlens.record() as recording:
        ErfToTanh(OnnxModel(gelus(1, 1)), "Tanh", "Erf").apply()
    assert recording.debugger.steps[0].pass_name == "ErfToTanh"
    assert recording.debugger.graph.op_counts()["Erf"] == 2
    assert not recording.remarks

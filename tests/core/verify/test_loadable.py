import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from passlens import load, op, rule, value
from passlens.core.dialects.openvino.inference import opsets
from tests.onnx_models import model_from_text

SWISH = Path(__file__).with_name("swish.xml")


def fused(new, **options):
    @rule(op("Multiply", value("x"), op("Sigmoid", value("x"))))
    def fuse(m, edit):
        edit.replace(m.root, new, m.x, **options)

    debugger = load(SWISH, rules=fuse)
    debugger.run()
    return debugger


@pytest.mark.parametrize("options", [{}, {"opset": "opset13"}])
def test_a_new_layer_gets_an_opset_that_has_it(options, tmp_path):
    debugger = fused("Swish", **options)
    assert debugger.check(1).passed
    debugger.save(tmp_path / "out.xml")
    version = options.get("opset", "opset4")
    assert f'type="Swish" version="{version}"' in (tmp_path / "out.xml").read_text()


@pytest.mark.parametrize(("new", "opset"), [("Swish", "opset1"), ("Mish", "opset3"), ("Swsh", "")])
def test_a_layer_that_its_opset_lacks_differs(new, opset):
    debugger = fused(new, opset=opset)
    for check in (debugger.check(1), debugger.check_whole()):
        assert check.verdict == "differs"
        assert f"{opset or 'opset1'} has no {new}" in check.reason


ASK = """
import sys
from openvino.utils.node_factory import NodeFactory
for number in range(1, 17):
    factory = NodeFactory(f"opset{number}")
    for op in sys.argv[1:]:
        try:
            factory.create(op)
            print(op, number)
        except RuntimeError:
            pass
"""


def test_the_table_agrees_with_openvino(runtimes_python):
    ops = {op for names in opsets._ADDED.values() for op in names.split()} - {"Const", "Constant"}
    ops = [op for op in ops if op.lower() not in opsets._READ_IN_OPSET1]
    asked = subprocess.run(
        [runtimes_python, "-c", ASK, *ops], capture_output=True, text=True, check=True
    )
    ours = {
        f"{op} {n}" for op in ops for n in range(1, 17) if not opsets.why_undefined(op, f"opset{n}")
    }
    assert ours == set(asked.stdout.splitlines())


@pytest.mark.parametrize("size", [4, 9000])
def test_a_result_that_is_rejected_only_as_a_whole_differs(size):
    """Two outputs of one value are saved with an Identity, which took no sequence in opset 13."""

    @rule(op("SequenceErase", op("SequenceInsert", value("s"), value("t"))))
    def cancel(m, edit):
        edit.replace_uses(m.root, m.s)

    text = f"""g (float[{size}] x) => (seq(float[{size}]) y, seq(float[{size}]) z)
        {{ y = SequenceConstruct(x, w) i = SequenceInsert(y, x) z = SequenceErase(i) }}"""
    model = model_from_text(text, 13)
    model.graph.initializer.append(numpy_helper.from_array(np.ones(size, "f4"), "w"))
    debugger = load(model, rules=cancel, passes="cancel")
    debugger.run()
    assert debugger.check(1).passed
    whole = debugger.check_whole()
    assert (whole.verdict, "does not load" in whole.reason) == ("differs", True)

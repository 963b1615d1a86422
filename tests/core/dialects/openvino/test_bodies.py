import shutil
import subprocess
from pathlib import Path

import passlens
from passlens import op, rule
from passlens.core.graph import Kind

SCAN = Path(__file__).parents[1].with_name("trace") / "format1" / "models" / "scan.xml"
RUN = """
import sys, numpy as np, openvino
def run(path):
    model = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    random = np.random.default_rng(0)
    return model([random.normal(size=tuple(i.shape)).astype("f4") for i in model.inputs])[0]
np.testing.assert_allclose(run(sys.argv[1]), run(sys.argv[2]), rtol=1e-5, atol=1e-6)
"""


def replacing_add(by):
    @rule(op("Add"))
    def respell(m, edit):
        a, b = m.root.inputs
        edit.replace(m.root, by, a, edit.add("Negative", b))

    return passlens.load(SCAN, rules=[respell], passes=["respell"])


def test_a_body_is_part_of_the_graph():
    graph = passlens.load(SCAN).graph
    (owner,) = (node for node in graph if node.isolated)
    assert any(graph[node].kind is Kind.OP for node in graph.owned_by(owner.id))
    assert repr(owner.attrs["back_edges"]) == "out0 → in1"


def test_a_step_in_a_body_is_checked_and_diffed(tmp_path):
    for by, passed in (("Subtract", True), ("Multiply", False)):
        debugger = replacing_add(by)
        step = debugger.step()
        assert step.delta.removed[0].scope is not None
        check = debugger.check(1)
        assert (check.passed, check.verdict == "differs") == (passed, not passed)
        debugger.save(tmp_path / "out.xml")
        found = passlens.diff(SCAN, tmp_path / "out.xml")
        assert (len(found.removed), len(found.added)) == (1, 2)


def test_a_diff_sees_a_port_map(tmp_path):
    shutil.copy(SCAN.with_suffix(".bin"), tmp_path)
    (tmp_path / "scan.xml").write_text(SCAN.read_text().replace('stride="1"', 'stride="2"'))
    assert len(passlens.diff(SCAN, tmp_path / "scan.xml").changed) == 1


def test_a_rewritten_body_runs_on_openvino(tmp_path, runtimes_python):
    debugger = replacing_add("Subtract")
    assert debugger.run()
    debugger.save(tmp_path / "out.xml")
    subprocess.run([runtimes_python, "-c", RUN, SCAN, tmp_path / "out.xml"], check=True)

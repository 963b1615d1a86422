"""A reproducer's script, run where there is no passlens."""

import os
import subprocess
import sys

import numpy as np
import pytest

from passlens import load
from passlens.core.verify.reproducer_script import compare
from passlens.viewer.examples import TOUR
from tests.core.dialects.tflite.models import Model

NAME = "'); print('ran') #{x}"
ONNX = f"""<ir_version: 8, opset_import: ["": 18]>
g (float[4] "{NAME}", float[4] b) => (float[4] y, float[4] "{NAME}2") {{
    [same] i = Identity(b)  [sub] "{NAME}2" = Sub("{NAME}", i)  y = Neg(i) }}"""
GRAPH_DEF = "".join(
    f'node {{ name: "{name}" op: "{op}" {rest} }}\n'
    for name, op, rest in [
        *(
            (
                name,
                "Placeholder",
                'attr { key: "dtype" value { type: DT_FLOAT } } '
                'attr { key: "shape" value { shape { dim { size: 4 } } } }',
            )
            for name in ("z", "a")
        ),
        ("sub", "Sub", 'input: "z" input: "a" attr { key: "T" value { type: DT_FLOAT } }'),
        ("y", "Neg", 'input: "sub" attr { key: "T" value { type: DT_FLOAT } }'),
    ]
)
WITHOUT_PASSLENS = (
    "import runpy, sys; sys.modules['passlens'] = None; "
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)


def run_script(debugger, folder, python=sys.executable):
    debugger.reproduce(1, folder)
    debugger.close()
    command = [python, "-c", WITHOUT_PASSLENS, os.fspath(folder / "run.py")]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_differs(ran):
    assert ran.returncode == 1, ran.stdout + ran.stderr
    assert "elements differ; at [" in ran.stdout, ran.stdout + ran.stderr


def test_the_script_prints_the_difference_and_keeps_names_as_data(tmp_path):
    debugger = load(ONNX)
    debugger.edit.bypass("sub", 0)
    ran = run_script(debugger, tmp_path)
    assert_differs(ran)
    assert ascii(f"{NAME}2") in ran.stdout
    assert NAME not in (tmp_path / "run.py").read_text()


def test_the_script_passes_a_sound_step(tmp_path):
    debugger = load(ONNX)
    debugger.edit.bypass("same")
    ran = run_script(debugger, tmp_path)
    assert (ran.returncode, "the same" in ran.stdout) == (0, True)


def test_the_script_takes_the_users_tolerance(tmp_path):
    debugger = load(ONNX, atol=1e6)
    debugger.edit.bypass("sub", 0)
    ran = run_script(debugger, tmp_path)
    assert (ran.returncode, "within the tolerance" in ran.stdout) == (0, True)


def test_the_script_says_if_the_second_model_does_not_run(tmp_path):
    debugger = load(ONNX)
    debugger.edit.insert("b", "Cast(to=float16)")
    ran = run_script(debugger, tmp_path)
    assert ran.returncode == 1
    assert "after.onnx does not run" in ran.stdout or "is float16" in ran.stdout


def test_the_script_runs_tflite(tmp_path):
    m = Model()
    result = m.op("SUB", [m.input("z"), m.input("a")], m.tensor("sub"))
    m.give("serving_default", y=m.op("NEG", [result], m.tensor("result")))
    (path := tmp_path / "m.tflite").write_bytes(m.bytes())
    debugger = load(path)
    debugger.edit.bypass("sub", 0)
    assert_differs(run_script(debugger, tmp_path / "bug"))


@pytest.mark.slow
def test_the_script_runs_a_graph_def(tmp_path, runtimes_python):
    (path := tmp_path / "m.pbtxt").write_text(GRAPH_DEF)
    debugger = load(path)
    debugger.edit.bypass("sub", 0)
    assert_differs(run_script(debugger, tmp_path / "bug", runtimes_python))


def test_the_script_runs_an_ir(tmp_path, runtimes_python):
    debugger = load(TOUR.with_name("resize.xml"))
    debugger.edit.bypass(next(node.id for node in debugger.graph if node.op == "Tanh"))
    assert_differs(run_script(debugger, tmp_path, runtimes_python))


@pytest.mark.slow
def test_the_script_runs_an_exported_program(tmp_path, torch_python):
    export = """import sys, torch
class M(torch.nn.Module):
    def forward(self, z, a):
        return torch.neg(z @ a + 1)
torch.export.save(torch.export.export(M(), (torch.ones(3, 2), torch.ones(2, 2))), sys.argv[1])"""
    subprocess.run([torch_python, "-c", export, path := tmp_path / "m.pt2"], check=True)
    debugger = load(path, python=torch_python)
    debugger.edit.bypass("matmul", 0)
    assert_differs(run_script(debugger, tmp_path / "bug", torch_python))


@pytest.mark.parametrize(
    ("before", "after", "agrees"),
    [
        ([1.0, np.nan], [1.0, np.nan], True),
        ([1.0, 2.0], [1.0, np.nan], False),
        ([1.0, 0.0], [1.0, 1e-7], True),
        ([1.0], [[1.0]], False),
        (3, 4, False),
        ([True], [False], False),
        (["a"], ["b"], False),
    ],
)
def test_results_are_compared_by_their_kind(before, after, agrees):
    assert compare(np.array(before), np.array(after), 1e-5, None)[0] is agrees

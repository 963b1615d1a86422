"""One child runs all of `openvino_program.py`."""

import subprocess
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import passlens
from passlens.core.debugger.debugger import internals
from passlens.core.graph import Kind
from passlens.core.record.launch import launch
from passlens.core.record.recording import read_recording
from passlens.core.verify.engines import Engines

PROGRAM = Path(__file__).with_name("openvino_program.py")


def recorded(command, folder):
    (folder / "log").mkdir()
    (folder / "work").mkdir()
    with chdir(folder / "work"):
        assert launch(list(map(str, command)), folder / "log") == 0
    return read_recording(folder / "log")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("openvino")


@pytest.fixture(scope="module")
def recording(runtimes_python, folder):
    recording = recorded([runtimes_python, PROGRAM], folder)
    assert recording.remarks == []
    return recording


def outline(debugger):
    return [(s.pass_name, *(run.name for run in s.source.passes)) for s in debugger.steps]


def text_at(place):
    return PROGRAM.read_text().splitlines()[place.line - 1].strip()


def verdicts(debugger):
    return [debugger.check(at + 1).passed for at in range(len(debugger.steps))]


def test_the_program_writes_the_same_files_and_no_others(recording, runtimes_python, folder):
    (plain := folder / "plain").mkdir()
    subprocess.run([runtimes_python, PROGRAM], cwd=plain, check=True)
    assert {p.name for p in plain.iterdir()} == {p.name for p in (folder / "work").iterdir()}
    for path in (*plain.glob("*.xml"), *plain.glob("*.bin")):
        assert path.read_bytes() == (folder / "work" / path.name).read_bytes(), path.name
    assert {path.suffix for path in (folder / "log").iterdir()} == {".events", ".data"}


@pytest.mark.parametrize("name", ["nested", "by_hand", "in_body", "native"])
def test_a_history_ends_on_the_model_that_was_saved(recording, folder, name):
    saved = passlens.load(folder / "work" / f"{name}.xml")
    assert recording.graphs[name].graph.op_counts() == saved.graph.op_counts()


def test_passes_nest_and_each_match_is_a_step(recording):
    debugger = recording.graphs["nested"]
    assert outline(debugger) == [
        ("ConstantFolding", "ConstantFolding"),
        *[("Tidy", "Tidy")] * 2,
        *[("ZeroFloor", "Tidy", "GraphRewrite")] * 2,
    ]
    assert text_at(debugger.steps[-1].source.stack[0]).startswith("replace_node(root")
    assert verdicts(debugger) == [True] * 5


def test_a_callback_that_refuses_is_a_failed_attempt(recording):
    (attempt,) = internals(recording.graphs["nested"]).record.program.attempts
    assert (attempt.pass_name, attempt.names[0]) == ("ZeroFloor", "floor1")
    assert text_at(attempt.place) == "return False"


def test_a_turn_of_a_loop_is_a_step(recording):
    debugger = recording.graphs["by_hand"]
    assert [step.pass_name for step in debugger.steps] == ["by_hand"] * 3
    assert verdicts(debugger) == [True, False, True]


def test_matches_in_a_body_belong_to_the_model_around_it(recording):
    debugger = recording.graphs["in_body"]
    assert outline(debugger) == [("ZeroFloor", "ZeroFloor")] * 2
    assert verdicts(debugger) == [True, True]
    assert debugger.check_whole().passed


def test_an_offline_transformation_is_followed_pass_by_pass(recording):
    debugger = recording.graphs["native"]
    names = [step.pass_name for step in debugger.steps]
    assert names[0] == "ConstantFolding"
    assert len(set(names)) > 1
    assert "apply_moc_transformations" not in names
    assert {text_at(s.source.stack[0]) for s in debugger.steps} == {
        "apply_moc_transformations(model, True)"
    }
    assert all(verdicts(debugger))


def test_compiling_is_not_followed_twice_and_is_not_the_main_trace(recording):
    debugger = recording.graphs["native compiled for CPU"]
    assert len(recording.debuggers) == 7
    assert debugger in recording.debuggers[-3:]
    assert {"ConvertMatMulToFC", "ConvertPrecision"} <= {s.pass_name for s in debugger.steps}
    assert all(verdicts(debugger))


@pytest.mark.parametrize(
    ("name", "ops"),
    [
        ("native compiled for CPU", "Subgraph"),
        ("native compiled for CPU (2)", "FullyConnected LeakyRelu PowerStatic SwishCPU"),
        ("compressed compiled for CPU", "FullyConnectedCompressed RMS Less"),
    ],
)
def test_the_plugins_own_ops_give_what_the_plugin_does(recording, folder, name, ops):
    graph, real = recording.graphs[name].graph, folder / "work" / f"{name.split()[0]}.npz"
    assert set(ops.split()) <= set(graph.op_counts())
    with Engines() as engines, np.load(real) as arrays:
        (x,) = (node for node in graph.of_kind(Kind.INPUT) if node.scope is None)
        ((found,),) = engines.run(graph, [{x.id: arrays["x"]}])
        np.testing.assert_allclose(found, arrays["y"], rtol=1e-4, atol=1e-3 * ("RMS" in ops))


def test_pipelines_can_be_left_alone(runtimes_python, tmp_path, monkeypatch):
    monkeypatch.setenv("PASSLENS_OPENVINO_SECONDS", "0")
    recording = recorded([runtimes_python, PROGRAM], tmp_path)
    assert list(recording.graphs) == ["nested", "by_hand", "in_body", "native"]
    assert {s.pass_name for s in recording.graphs["native"].steps} == {"apply_moc_transformations"}

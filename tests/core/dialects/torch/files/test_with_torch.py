"""Programs that torch exports, saved by us, and loaded by torch again."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import passlens
from passlens import Kind, PasslensError
from passlens.core.formats import read_model, write_model
from passlens.core.graph import Graph, ModelInfo

PROGRAMS = """weights cond loop mapped no_grad no_grad_core mutation mutation_core nested
    data_dependent arguments halves""".split()  # noqa: SIM905
FIXED = ("weights", "cond", "halves", "nested")
PLAIN = ("weights", "cond", "loop", "mapped", "halves", "no_grad", "data_dependent", "arguments")


def in_torch(python, command, folder):
    script = Path(__file__).with_name("programs.py")
    done = subprocess.run([python, script, command, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def without_native(graph):
    """As a recording has it."""
    nodes = (
        replace(node, native=b"", outputs=tuple(replace(o, native=b"") for o in node.outputs))
        for node in graph
    )
    return Graph(ModelInfo(graph.info.format), nodes, graph.edges())


def write_halves(folder):
    """One program's two parts, which torch runs one after the other."""
    passlens.load(folder / "weights.pt2", outputs=["linear"]).save(folder / "head.pt2")
    debugger = passlens.load(folder / "weights.pt2")
    debugger.edit.cut(*(n.id for n in debugger.graph.of_kind(Kind.OP) if n.name != "linear"))
    debugger.save(folder / "tail.pt2")


def write_copies(folder, python):
    write_halves(folder)
    for name in PROGRAMS:
        path = folder / f"{name}.pt2"
        debugger = passlens.load(path, python=python)
        debugger.save(folder / f"{name}.untouched.pt2")
        debugger.run()
        debugger.close()
        debugger.save_trace(trace := folder / f"{name}.passlens", embed=True)
        again = passlens.load(trace)
        again.jump(len(debugger.steps))
        again.save(folder / f"{name}.rewritten.pt2")
        edited = passlens.load(path)
        edited.edit.insert("x", "aten.alias")
        edited.edit.rename("x", "a name/for")
        edited.save(folder / f"{name}.edited.pt2")
        if name in FIXED:
            passlens.load(path, inputs={"x": [6, 4]}).save(folder / f"{name}.fixed.pt2")
        if name in PLAIN:
            write_model(without_native(read_model(path)), folder / f"{name}.recorded.pt2")


@pytest.fixture(scope="module")
def folder(torch_python, tmp_path_factory):
    in_torch(torch_python, "export", folder := tmp_path_factory.mktemp("programs"))
    return folder


def test_torch_loads_each_copy_and_gives_the_same_results(folder, torch_python):
    write_copies(folder, torch_python)
    verdicts = in_torch(torch_python, "compare", folder)
    assert len(verdicts) == 1 + 3 * len(PROGRAMS) + len(FIXED) + len(PLAIN)
    assert {name: verdict for name, verdict in verdicts.items() if verdict != "equal"} == {}


def test_tied_weights_and_mutated_buffers_are_known(folder):
    debugger = passlens.load(folder / "weights.pt2")
    assert debugger.node("p_first_weight").data is debugger.node("p_second_weight").data
    for name in ("mutation.pt2", "mutation_core.pt2"):
        assert passlens.load(folder / name).node("b_steps").kind is Kind.INPUT


@pytest.mark.parametrize(("name", "what"), [("state.pth", "pickle"), ("script.pt", "TorchScript")])
def test_torchs_other_files_are_named(folder, name, what):
    with pytest.raises(PasslensError, match=what):
        passlens.load(folder / name)

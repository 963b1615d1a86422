"""One recorded run of `compiled_program.py`, looked at from all sides."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from passlens.core.debugger import internals, load
from passlens.core.debugger.attempts import grouped

PROGRAM = Path(__file__).with_name("compiled_program.py")
NET = "Net, frame 0: forward"


def record(folder, *command):
    own = {"TORCHINDUCTOR_CACHE_DIR": str(folder / "cache"), "PASSLENS_PROBE_TRACEBACK": "1"}
    words = Path(sys.executable).with_name("passlens"), "record", "--", *command
    ran = subprocess.run(words, cwd=folder, env=os.environ | own, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stderr


def program_of(debugger):
    return internals(debugger).record.program


def text_at(place):
    return place.excerpt.lines[place.line - place.excerpt.first].strip()


def misses(debugger, name):
    return {group.reason: group for group in grouped(internals(debugger).attempts_of(name))}


@pytest.fixture(scope="module")
def graphs(tmp_path_factory, torch_python):
    folder = tmp_path_factory.mktemp("compiled")
    record(folder, torch_python, PROGRAM)
    found = {}
    for debugger in (load(path, python=torch_python) for path in folder.glob("*.passlens")):
        program = program_of(debugger)
        assert program.remarks == ()
        found[next(g.name for g in program.graphs if g.number == program.number)] = debugger
    return found


def test_each_graph_is_named_and_no_scratch_graph_is_kept(graphs):
    counts = {name: len(each.steps) for name, each in graphs.items() if name != NET}
    line = PROGRAM.read_text().splitlines().index("    torch._dynamo.graph_break()") + 1
    assert counts == {
        "broken, frame 1: from Dynamo": 1,
        f"broken after line {line}, frame 2: from Dynamo": 2,
        "trained, frame 3: forward": 1,
        "dynamic, frame 4: from Dynamo": 1,
        "traced": 1,
    }


def test_each_rewrite_is_a_step_with_its_name_passes_and_line(graphs):
    own = [s for s in graphs[NET].steps if s.source.stack[0].excerpt.file == str(PROGRAM)]
    names = ["SigmoidByTanh", "SigmoidByTanh", "double_negation", "sine_by_cosine", "rms_norm"]
    assert [step.pass_name for step in own] == names
    assert own[0].source.stack[0].excerpt.function == "SigmoidByTanh.__call__"
    assert text_at(own[3].source.stack[0]).endswith("# the bug")
    passes = [run.name for run in own[3].source.passes]
    assert passes == ["post-grad", "post_grad_custom_post_pass", "mine"]
    assert text_at(own[4].source.stack[0]) == "def rms_norm(x):"
    assert "def by_division(x):" in map(text_at, own[4].source.edits)


def test_only_the_wrong_rewrite_is_blamed(graphs):
    debugger = graphs[NET]
    checks = {s.pass_name: debugger.check(n) for n, s in enumerate(debugger.steps, start=1)}
    assert [name for name, check in checks.items() if check.verdict == "differs"] == [
        "sine_by_cosine"
    ]
    assert checks["rms_norm"].verdict == "rounding"
    assert checks["double_negation"].verdict == "unchecked"
    assert "Inductor" in checks["double_negation"].reason


def test_an_input_that_is_a_size_agrees_with_the_shapes(graphs):
    assert graphs["dynamic, frame 4: from Dynamo"].check(1).verdict == "exact"


def test_why_inductors_patterns_missed(graphs):
    norms = misses(graphs[NET], "rms_norm")
    assert norms['"other" of aten.add.Tensor is 1e-05, not 1e-06'].attempts[0].names[0] == "add_1"
    assert text_at(norms["its check, is_wide, said no"].place).endswith("# too narrow")
    assert set(misses(graphs[NET], "sine_by_cosine")) >= {
        '"exponent" of aten.pow.Tensor_Scalar is 3, not 2',
        "aten.sin is also used by aten.exp",
        '"self" of aten.pow.Tensor_Scalar comes from aten.slice.Tensor, not aten.sin',
    }


def test_why_replace_pattern_missed(graphs):
    found = misses(graphs["traced"], "relu_of_sum")
    assert text_at(found.pop("its check, is_not_first, said no").place).endswith("# the filter")
    assert {reason: group.attempts[0].names[0] for reason, group in found.items()} == {
        "args[1] of add is 2, not 1": "add_2",
        "args[0] of relu comes from mul, not add": "relu_3",
        "add is also used by .exp()": "add_3",
    }


def test_a_cache_is_told_of_and_left_on(tmp_path, torch_python):
    program = "import torch; torch.compile(lambda a: a @ a)(torch.ones(2, 2))"
    first, second = (record(tmp_path, torch_python, "-c", program) for _ in range(2))
    assert "cache" not in first
    assert second.count("set TORCHINDUCTOR_FORCE_DISABLE_CACHES=1") == 1

import json
import shutil

import onnx
import pytest

from passlens.viewer.examples import TOUR
from tests.onnx_models import model_from_text

FOUNDING = {"crop-reshape", "interpolate-transpose", "sparse-reshape", "flatten", "squeeze"}
MISMATCH = "g (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }"


def test_run_fires_all_five_rules_on_the_tour(command, tmp_path):
    done = command("run", TOUR, "-o", tmp_path / "out.pb", "--report", tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert done.status == 0
    assert {step["pass"] for step in report["steps"] if step["status"] == "applied"} >= FOUNDING
    assert (report["ops_before"]["Squeeze"], report["ops_after"].get("Squeeze")) == (1, None)
    assert all(name in done.out for name in FOUNDING)


def test_an_error_step_writes_the_report_and_with_keep_going_the_model(command, tmp_path):
    onnx.save(model_from_text(MISMATCH), tmp_path / "m.onnx")
    words = "run", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx", "--report", tmp_path / "r.json"
    assert command(*words).status == 1
    assert json.loads((tmp_path / "r.json").read_text())["steps"][0]["status"] == "error"
    assert not (tmp_path / "out.onnx").exists()
    assert command(*words, "--keep-going").status == 1
    assert (tmp_path / "out.onnx").exists()


def test_passes_counts_matches_and_says_what_is_skipped(command):
    lines = command("passes", TOUR, "--layout", "nhwc").out.splitlines()
    assert next(line for line in lines if " flatten " in line).split()[:3] == [
        "front",
        "flatten",
        "1",
    ]
    assert "skipped" in next(line for line in lines if "interpolate-transpose" in line)
    assert "remove-identity" in command("passes").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run gone.onnx -o o.onnx", "gone.onnx"),
        ("gone.onnx", "gone.onnx"),
        ("run empty.onnx -o o.onnx", "empty.onnx is empty"),
        ("run cut.onnx -o o.onnx", "cut.onnx is cut off"),
        ("run prose.onnxtxt -o o.onnx", "prose.onnxtxt is not valid ONNX text"),
        ("run dangling.onnx -o o.onnx", 'y reads "nowhere"'),
        ("run t.pbtxt -o o.pb --passes flaten", 'did you mean "flatten"'),
        ("run t.pbtxt -o o.pb --outputs nope", '"nope"'),
        ("run t.pbtxt -o o.pb --layout CHWN", "NCHW or NHWC"),
        ("run t.pbtxt -o o.pb --input image", "--input takes"),
        ("run t.pbtxt -o o.pb --input image=1.5", "a shape is written like"),
        (f"run t.pbtxt -o {'o' * 300}.pb", "too long"),
        ("run t.pbtxt -o o.pb --rules gone.py", "gone.py"),
        ("run t.pbtxt -o o.pb --input image=1x3", "cannot be [1,3]"),
        ("run t.pbtxt -o o.onnx", "must end in .pb"),
        ("run t.pbtxt -o no/o.pb", "no folder"),
        ("run t.pbtxt -o t.pbtxt", "or add --overwrite"),
        ("run t.pbtxt -o o.pb --report t.pbtxt", "would overwrite"),
        ("run t.pbtxt", "--output"),
        ("run t.pbtxt -o o.pb --bogus", "--bogus"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(words, message, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TOUR, "t.pbtxt")
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "prose.onnxtxt").write_text("Dear reader,\n")
    (tmp_path / "cut.onnx").write_bytes(model_from_text(MISMATCH).SerializeToString()[:30])
    onnx.save(model_from_text("g () => (float[2] y) { y = Relu(nowhere) }"), "dangling.onnx")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = command(*words.split())
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_idle_pass_has_only_its_name_and_no_line_ends_in_a_space(command):
    lines = command("passes", TOUR, "--passes", "default,lower-pack").out.splitlines()
    assert ["front", "lower-pack", "1", "on"] in map(str.split, lines)
    assert ["back", "clean-up"] in map(str.split, lines)
    assert lines[-1].startswith("passes with a match: ")
    assert all(line == line.rstrip() for line in lines + command("passes").out.splitlines())


def test_run_on_a_trace_counts_from_the_start_of_its_history(command, tmp_path):
    trace, output = tmp_path / "t.passlens", tmp_path / "out.pb"
    first = command("run", TOUR, "-o", output, "--trace", trace).out.splitlines()[-1]
    assert first.endswith("from 58")
    assert command("run", trace, "-o", output).out.splitlines()[-1] == first


def test_a_named_pass_for_another_format_says_so(command, tmp_path):
    done = command("run", TOUR, "-o", tmp_path / "out.pb", "--passes", "flatten,fuse-gelu")
    because = "it is for onnx models, and this one is tensorflow"
    assert (done.status, done.err) == (0, f"warning: fuse-gelu cannot run: {because}\n")

import json
import shutil
import sys
import zipfile
from types import SimpleNamespace

import onnx.parser
import pytest

import passlens
from passlens.core.record.probe import log, recorder
from passlens.core.record.probe.libraries.onnx_proto import ProtoWatcher


def chain(length=4):
    nodes = " ".join(f"t{n + 1} = Relu(t{n})" for n in range(length))
    return onnx.parser.parse_model(f"g (float[2] t0) => (float[2] t{length}) {{ {nodes} }}")


def rewrite(model):
    for node in model.graph.node:
        node.op_type = "Abs"


def test_graphs_from_before_are_found_and_no_patch_is_left():
    def patchable():
        owners = onnx, onnx.helper, onnx.NodeProto, onnx.ModelProto, type(onnx.NodeProto().input)
        return [dict(vars(owner)) for owner in owners], list(sys.meta_path)

    holder, before = SimpleNamespace(models={"a": chain()}), patchable()
    with passlens.record() as recording:
        rewrite(holder.models["a"])
    assert len(recording.debugger.steps) == 4
    assert patchable() == before
    assert [n for n in dir(recording) if n[0] != "_"] == [
        "debugger",
        "debuggers",
        "graphs",
        "remarks",
    ]


def test_a_block_inside_another_is_refused_and_the_outer_is_kept():
    model = chain()
    with passlens.record() as recording:
        with pytest.raises(passlens.PasslensError, match="already"), passlens.record():
            pass
        rewrite(model)
    assert len(recording.debugger.steps) == 4


def test_a_limit_ends_the_recording_and_not_the_program(monkeypatch):
    monkeypatch.setattr(recorder, "MOST_EDITS", 2)
    with passlens.record() as recording:
        rewrite(model := chain())
    assert {node.op_type for node in model.graph.node} == {"Abs"}
    assert len(recording.debugger.steps) == 2
    assert "limit of 2 edits" in recording.remarks[0]


@pytest.mark.parametrize("remark", ["its limit", "nearly full"])
def test_so_does_a_lack_of_room(monkeypatch, remark):
    if remark == "its limit":
        monkeypatch.setattr(recorder, "MOST_BYTES", 10)
    else:
        monkeypatch.setattr(log, "_CHUNK", 10)
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with passlens.record() as recording:
        rewrite(model := chain())
    assert {node.op_type for node in model.graph.node} == {"Abs"}
    assert [remark in each for each in recording.remarks] == [True]


def test_ctrl_c_inside_the_probe_leaves_a_true_trace(monkeypatch):
    changes, calls = ProtoWatcher.changes, []

    def interrupted(*args, **kwargs):
        calls.append(changes(*args, **kwargs))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr(ProtoWatcher, "changes", interrupted)
    with pytest.raises(KeyboardInterrupt), passlens.record() as recording:
        rewrite(chain(6))
    assert recording.debugger.graph.op_counts() == {"Abs": 2, "Relu": 4}


@pytest.mark.parametrize(
    "damage",
    [
        lambda trace: trace.pop("code"),
        lambda trace: trace["code"][0].update(lines=[1]),
        lambda trace: trace["code"][0].update(first=-1),
        lambda trace: trace["code"][0].update(file=["a"]),
        lambda trace: trace["steps"][0].update(source=3),
        lambda trace: trace["steps"][0]["source"].update(stack=[[99, 1]]),
        lambda trace: trace["steps"][0]["source"].update(edits=[[0]]),
        lambda trace: trace["steps"][0]["source"].update(passes=[[1, "a"]]),
        lambda trace: trace.update(program={"command": "python"}),
        lambda trace: trace.update(program={"stack": [[-1, 1]]}),
        lambda trace: trace.update(program={"attempts": [{"position": 99, "pass": "p"}]}),
    ],
)
def test_damage_to_a_recordings_fields_gets_one_line(tmp_path, command, damage):
    with passlens.record() as recording:
        rewrite(chain())
    recording.debugger.save_trace(path := tmp_path / "t.passlens")
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    damage(trace := json.loads(parts["trace.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**parts, "trace.json": json.dumps(trace)}.items():
            archive.writestr(name, content)
    ran = command("bisect", path)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "t.passlens" in ran.err

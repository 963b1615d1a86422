import contextlib
import json
import zipfile
from pathlib import Path

import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlens.core.debugger import internals, load
from passlens.core.errors import PasslensError
from passlens.core.trace.archive import TraceError

KEPT = Path(__file__).with_name("format1")


def parts_of(dialect="onnx"):
    with zipfile.ZipFile(KEPT / f"{dialect}.passlens") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(folder, parts):
    with zipfile.ZipFile(folder / "t.passlens", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return folder / "t.passlens"


def altered(folder, change, dialect="onnx"):
    parts = parts_of(dialect)
    change(document := json.loads(parts["trace.json"]))
    return packed(folder, {**parts, "trace.json": json.dumps(document)})


def test_a_trace_that_is_cut_anywhere_gets_one_line(tmp_path, command):
    whole, path = (KEPT / "onnx.passlens").read_bytes(), tmp_path / "t.passlens"
    for length in (*range(0, len(whole), 211), len(whole) - 1):
        path.write_bytes(whole[:length])
        ran = command("passes", path)
        assert (ran.status, ran.err.count("\n")) == (2, 1)
        assert "t.passlens is cut off" in ran.err


def test_no_flipped_bit_goes_unnoticed_or_crashes(tmp_path):
    whole, path = (KEPT / "onnx.passlens").read_bytes(), tmp_path / "t.passlens"
    sound = load(KEPT / "onnx.passlens").graph
    for at in (*range(200), *range(200, len(whole), 97), *range(len(whole) - 200, len(whole))):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with contextlib.suppress(TraceError):
            assert load(path).graph == sound


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("passlens.json", '{"format": 3}', "format 3, from a newer passlens"),
        ("passlens.json", '{"format": true}', "expected a whole number"),
        ("trace.json", "[" * 100_000, "nested too deeply"),
        ("trace.json", "{", "invalid JSON"),
        ("trace.json", " " * (17 << 20), "would unpack to"),
        ("data.bin", "", "more than data.bin holds"),
    ],
    ids=range(6),
)
def test_a_bad_member_is_refused(tmp_path, name, content, message):
    with pytest.raises(TraceError, match=message):
        load(packed(tmp_path, {**parts_of(), name: content}))


def only_step(delta):
    step = {"pass": "p", "status": "applied", "round": 1, "turn": 0, "delta": delta}
    return lambda document: document.update(steps=[step], position=0, refusals=[])


def edge_of(document):
    return document["start"]["edges"][-1]


def refers_to(*paths):
    files = [{"path": path, "size": 1, "sha256": ""} for path in paths]
    return lambda document: document["model"].update(files=files)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (only_step({"removed": [999]}), "step 1: delta: removed: the graph has no node 999"),
        (only_step({"removed": [0]}), "do not fit"),
        (only_step({"removed_edges": [[0, 5, 1, 5]]}), "do not fit"),
        (only_step({"added_edges": [[0, 0, 2, 100_000]]}), "does not exist"),
        (lambda d: only_step({"added_edges": [edge_of(d)]})(d), "connected twice"),
        (only_step({}), "does not agree"),
        (lambda d: d["start"]["nodes"][0].update(scope=[0, "body"]), "nested too deeply"),
        (lambda d: d["start"]["nodes"][2].update(native="/////w=="), "invalid NodeProto"),
        (lambda d: d.update(position=99), "position: 99 is out of range"),
        (lambda d: d.pop("start"), '"start" is missing'),
        (refers_to("/m.onnx"), "must be relative"),
        (refers_to("m.onnx", "../w.bin"), "within its folder"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, change, message):
    with pytest.raises(TraceError, match=message):
        load(altered(tmp_path, change))


@pytest.mark.parametrize(
    "change",
    [
        only_step({"added_edges": [[2, -1, 2, -1]]}),
        lambda d: only_step({"added_edges": [[edge_of(d)[2], -1, 0, -1]]})(d),
    ],
)
def test_a_step_that_makes_a_cycle_opens_with_that_fault(tmp_path, change):
    debugger = load(altered(tmp_path, change))
    assert debugger.faults() == []
    debugger.redo()
    assert "a cycle runs through" in debugger.faults()[0].message
    assert list(debugger.inferring())


def test_an_embedded_tensor_cannot_name_a_file(tmp_path):
    proto = onnx.TensorProto(data_type=1, dims=[1], data_location=onnx.TensorProto.EXTERNAL)
    proto.external_data.add(key="location", value="mine.bin")
    parts, data = parts_of(), proto.SerializeToString()
    document = json.loads(parts["trace.json"])
    document["tensors"][0]["proto"] = [0, len(data)]
    with pytest.raises(TraceError, match="must be in the trace"):
        load(packed(tmp_path, {**parts, "data.bin": data, "trace.json": json.dumps(document)}))


def test_rules_that_a_trace_names_are_never_loaded(tmp_path):
    (tmp_path / "mine.py").write_text("raise SystemExit('loaded')")
    debugger = load(packed(tmp_path, parts_of()))
    assert (
        internals(debugger).record.options.rules,
        internals(debugger).finders.extensions.files,
    ) == (("mine.py",), [])


ODD = [None, True, -1, 0, 1, 7, 2**70, 0.5, "", "x", "\ud800", [], [[]], [0], {}, {"tensor": 99}]


@settings(max_examples=250)
@given(st.sampled_from(["onnx", "openvino"]), st.randoms(use_true_random=False), st.data())
def test_any_field_may_hold_anything_without_a_crash(tmp_path, dialect, random, data):
    def change(holder):
        while True:
            key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key]) or random.random() > 0.9:
                holder[key] = data.draw(st.sampled_from(ODD))
                return
            holder = holder[key]

    with contextlib.suppress(PasslensError):
        debugger = load(altered(tmp_path, change, dialect))
        debugger.reset()
        debugger.run(keep_going=True)
        assert json.dumps(debugger.report())

"""Files of weights that change while their model is open."""

import os

import numpy as np
import pytest

from passlens.core.debugger import load
from passlens.core.errors import ModelError
from tests.core.formats.pairs import SIZE, write_pair

SEVENS = np.full(SIZE, 7, "f4").tobytes()


@pytest.fixture(params=["m.onnx", "m.xml"])
def model(request, tmp_path):
    write_pair(tmp_path / request.param)
    return tmp_path / request.param


def overwrite(file):
    file.write_bytes(SEVENS)


def overwrite_and_keep_the_date(file):
    was = file.stat()
    overwrite(file)
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))


def truncate(file):
    file.write_bytes(b"")


def replace(file):
    overwrite(file.with_name("new"))
    file.with_name("new").replace(file)


def link_and_protect(file):
    file.with_name("twin").hardlink_to(file)
    file.chmod(0o400)


def weights_of(debugger):
    return set(debugger.node("w").data.array.tolist())


@pytest.mark.parametrize("harm", [overwrite, overwrite_and_keep_the_date, truncate])
def test_lost_weights_are_never_read_or_saved(model, harm):
    debugger = load(model)
    earlier = debugger.node("w").data.array
    harm(model.with_suffix(".bin"))
    files = set(model.parent.iterdir())
    with pytest.raises(ModelError, match=r"m\.bin has changed"):
        debugger.save(model.with_stem("out"))
    assert set(model.parent.iterdir()) == files
    assert set(earlier.tolist()) == {1}
    assert "m.bin has changed" in debugger.faults()[0].message


@pytest.mark.parametrize("change", [replace, os.unlink, link_and_protect])
def test_a_file_that_is_not_written_to_is_still_read(model, change):
    debugger = load(model)
    change(model.with_suffix(".bin"))
    debugger.save(model.with_stem("out"))
    assert weights_of(load(model.with_stem("out"))) == {1}
    debugger.save_trace(trace := model.with_suffix(".passlens"), embed=False)
    assert weights_of(load(trace)) == {1}


@pytest.mark.parametrize("embed", [True, False])
def test_the_history_outlives_the_weights(model, embed):
    debugger = load(model)
    debugger.edit.bypass("r")
    debugger.note(1, "kept")
    truncate(model.with_suffix(".bin"))
    (note,) = debugger.save_trace(trace := model.with_suffix(".passlens"), embed=embed)
    assert "m.bin has changed" in note
    again = load(trace)
    assert (again.graph.op_counts(), again.notes) == ({"Add": 1}, {1: "kept"})
    assert "m.bin has changed" in again.faults()[0].message


def test_a_trace_that_refers_to_weights_notices_too(model):
    load(model).save_trace(trace := model.with_suffix(".passlens"), embed=False)
    debugger = load(trace)
    assert model.with_suffix(".bin") in debugger.graph.files
    overwrite(model.with_suffix(".bin"))
    with pytest.raises(ModelError, match=r"m\.bin has changed"):
        weights_of(debugger)


def test_weights_inside_a_file_are_safe(model):
    load(model).save_trace(trace := model.with_suffix(".passlens"), embed=True)
    debugger = load(trace)
    truncate(trace)
    assert weights_of(debugger) == {1}


def test_a_check_that_needs_lost_weights_gives_no_verdict(model):
    debugger = load(model)
    debugger.edit.reconnect("y", 0, "w")
    overwrite(model.with_suffix(".bin"))
    for check in (debugger.check(1), debugger.check_whole()):
        assert check.verdict == "unchecked"
        assert "m.bin has changed" in str(check)

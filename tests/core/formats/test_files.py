import itertools
from pathlib import Path

import pytest

from passlens.core.debugger import load
from passlens.core.errors import ModelError
from passlens.core.formats import write_model
from passlens.core.formats.files import atomic_write, atomic_writes
from tests.core.formats.pairs import write_pair


def test_a_path_with_no_name_fails_as_any_other_folder_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OSError, match=r"part"), atomic_write(Path()) as stream:
        stream.write(b"data")
    assert not list(tmp_path.iterdir())


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("after", [True, False])
def test_an_interruption_at_any_rename_leaves_one_whole_pair(
    suffix, exists, after, tmp_path, monkeypatch
):
    for name, value in (("old", 1), ("new", 7)):
        write_pair(tmp_path / f"{name}{suffix}", value)
    old, new = (load(tmp_path / f"{name}{suffix}") for name in ("old", "new"))
    new.edit.bypass("r")
    rename = Path.replace
    (whole := tmp_path / "whole").mkdir()
    new.save(whole / f"m{suffix}")
    for fatal in range(4 if exists else 2):
        (folder := tmp_path / str(fatal)).mkdir()
        if exists:
            old.save(folder / f"m{suffix}")
        before, calls = contents(folder), itertools.count()

        def interrupted(source, target, fatal=fatal, calls=calls, folder=folder, before=before):
            is_fatal = next(calls) == fatal
            if after or not is_fatal:
                rename(source, target)
            # What a process that is killed here would leave.
            seen = {name: data for name, data in contents(folder).items() if name[0] != "."}
            assert f"m{suffix}" not in seen or seen in (before, contents(whole))
            if is_fatal:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", interrupted)
            with pytest.raises(KeyboardInterrupt):
                new.save(folder / f"m{suffix}")
        finished = after and fatal == (3 if exists else 1)
        assert contents(folder) == (contents(whole) if finished else before)


def test_a_failure_to_flush_the_model_keeps_the_old_weights(tmp_path):
    resource = pytest.importorskip("resource")
    model, weights = tmp_path / "m", tmp_path / "w"
    model.write_bytes(b"old")
    weights.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def save():
        with atomic_writes(model, weights) as streams:
            streams[0].write(b"too long for the disk")
            streams[1].write(b"new")

    resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"m": b"old", "w": b"old"}


def test_a_folder_in_the_way_is_left_alone(tmp_path):
    write_pair(tmp_path / "m.xml")
    (tmp_path / "out.bin").mkdir()
    with pytest.raises(ModelError, match=r"out\.bin is a folder"):
        write_model(load(tmp_path / "m.xml").graph, tmp_path / "out.xml")
    assert {file.name for file in tmp_path.iterdir()} == {"m.xml", "m.bin", "out.bin"}

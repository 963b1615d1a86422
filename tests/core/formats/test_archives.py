import shutil
import zipfile

import pytest

from passlens import PasslensError, load
from passlens.viewer.examples import TOUR
from tests.core.dialects.tensorflow.saved_model import models

IR = TOUR.with_name("resize.xml")
FILES = {"m.xml": IR.read_bytes(), "m.bin": IR.with_suffix(".bin").read_bytes()}
LAYOUTS = {
    "plain": FILES,
    "macos": {
        **{f"my model/{name}": data for name, data in FILES.items()},
        "my model/": b"",
        "my model/.DS_Store": b"1",
        "__MACOSX/my model/._m.xml": b"1",
    },
    "windows": {"m\\": b"", **{f"m\\{name}": data for name, data in FILES.items()}},
}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_zip_opens_as_its_model(tmp_path, layout):
    debugger = load(zipped(tmp_path / "m.zip", LAYOUTS[layout]))
    assert debugger.faults() == []
    assert debugger.graph.op_counts() == load(IR).graph.op_counts()


def test_a_zipped_saved_model_opens(tmp_path):
    folder = models.write(tmp_path / "exported")
    archive = shutil.make_archive(folder, "zip", tmp_path, "exported")
    assert "counts" in load(archive, signature="counts").graph.functions


def test_the_command_rewrites_a_zip_and_its_trace_stands_alone(tmp_path, command):
    archive, trace = zipped(tmp_path / "m.zip", FILES), tmp_path / "t.passlens"
    assert command("run", archive, "-o", tmp_path / "o.xml").status == 0
    load(archive).save_trace(trace, embed=False)
    archive.unlink()
    assert load(trace).faults() == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({**FILES, "../out.txt": b""}, "leads out of its folder"),
        ({**FILES, "a\\..\\..\\out.txt": b""}, "leads out of its folder"),
        ({**FILES, "/out.txt": b""}, "leads out of its folder"),
        ({**FILES, "a/C:/out.txt": b""}, "leads out of its folder"),
        ({**FILES, "m.bin/under": b""}, "cannot be unpacked"),
        ({"m.onnx": bytes(70 << 20)}, "bytes when unpacked"),
        ({"notes.txt": b"words"}, "holds no model"),
        ({}, "holds no model"),
        ({**FILES, "b.onnx": b""}, "separate models, b.onnx and m.xml"),
        ({"m.onnx": b"words"}, r"m\.zip.m\.onnx"),
    ],
)
def test_a_bad_zip_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(PasslensError, match=cause):
        load(zipped(tmp_path / "m.zip", files))


def test_a_damaged_zip_is_refused(tmp_path):
    path = zipped(tmp_path / "m.zip", FILES)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(PasslensError, match=r"m\.zip cannot be unpacked"):
        load(path)

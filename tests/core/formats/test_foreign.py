import pickle
import zipfile

import pytest

from passlens.core.errors import ModelError
from passlens.core.formats import read_model


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.pb", b"", "is empty"),
        ("m.pb", b"\x08\x01\x12\x85\x01\x0a\x02", "SavedModel"),
        ("m.pbtxt", b"saved_model_schema_version: 1", "SavedModel"),
        ("m.pb", b"\x0a\x90\x01\x12\x80\x01\x0a\x10\x0a\x03Add", "MetaGraph"),
        ("m.pb", b"\x08\x08\x12\x07pytorch", "an ONNX model"),
        ("m.pb", b"\x89HDF\r\n\x1a\n", "Keras"),
        ("m.onnx", b"\x1c\0\0\0TFL3", "TFLite"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("m.bin", pickle.dumps({"w": 1}, protocol=2), "PyTorch"),
        ("m.bin", b'\x10\0\0\0\0\0\0\0{"w":', "safetensors"),
        ("m.PTH", b"anything", "PyTorch"),
        ("m.ckpt.data-00000-of-00001", b"anything", "checkpoint"),
        ("m.xml", b"<svg/>", "not OpenVINO IR"),
    ],
)
def test_a_file_is_named_for_what_it_is(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=message):
        read_model(tmp_path / name)


@pytest.mark.parametrize(
    ("member", "message"),
    [("metadata.json", "Keras"), ("m/data.pkl", "PyTorch"), ("m.onnx", "unpack it")],
)
def test_an_archive_is_named_by_what_it_holds(tmp_path, member, message):
    with zipfile.ZipFile(tmp_path / "m.onnx", "w") as archive:
        archive.writestr(member, "{}")
    with pytest.raises(ModelError, match=message):
        read_model(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("member", "message"),
    [("saved_model.pb", "SavedModel"), ("checkpoint", "checkpoint"), ("m.onnx", "a folder")],
)
def test_a_folder_is_named_by_what_it_holds(tmp_path, member, message):
    (tmp_path / member).touch()
    with pytest.raises(ModelError, match=f" is .*{message}"):
        read_model(tmp_path)


def test_the_weights_of_an_ir_point_to_its_xml(tmp_path):
    (tmp_path / "m.xml").touch()
    (tmp_path / "m.bin").write_bytes(b"1234")
    with pytest.raises(ModelError, match=r"open .*m\.xml"):
        read_model(tmp_path / "m.bin")

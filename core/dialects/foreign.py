"""Name the files that users bring and that we do not read."""

import re
from pathlib import Path

from passlens.core.errors import ModelError
from passlens.core.limits import require_small_file

_HEAD_BYTES = 4096
_LFS = b"version https://git-lfs."

_SAVED_MODEL = "the graph of a SavedModel; name it saved_model.pb or .pbtxt, and open its folder"
_KERAS = 'a Keras model; load it and call `model.export("model.onnx", format="onnx")`'
_TFLITE = "a TFLite model; rename it to end in .tflite"
_EXPORT = 'export the model with `torch.export.save(torch.export.export(model, args), "model.pt2")`'
TORCH_FILE = f"a PyTorch pickle, which passlens never loads; {_EXPORT}"
TORCHSCRIPT = f"a TorchScript file; from its Python source, {_EXPORT}"
AOT_INDUCTOR = f"an AOTInductor package, which holds compiled code but no graph; {_EXPORT}"
_SAFETENSORS = f"a safetensors file, which holds weights but no graph; {_EXPORT}"
_PT2 = "a PyTorch exported program; rename it to end in .pt2"
_CHECKPOINT = (
    "part of a TensorFlow checkpoint or a MetaGraph, not a frozen graph; "
    "freeze it with `tf.compat.v1.graph_util.convert_variables_to_constants`"
)
_FOLDER = "a folder; name the model file inside it"
_POINTER = "a Git LFS pointer, not the model itself; fetch it with `git lfs pull`"
_ONNX = "an ONNX model; rename it to end in .onnx"

# In protobuf, 08 opens a first field that is a number, and 0a or 12 one that is a message.
_BY_CONTENT = [
    (re.escape(_LFS), _POINTER),
    (rb"\x89HDF\r\n", _KERAS),
    (rb"PK\x03\x04.{26}(metadata\.json|config\.json|model\.weights)", _KERAS),
    (rb"PK\x03\x04.*(/archive_format|/data/(weights|constants)/|/models/|serialized_exp)", _PT2),
    (rb"PK\x03\x04.*/data/aotinductor/", AOT_INDUCTOR),
    (rb"PK\x03\x04.*(data\.pkl|/\.?data/|/version)", TORCH_FILE),
    (rb"PK\x03\x04", "a zip archive; unpack it and open the model inside"),
    (rb"\x1f\x8b\x08", "a gzip archive; unpack it and open the model inside"),
    (rb"....TFL3", _TFLITE),
    (rb"\x80[\x02-\x05][\x8a\x95c}(]", TORCH_FILE),
    (rb'....\0\0\0\0\{"', _SAFETENSORS),
    (rb"\x08\x01\x12[\x80-\xff]{0,4}[\0-\x7f]\x0a", _SAVED_MODEL),
    (rb"(\xef\xbb\xbf)?\s*(saved_model_schema_version\s*:|meta_graphs\s*\{)", _SAVED_MODEL),
    (rb"(\xef\xbb\xbf)?\s*(meta_info_def\s*\{|model_checkpoint_path\s*:)", _CHECKPOINT),
    # A MetaGraph opens with its list of ops, one level deeper than a GraphDef's first name.
    (rb"\x0a[\x80-\xff]{0,4}[\0-\x7f]\x12[\x80-\xff]{0,4}[\0-\x7f]\x0a.{1,3}\x0a", _CHECKPOINT),
]
_BY_SUFFIX = {
    **dict.fromkeys((".h5", ".hdf5", ".keras"), _KERAS),
    **dict.fromkeys((".pt", ".pth"), TORCH_FILE),
    **dict.fromkeys((".ckpt", ".meta", ".index"), _CHECKPOINT),
    ".safetensors": _SAFETENSORS,
}
_ONNX_START = rb"\x08[\x03-\x20][\x12\x1a\x22\x28\x32\x3a\x42]"


def reject_foreign(path: Path) -> None:
    """Raise a ModelError that says what the path is, if it is plainly no model of ours."""
    if what := (_folder(path) or _FOLDER) if path.is_dir() else _file(path):
        raise ModelError(f"{path} is {what}")


def screen(path: Path, *, text: bool) -> None:
    """For a format that goes by suffix, and is parsed whole."""
    reject_foreign(path)
    require_small_file(path, text=text)


def is_foreign_folder(path: Path) -> bool:
    return _folder(path) is not None


def is_lfs_pointer(path: Path) -> bool:
    return _head(path).startswith(_LFS)


def _folder(path: Path) -> str | None:
    if (path / "checkpoint").is_file():
        return _CHECKPOINT
    return None


def _file(path: Path) -> str | None:
    if path.exists() and not path.is_file():
        return "not a regular file"
    head, suffix = _head(path), path.suffix.lower()
    if not head:
        return "empty"
    if suffix == ".bin" and (xml := path.with_suffix(".xml")).is_file():
        return f"the weights of an OpenVINO IR; open {xml}"
    if head.startswith(b"PK") and b"/constants.pkl" in _tail(path):
        return TORCHSCRIPT
    for pattern, what in _BY_CONTENT:
        if re.match(pattern, head, re.DOTALL):
            return what
    if suffix != ".onnx" and re.match(_ONNX_START, head):
        return _ONNX
    if suffix == ".bin":
        return "weights with no graph; if it is part of an OpenVINO IR, open the .xml"
    return _CHECKPOINT if suffix.startswith(".data-0") else _BY_SUFFIX.get(suffix)


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _tail(path: Path) -> bytes:
    """Where a zip archive lists its last members."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - _HEAD_BYTES, 0))
        return stream.read()

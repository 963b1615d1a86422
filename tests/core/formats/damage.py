"""Damages sound models, and as a program puts the results through the commands."""

import contextlib
import io
import json
import random
import re
import resource
import shutil
import signal
import sys
import traceback
import zipfile
from pathlib import Path

import onnx
from google.protobuf import text_format
from tensorboard.compat.proto import graph_pb2

import passlens
from passlens.core.dialects.tensorflow.saved_model.messages import SavedModel
from passlens.viewer.cli import main
from tests.core.dialects.tensorflow.saved_model.models import write as write_saved_model
from tests.core.dialects.tflite import models
from tests.core.dialects.torch.files import archives

ROOT = Path(__file__).parents[3]
MEMORY_BYTES = 4 << 30
SECONDS_EACH = 60

_NUMBERS = [0, 1, -1, 2, 3, 7, 16, 65, -7, 10**5, 2**31 - 1, 2**31, 2**40, 2**63 - 1, -(2**63)]
_WORDS = ["", " ", "^", "a:9", "a\0b", "\n", "é/..", "-1", "1e999", "9" * 5000, "²", "1,,2"]
_BODIES = """<ir_version: 8, opset_import: ["" : 18, "own" : 1]>
g (float[N,4] x, bool c) => (float[?,?] y) <int64 n = {2}, int64[2] s = {-1, 4}> {
    k = Constant<value = float[4] {1, 2, 3, 4}>()
    a = If(c) <then_branch = t () => (float[N,4] p) { p = Add(x, k) },
               else_branch = e () => (float[N,4] q) { q = own.Twice(x) }>
    b = Loop(n, c, a) <body = l (int64 i, bool go, float[N,4] v) => (bool on, float[N,4] w) {
        on = Identity(go)  w = Relu(v) }>
    ones = ConstantOfShape(shape)  shape = Shape(k)  m = Mul(b, ones)
    u = Transpose<perm = [1, 0]>(m)  y = Reshape(u, s) }
<domain: "own", opset_import: ["" : 18]> Twice (a) => (b) { b = Add(a, a) }"""


def sound_files(folder):
    """Models of every format, and traces."""
    folder.mkdir()
    (folder / "bodies.onnxtxt").write_text(_BODIES)
    for place in (
        "assets/examples",
        "tests/core/dialects/openvino/files",
        "tests/core/verify/cases",
    ):
        for file in (ROOT / place).iterdir():
            if file.suffix in (".onnxtxt", ".pb", ".xml", ".bin"):
                shutil.copy(file, folder)
    for text in list(folder.glob("*.onnxtxt")):
        onnx.save(onnx.parser.parse_model(text.read_text()), text.with_suffix(".onnx"))
    for binary in list(folder.glob("*.pb")):
        graph = graph_pb2.GraphDef.FromString(binary.read_bytes())
        binary.with_suffix(".pbtxt").write_text(text_format.MessageToString(graph))
    archives.write(folder / "branches.pt2", archives.members(archives.assorted()))
    (folder / "assorted.tflite").write_bytes(models.assorted())
    write_saved_model(folder / "exported", shards=2)
    for name in (
        "assorted.tflite",
        "classifier.onnx",
        "upsample_not_ones.pb",
        "resize.xml",
        "branches.pt2",
    ):
        debugger = passlens.load(folder / name)
        debugger.run(keep_going=True)
        debugger.save_trace((folder / name).with_suffix(".passlens"), embed=True)
    return sorted(file for file in folder.iterdir() if file.suffix != ".bin")


def _in_bytes(content, rng):
    at, other = rng.randrange(len(content)), rng.randrange(len(content))
    return rng.choice(
        [
            content[:at],
            content[:at] + content[at + rng.randint(1, 40) :],
            content[:at] + content[other : other + 60] + content[at:],
            *[content[:at] + rng.randbytes(1) + content[at + 1 :]] * 4,
        ]
    )


def _in_text(content, rng):
    text = content.decode()
    tokens = list(re.finditer(rng.choice([r"-?\b\d+\b", r'(?<=")[^"\s=<>]*(?=")|\w+']), text))
    old = rng.choice(tokens)
    new = rng.choice([rng.choice(tokens)[0], str(rng.choice(_NUMBERS)), rng.choice(_WORDS)])
    if old[0].lstrip("-").isdigit() and rng.random() < 0.7:
        new = str(rng.choice(_NUMBERS))
    return (text[: old.start()] + new + text[old.end() :]).encode()


def _in_fields(message, rng):
    """The file still parses, so the damage reaches the reader and the passes."""
    messages, fields = [message], []
    for each in messages:
        for field, held in each.ListFields():
            fields.append((each, field, held))
            if field.message_type is not None:
                items = held.values() if hasattr(held, "values") and field.is_repeated else held
                inner = items if field.is_repeated else [held]
                messages += (item for item in inner if hasattr(item, "ListFields"))
    owner, field, held = rng.choice(fields)
    names = [held for _, _, held in fields if isinstance(held, str)]
    new = rng.choice(names + _WORDS if field.type == field.TYPE_STRING else _NUMBERS)
    with contextlib.suppress(TypeError, ValueError, AttributeError):  # it does not fit the field
        if rng.random() < 0.25:
            owner.ClearField(field.name)
        elif not field.is_repeated:
            setattr(owner, field.name, new)
        elif rng.random() < 0.3:
            held.append(rng.choice(held))
        elif field.message_type is not None or rng.random() < 0.3:
            del held[rng.choice(list(held)) if hasattr(held, "values") else -1]
        else:
            held[rng.randrange(len(held))] = new
    return message.SerializeToString(deterministic=True)


def _in_archive(content, rng):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            is_graph = name.endswith(("trace.json", "model.json"))
            new.writestr(name, _in_text(member, rng) if is_graph else member)
    return result.getvalue()


def damaged(file, rng):
    content = file.read_bytes()
    if rng.random() < 0.2:
        return _in_bytes(content, rng)
    for _ in range(rng.randint(1, 2)):
        if file.suffix in (".onnx", ".pb"):
            kind = onnx.ModelProto if file.suffix == ".onnx" else graph_pb2.GraphDef
            content = _in_fields(kind.FromString(content), rng)
        elif file.suffix == ".tflite":
            content = models.with_a_field_changed(content, rng, _NUMBERS)
        else:
            content = (_in_archive if zipfile.is_zipfile(file) else _in_text)(content, rng)
    return content


def damage_folder(folder, rng):
    """One file of a SavedModel."""
    graph = folder / "saved_model.pb"
    if rng.random() < 0.6:
        graph.write_bytes(_in_fields(SavedModel.FromString(graph.read_bytes()), rng))
    else:
        file = rng.choice([graph, *sorted((folder / "variables").iterdir())])
        file.write_bytes(_in_bytes(file.read_bytes(), rng))


class Hang(BaseException):
    """Not an Exception, which the engine would report as an error of the pass."""


def _ring(number, frame):
    raise Hang


def _command(*words):
    """The exit status and what went to standard error, or else None and the traceback."""
    problems = io.StringIO()
    signal.alarm(SECONDS_EACH)
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(problems):
            main(list(map(str, words)))
    except SystemExit as end:
        return end.code, problems.getvalue()
    except (Exception, Hang):
        return None, traceback.format_exc()
    finally:
        signal.alarm(0)


def try_all(folder, count, seed):
    files, rng = sound_files(folder / "sound"), random.Random(seed)
    for number in range(count):
        file = files[number % len(files)]
        path = folder / f"{number}-{file.name}"
        if file.is_dir():
            damage_folder(shutil.copytree(file, path), rng)
        else:
            path.write_bytes(damaged(file, rng))
        if file.suffix == ".xml":
            shutil.copy(file.with_suffix(".bin"), path.with_suffix(".bin"))
        suffix = file.suffix or ".pb"
        if suffix == ".passlens":
            suffix = min(f.suffix for f in files if f.stem == file.stem and f != file)
        run = ("run", path, "-o", folder / f"out{suffix}", "--keep-going")
        for words in (run, ("passes", path)):
            status, problems = _command(*words)
            yield {"file": path.name, "command": words[0], "status": status, "problems": problems}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGALRM, _ring)
    for result in try_all(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])):
        sys.stdout.write(json.dumps(result) + "\n")

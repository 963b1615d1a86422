"""Nothing outside core/dialects names a particular dialect."""

import ast
import re
from pathlib import Path

import pytest

from passlens import Dialect

ROOT = Path(__file__).parents[3]
NAMES = "|".join(Dialect)
LIBRARY = re.compile(
    rf"(passlens\.core\.dialects\.)?({NAMES}|tensorboard|google\.protobuf)\w*(\.|$)"
)
TEXT = re.compile(rf"({NAMES})|ai\.onnx.*|\w*\.(onnx\w*|pb|pbtxt|xml)")

ALLOWED = {
    "core/graph/node.py": "the enum",
    "core/debugger/debugger.py": "to_onnx",
    "api/__init__.py": "model_pass",
    "core/passes/founding/flatten.py": "the formats that it is for",
    "core/record/probe/libraries/": "the hooks, which run in the user's Python without passlens",
    "viewer/examples.py": "the example models",
}
"""Files and folders, each with the reason."""


def mentions(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (each.name for each in names if LIBRARY.match(each.name))
            case ast.ImportFrom(module=module, names=names):
                yield from filter(LIBRARY.match, (f"{module}.{each.name}" for each in names))
            case ast.Attribute(value=ast.Name(id="Dialect"), attr=attr) if attr.isupper():
                yield f"Dialect.{attr}"
            case ast.Constant(value=str(text)) if TEXT.fullmatch(text):
                yield text


def test_only_the_dialects_know_each_other_by_name():
    files = (path for part in ("api", "core", "viewer") for path in (ROOT / part).rglob("*.py"))
    paths = {path.relative_to(ROOT).as_posix(): path for path in files}
    exempt = ("core/dialects/", *ALLOWED)
    found = {
        name: named
        for name, path in paths.items()
        if not name.startswith(exempt) and (named := sorted({*mentions(path.read_text())}))
    }
    assert "core/rewrite/edit.py" in paths
    assert found == {}


@pytest.mark.parametrize("name", ALLOWED)
def test_each_exemption_is_still_needed(name):
    paths = (ROOT / name).rglob("*.py") if name.endswith("/") else [ROOT / name]
    assert any(list(mentions(path.read_text())) for path in paths)


@pytest.mark.parametrize(
    "source",
    [
        "import onnx",
        "from google.protobuf import message",
        "from passlens.core.dialects import openvino",
        "from passlens.core.dialects.onnx.files import read",
        "x is Dialect.TENSORFLOW",
        "x == 'onnx'",
        "x.suffix == '.pb'",
    ],
)
def test_each_way_of_naming_one_is_seen(source):
    assert list(mentions(source))

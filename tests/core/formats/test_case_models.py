import os
from pathlib import Path

import onnx
import pytest

from passlens.core.debugger import load

CASES = os.environ.get("PASSLENS_CASES")


@pytest.mark.skipif(not CASES, reason="PASSLENS_CASES is not set")
def test_every_onnx_case_is_saved_as_it_was(tmp_path):
    paths = sorted(Path(CASES).rglob("*.onnxtxt"))
    assert paths
    for path in paths:
        load(path).save(tmp_path / "out.onnx")
        original = onnx.parser.parse_model(path.read_text(encoding="utf-8"))
        assert onnx.load(tmp_path / "out.onnx") == original, path.name

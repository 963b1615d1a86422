import io
import os
import pickle
import sys
import zipfile

import ml_dtypes
import numpy as np
import pytest

import passlens
from passlens.core.process.serving import send

MODEL = "g (float[2] x) => (float[2] y) { a = Identity(x)  y = Relu(a) }"


@pytest.mark.parametrize(
    "value",
    [
        np.arange(6.0).reshape(2, 3).T,
        np.array(True),
        np.zeros((0, 3), np.int8),
        np.array([[b"a", b"bc"]], object),
        np.ones(2, ml_dtypes.bfloat16),
        np.float32(2),
    ],
)
def test_arrays_travel_without_numpys_inner_names(value):
    send(stream := io.BytesIO(), value)
    assert b"core" not in stream.getvalue()
    back = pickle.loads(stream.getvalue())
    assert type(back) is type(value)
    np.testing.assert_array_equal(back, value, strict=True)


@pytest.mark.skipif(os.name == "nt", reason="the interpreter is a shell script")
def test_checks_run_in_the_given_python_which_no_trace_keeps(tmp_path):
    python, calls = tmp_path / "their-python", tmp_path / "calls"
    python.write_text(f'#!/bin/sh\necho "$@" >> "{calls}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    debugger = passlens.load(MODEL, python=python)
    assert debugger.bisect().check.passed
    assert "serving.py" in calls.read_text()
    debugger.save_trace(tmp_path / "t.passlens")
    with zipfile.ZipFile(tmp_path / "t.passlens") as archive:
        assert b"their-python" not in archive.read("trace.json")


@pytest.mark.parametrize("name", ["missing", "."])
def test_a_bad_path_is_named(tmp_path, name):
    with pytest.raises(passlens.PasslensError, match=r"cannot use .* as Python"):
        passlens.load(MODEL, python=tmp_path / name)

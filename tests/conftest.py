import os
import secrets
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from passlens.viewer.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("PASSLENS_SLOW"):
        pytest.skip("PASSLENS_SLOW is not set")


@pytest.fixture(scope="session", autouse=True)
def _no_real_state(tmp_path_factory):
    """For the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PASSLENS_STATE", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Autosaves go here, and not to the user's folder or to that of another test."""
    folder = tmp_path_factory.getbasetemp() / "states" / secrets.token_hex(8)
    monkeypatch.setenv("PASSLENS_STATE", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_models():
    """A folder with minilm.onnx, piper.onnx and the other models that are too large to commit."""
    folder = os.environ.get("PASSLENS_MODELS")
    if not folder:
        pytest.skip("PASSLENS_MODELS is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def runtimes_python():
    """An interpreter that has TensorFlow and OpenVINO, and need not have passlens."""
    python = os.environ.get("PASSLENS_RUNTIMES_PYTHON")
    if not python:
        pytest.skip("PASSLENS_RUNTIMES_PYTHON is not set")
    return python


@pytest.fixture(scope="session")
def torch_python():
    """An interpreter that has torch and onnxscript, and need not have passlens."""
    python = os.environ.get("PASSLENS_TORCH_PYTHON")
    if not python:
        pytest.skip("PASSLENS_TORCH_PYTHON is not set")
    return python


@pytest.fixture
def command(capsys):
    """Run `passlens` in this process."""

    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        printed = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code, out=printed.out, err=printed.err)

    return run

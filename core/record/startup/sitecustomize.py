"""Starts the probe in every Python that has this folder on its path. It is alone here for that."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

_HERE = Path(__file__).parent


def _start_probe(folder: str) -> None:
    """It is loaded by its path, so that the program can import nothing more than before."""
    spec = importlib.util.spec_from_file_location(
        "_passlens_probe", _HERE.parent / "probe" / "__init__.py"
    )
    assert spec is not None
    assert spec.loader is not None
    probe = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(probe)
    probe.start_for_the_process(folder)


def _run_the_users_own() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


try:
    if "PASSLENS_RECORDING" in os.environ:
        _start_probe(os.environ["PASSLENS_RECORDING"])
except Exception as error:  # the program must run all the same
    print(f"passlens: cannot record {sys.executable}: {error}", file=sys.stderr)
_run_the_users_own()

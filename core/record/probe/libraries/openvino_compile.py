"""What the child of `openvino_pipeline.py` does. As a script, it compiles a model with dumps."""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

NAME = "passlens-followed"
FIRST = "first_0_start.xml"
COMPLAINT = "complaint"
_RUN = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"


def exit_after(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as error:
        lines = (line.strip() for line in str(error).splitlines())
        told = " ".join(
            line for line in lines if not line.startswith(("Exception from", "Check '"))
        )
        Path(COMPLAINT).write_text(told.strip()[:300] or type(error).__name__)
        os._exit(1)
    os._exit(0)


def dumping(model: Any, run: Callable[[], object]) -> None:
    model.set_friendly_name(NAME)
    importlib.import_module("openvino").serialize(model, FIRST)
    os.environ["OV_ENABLE_SERIALIZE_TRACING"] = "1"
    run()


def start(model: Any, options: str) -> None:
    """A plugin needs its threads, which a fork loses, so it gets a new Python."""
    openvino = importlib.import_module("openvino")
    if not isinstance(model, Path):
        is_bare = not isinstance(model, openvino.Model)  # as `openvino.compile_model` hands it on
        openvino.serialize(openvino.Model(model) if is_bare else model, "model.xml")
        model = "model.xml"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    environment.pop("PASSLENS_RECORDING", None)
    os.execve(sys.executable, [sys.executable, "-c", _RUN, __file__, model, options], environment)


def _compile(path: str, options: str) -> None:
    device, config, settings = json.loads(options)
    core = importlib.import_module("openvino").Core()
    for setting in settings:
        core.set_property(*setting)
    model = core.read_model(path)
    dumping(model, partial(core.compile_model, model, device, config))


if __name__ == "__main__":
    exit_after(partial(_compile, *sys.argv[2:]))

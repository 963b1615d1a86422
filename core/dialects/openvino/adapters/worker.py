"""Hosts a file of OpenVINO passes. It is a child's worker; see `core/process/serving.py`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

_PACKAGE = ModuleType("passlens_openvino")
_PACKAGE.__path__ = [str(Path(__file__).with_name("hosted"))]
sys.modules[_PACKAGE.__name__] = _PACKAGE

answer = importlib.import_module("passlens_openvino.answers").Answers()

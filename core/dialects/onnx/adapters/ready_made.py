"""Other optimisers as pipelines. They exist only for those who name them."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from passlens.core.adapters.commands import command_pass
from passlens.core.dialects.onnx.adapters.onnxruntime_passes import levels, transformers
from passlens.core.errors import UsageError
from passlens.core.rewrite.passes import Pass

_WORKER = Path(__file__).with_name("optimiser_worker.py")


def _passes_of(tool: str, python: Path | None) -> list[Pass]:
    if importlib.util.find_spec(tool) is None:
        raise UsageError(f"{tool} is not installed; install it with: pip install {tool}")
    if tool != "onnxscript":
        return [_in_child(tool, tool, f"Runs {tool}, and steps through what it changed.")]
    from passlens.core.dialects.onnx.adapters.onnxscript.finding import built_in

    about = "Runs onnxscript's constant folding, and steps through what it changed."
    return [_in_child(tool, f"{tool}-fold-constants", about), *built_in(f"{tool}-")]


def _in_child(tool: str, name: str, about: str) -> Pass:
    words = [sys.executable, "-P", str(_WORKER), tool, "{in}", "{out}"]
    return replace(command_pass(words, name=name, formats=["onnx"], enabled=False), about=about)


TOOLS: dict[str, Callable[[Path | None], list[Pass]]] = {
    **{
        tool: partial(_passes_of, tool)
        for tool in ("onnxscript", "onnxslim", "onnxsim", "onnxoptimizer")
    },
    "onnxruntime": lambda python: levels(),
    "ort": lambda python: transformers(),
}

"""onnxruntime's graph optimisations as passes: by level, or one transformer at a time."""

from __future__ import annotations

import operator
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from passlens.core.adapters.black_box import BlackBox
from passlens.core.adapters.commands import TIMEOUT_SECONDS, Program, command_pass
from passlens.core.errors import UsageError
from passlens.core.formats import FactLookup
from passlens.core.graph import Edge, Graph
from passlens.core.rewrite.passes import Pass

_WORKER = (sys.executable, "-P", str(Path(__file__).with_name("onnxruntime_worker.py")))
_WORD_START = re.compile(r"_|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def levels() -> list[Pass]:
    steps = "and steps through what it changed."
    return [
        _level("onnxruntime", "ORT_ENABLE_BASIC", f"Runs onnxruntime, {steps}"),
        _level(
            "onnxruntime-extended",
            "ORT_ENABLE_EXTENDED",
            f"Runs onnxruntime with its fusions for the CPU, {steps}",
        ),
        _level(
            "onnxruntime-all",
            "ORT_ENABLE_ALL",
            f"Runs onnxruntime with its fusions and its layouts for this processor, {steps}",
        ),
    ]


def transformers() -> list[Pass]:
    """What loading does comes first, or it would be put down to the first transformer."""
    about = "Loads and saves the model in onnxruntime, with only what cannot be switched off."
    passes: list[Pass] = [_level("ort-load", "ORT_DISABLE_ALL", about)]
    idle = _Idle()
    for name in ask_runtime("transformers"):
        own = f"ort-{_WORD_START.sub('-', name.replace('MatMul', 'Matmul')).lower()}"
        each = _in_child(own, f"Runs onnxruntime's {name} alone.", "only", name)
        assert isinstance(each.transform, Program)
        passes.append(replace(each, transform=_Transformer(name, each.transform, idle)))
    return passes


class _Idle:
    """The transformers that are known to leave the latest graph alone."""

    def __init__(self) -> None:
        self._latest: tuple[list[object], list[Edge], set[str]] = [], [], set()

    def on(self, graph: Graph) -> set[str]:
        """Goes by content, since a run in the background gets a fork of the graph."""
        records, edges = [graph.info, *graph], list(graph.edges())
        old_records, old_edges, names = self._latest
        same = len(records) == len(old_records) and all(map(operator.is_, records, old_records))
        if not same or edges != old_edges:
            self._latest = records, edges, (names := set())
        return names


@dataclass(frozen=True, eq=False)
class _Transformer:
    name: str
    program: Program
    idle: _Idle

    def __str__(self) -> str:
        return str(self.program)

    def __call__(self, graph: Graph, facts: FactLookup | None) -> Graph:
        names = self.idle.on(graph)
        if self.name in names:
            return graph
        with TemporaryDirectory(prefix="passlens-") as folder:
            report = Path(folder, "idle")
            result = replace(self.program, words=(*self.program.words, str(report)))(graph, facts)
            if not report.exists():
                return result
            names.update(report.read_text("utf-8").split())
        return graph


@cache
def ask_runtime(what: Literal["transformers", "ops"]) -> list[str]:
    """These differ between versions and processors. A child answers, a line for each."""
    done = subprocess.run(
        [*_WORKER, what], capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
    )
    if done.returncode or not done.stdout:
        cause = done.stderr.strip().rpartition("\n")[2] or "it names none"
        raise UsageError(f"cannot list onnxruntime's {what}: {cause}")
    return done.stdout.splitlines()


def _level(name: str, level: str, about: str) -> BlackBox:
    return _in_child(name, about, "level", level)


def _in_child(name: str, about: str, *arguments: str) -> BlackBox:
    words = [*_WORKER, *arguments, "{in}", "{out}"]
    return replace(command_pass(words, name=name, formats=["onnx"], enabled=False), about=about)

"""`passlens accuracy` against onnxruntime's `qdq_loss_debug`, on static QDQ models."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from onnxruntime.quantization import QuantFormat, quantize_static

from benchmarks.measure import MEGABYTE, PASSLENS, compile_package, measure, print_table

_MODELS = ("minilm", "ocr_cls")
_BATCHES = (1, 16)
_REPEATS = 2
_PEER = Path(__file__).with_name("qdq_debug.py")


def run(models: Path, scratch: Path) -> None:
    compile_package()
    rows = []
    for name in _MODELS:
        model, quantised = models / f"{name}.onnx", scratch / f"{name}.onnx"
        _quantise(model, quantised, models / f"{name}.npz")
        for count in _BATCHES:
            (folder := scratch / f"{name}_{count}").mkdir()
            for number in range(count):
                shutil.copy(models / f"{name}.npz", folder / f"{number}.npz")
            ours, theirs = _best(
                (PASSLENS, "accuracy", model, quantised, "--feeds", folder, "--json"),
                # -P keeps this folder off the path, where its modules would hide the libraries'.
                (sys.executable, "-P", _PEER, model, quantised, folder),
            )
            rows.append([name, count, *map(_beside, ours, theirs, (1, 1, 0))])
    print_table(["Model", "Batches", "Time, s", "CPU time, s", "Peak memory, MB"], rows)


def _beside(ours: float, theirs: float, digits: int) -> str:
    return f"{ours:,.{digits}f} / {theirs:,.{digits}f} = {ours / theirs:.2f}"


def _quantise(model: Path, quantised: Path, feeds: Path) -> None:
    batches = iter([dict(np.load(feeds))])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    quantize_static(model, quantised, reader, quant_format=QuantFormat.QDQ)


def _best(*commands: tuple[str | Path, ...]) -> list[list[float]]:
    """The commands take turns, so that a busy spell slows both."""
    rounds = [[_once(words) for words in commands] for _ in range(_REPEATS)]
    return [list(map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def _once(words: tuple[str | Path, ...]) -> tuple[float, float, float]:
    start, usage, end = os.times(), measure(*words), os.times()
    cpu = end.children_user + end.children_system - start.children_user - start.children_system
    return usage.seconds, cpu, usage.peak_bytes / MEGABYTE

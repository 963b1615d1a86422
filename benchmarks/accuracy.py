"""`passlens accuracy` against onnxruntime's `qdq_loss_debug`, on static QDQ models."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from onnxruntime.quantization import QuantFormat, quantize_static

from benchmarks.measure import MEGABYTE, PASSLENS, Usage, measure, print_table

_MODELS = ("minilm", "ocr_cls")
_BATCHES = (1, 8, 64)
_REPEATS = 2
_PEER = Path(__file__).with_name("qdq_debug.py")


def run(models: Path, scratch: Path) -> None:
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
            times = f"{ours.seconds:.1f}", f"{theirs.seconds:.1f}"
            peaks = (f"{each.peak_bytes / MEGABYTE:,.0f}" for each in (ours, theirs))
            slower, larger = ours.seconds / theirs.seconds, ours.peak_bytes / theirs.peak_bytes
            rows.append([name, count, *times, f"{slower:.2f}", *peaks, f"{larger:.2f}"])
    sides = ["passlens, s", "qdq_loss_debug, s", "Ratio", "passlens, MB", "qdq_loss_debug, MB"]
    print_table(["Model", "Batches", *sides, "Ratio"], rows)


def _quantise(model: Path, quantised: Path, feeds: Path) -> None:
    batches = iter([dict(np.load(feeds))])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    quantize_static(model, quantised, reader, quant_format=QuantFormat.QDQ)


def _best(*commands: tuple[str | Path, ...]) -> list[Usage]:
    """The commands take turns, so that a busy spell slows both."""
    rounds = [[measure(*words) for words in commands] for _ in range(_REPEATS)]
    return [
        Usage(min(each.seconds for each in runs), max(each.peak_bytes for each in runs))
        for runs in zip(*rounds, strict=True)
    ]

"""Splitting the difference between a model and its optimised form, against loading both."""

from __future__ import annotations

import time
from pathlib import Path

from benchmarks.measure import PASSLENS, REAL_MODELS, measure, print_table
from passlens.core.diff import changes
from passlens.core.formats import read_model

_REPEATS = 3


def run(models: Path, scratch: Path) -> None:
    rows: list[list[object]] = []
    for name in REAL_MODELS:
        model, optimised = models / f"{name}.onnx", scratch / f"{name}.onnx"
        measure(PASSLENS, "run", model, "-o", optimised)
        runs = (_once(model, optimised) for _ in range(_REPEATS))
        loading, diffing, steps = map(min, zip(*runs, strict=True))
        ratio = diffing / loading
        rows.append([name, f"{steps:,}", f"{loading:.2f}", f"{diffing:.2f}", f"{ratio:.1f}"])
    print_table(["Model", "Steps", "Loading both, s", "Diffing, s", "Ratio"], rows)


def _once(model: Path, optimised: Path) -> tuple[float, float, int]:
    start = time.perf_counter()
    before, after = read_model(model), read_model(optimised)
    loaded = time.perf_counter()
    steps = changes(before, after, "diff")
    return loaded - start, time.perf_counter() - loaded, len(steps)

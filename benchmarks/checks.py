"""`run --verify` against `run`."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path

from benchmarks.decoder import write_decoder
from benchmarks.measure import MEGABYTE, PASSLENS, REAL_MODELS, Usage, measure, print_table

_VERDICTS = ("exact", "rounding", "differs", "unchecked")


def run(models: Path, scratch: Path) -> None:
    rows: list[list[object]] = []
    plain_total = checked_total = 0.0
    for name in REAL_MODELS:
        model = models / f"{name}.onnx"
        plain = measure(PASSLENS, "run", model, "-o", scratch / "out.onnx")
        checked, counts = _verify(model, scratch, "--feeds", model.with_suffix(".npz"))
        plain_total, checked_total = plain_total + plain.seconds, checked_total + checked.seconds
        rows.append([name, *_times(plain.seconds, checked.seconds), *counts])
    rows.append(["all", *_times(plain_total, checked_total), *[""] * len(_VERDICTS)])
    print_table(["Model", "`run`, s", "`run --verify`, s", "Ratio", *_VERDICTS], rows)

    size = write_decoder(scratch / "decoder.onnx", layers=22, width=2048)
    usage, counts = _verify(scratch / "decoder.onnx", scratch)
    sizes = [f"{size / MEGABYTE:,.0f}", f"{usage.peak_bytes / MEGABYTE:,.0f}"]
    row = ["float16 decoder", *sizes, f"{usage.peak_bytes / size:.2f}", *counts]
    print_table(["Model", "Weights, MB", "Peak memory, MB", "Ratio", *_VERDICTS], [row])


def _verify(model: Path, scratch: Path, *options: str | Path) -> tuple[Usage, list[int]]:
    out, report = scratch / "out.onnx", scratch / "report.json"
    usage = measure(PASSLENS, "run", model, "-o", out, "--verify", "--report", report, *options)
    counts = Counter(step.get("check") for step in json.loads(report.read_bytes())["steps"])
    return usage, [counts[verdict] for verdict in _VERDICTS]


def _times(plain: float, checked: float) -> list[str]:
    return [f"{plain:.1f}", f"{checked:.1f}", f"{checked / plain:.1f}"]

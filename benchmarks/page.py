"""The page against Netron, against Dash alone, and on a large model against a small one."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks import visiting
from benchmarks.decoder import write_decoder
from benchmarks.measure import MEGABYTE, PASSLENS, compile_package, measure, print_table
from benchmarks.visiting import BARE_DASH, chromium, netron, visit

HEADINGS = ("Measure", "Measured", "Against", "Ratio", "Target", "Met")

_OPENING_TARGETS = {"minilm": 1.15, "piper": 0.2, "stack_10k": 0.3}
_OPENINGS = 3
_QUICK_OPENINGS = 9
"""Starts of under two seconds vary by more than the two viewers differ."""
_TOUR_STEPS = 5
_TYPED = {
    "pattern": (
        "Div(x, Sqrt(y))",
        "Conv(x, w, ...)",
        "Add(Mul(x, a), b)",
        "Reshape(x, Concat(...))",
        "Transpose(x) if rank(x) == 3",
    ),
    "rule": (
        "Div(x, Sqrt(y)) => Mul(x, Reciprocal(Sqrt(y)))",
        "Relu(x) => LeakyRelu(x, alpha=0.0)",
        "Sub(x, y) => Add(x, Neg(y))",
    ),
}
_TYPED_ROUNDS = 3


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    other: float
    unit: str
    target: float

    def cells(self) -> list[str]:
        ratio = self.ours / self.other
        sides = (
            f"{side:,.{2 if side < 10 else 0}f} {self.unit}" for side in (self.ours, self.other)
        )
        met = "yes" if ratio <= self.target else "no"
        return [self.measure, *sides, f"{ratio:.2f}", f"{self.target:g}", met]


def run(models: Path, scratch: Path) -> None:
    compile_package()
    print_table(HEADINGS, (row.cells() for row in _rows(models, scratch)))


def _rows(models: Path, scratch: Path) -> Iterator[Row]:
    with chromium() as browser:
        yield from _opening(browser, models)
        yield from _stepping(browser, models)
        yield from typing_rows(browser, models)
        yield from _running(models, scratch)
        yield _large_weights(browser, scratch)


def _opening(browser: Browser, models: Path) -> Iterator[Row]:
    for name, target in _OPENING_TARGETS.items():
        model = models / f"{name}.onnx"
        model.read_bytes()  # so that neither side waits for the disk
        ours: list[float] = []
        theirs: list[float] = []
        for _ in range(_QUICK_OPENINGS if name == "minilm" else _OPENINGS):
            for times, viewer in ((ours, visiting.passlens(model)), (theirs, netron(model))):
                with visit(browser, viewer) as shown:
                    times.append(shown.seconds_to_picture)
        title = f"Start to first picture, `{name}`, against Netron"
        yield Row(title, statistics.median(ours), statistics.median(theirs), "s", target)


def _stepping(browser: Browser, models: Path) -> Iterator[Row]:
    callbacks, steps, pans = [], [], []
    for _ in range(_OPENINGS):
        with visit(browser, BARE_DASH) as bare:
            callbacks += bare.callbacks_ms(_TOUR_STEPS)
        with visit(browser, visiting.passlens()) as tour:
            pans.append(tour.pan_ms())
            steps += tour.steps_ms(_TOUR_STEPS)
    callback, tour_step, tour_pan = map(statistics.median, (callbacks, steps, pans))
    with visit(browser, visiting.passlens(models / "stack_100k.onnx")) as stack:
        stack_pan, stack_step = stack.pan_ms(), statistics.median(stack.steps_ms(len(steps)))
    yield Row("Step to picture, `stack_100k` against the tour", stack_step, tour_step, "ms", 1.5)
    yield Row("Step to picture, the tour against a bare callback", tour_step, callback, "ms", 2.5)
    yield Row("Pan frame, `stack_100k` against the tour", stack_pan, tour_pan, "ms", 1.5)


def typing_rows(browser: Browser, models: Path) -> Iterator[Row]:
    with visit(browser, visiting.passlens(models / "piper.onnx")) as piper:
        step = statistics.median(piper.steps_ms(_TOUR_STEPS * _TYPED_ROUNDS))
        piper.page.keyboard.press("Shift+A")
        for kind, texts in _TYPED.items():
            typed = statistics.median(map(piper.typed_ms, texts * _TYPED_ROUNDS))
            title = f"Key to the matches of a typed {kind}, against a step, `piper`"
            yield Row(title, typed, step, "ms", 2)


def _running(models: Path, scratch: Path) -> Iterator[Row]:
    large, small = (
        measure(PASSLENS, "run", models / f"{name}.onnx", "-o", scratch / "out.onnx")
        for name in ("stack_100k", "stack_10k")
    )
    pair = "`stack_100k` against `stack_10k`"
    yield Row(f"`run` time, {pair}", large.seconds, small.seconds, "s", 12)
    peaks = large.peak_bytes / MEGABYTE, small.peak_bytes / MEGABYTE
    yield Row(f"`run` peak memory, {pair}", *peaks, "MB", 12)


def _large_weights(browser: Browser, scratch: Path) -> Row:
    """The peak is the command's, up to the end of all the work that it does unasked."""
    size = write_decoder(scratch / "decoder.onnx", layers=30, width=2048)
    with visit(browser, visiting.passlens(scratch / "decoder.onnx"), weighed=True) as shown:
        shown.page.locator("html[data-state=idle][data-checks=idle]").wait_for()
        shown.page.wait_for_timeout(1000)
    title = "Peak memory to open and draw a model, against its external weights"
    return Row(title, shown.usage.peak_bytes / MEGABYTE, size / MEGABYTE, "MB", 0.15)

"""The first picture of a 30-layer .pt2, against the time that torch takes to load it."""

from __future__ import annotations

import os
import statistics
import time
from pathlib import Path

from benchmarks import visiting
from benchmarks.measure import compile_package, measure, print_table
from benchmarks.page import HEADINGS, Row

_OPENINGS = 5
_LOAD = "import sys, time, torch; torch.export.load(sys.argv[1]); print(time.time())"


def run(models: Path, scratch: Path) -> None:
    if not (python := os.environ.get("PASSLENS_TORCH_PYTHON")):
        print("The .pt2 benchmark needs PASSLENS_TORCH_PYTHON, a Python that has torch.\n")
        return
    compile_package()
    model = scratch / "decoder.pt2"
    measure(python, Path(__file__).with_name("export_decoder.py"), model)
    ours, theirs = [], []
    with visiting.chromium() as browser:
        for _ in range(_OPENINGS):
            with visiting.visit(browser, visiting.passlens(model)) as shown:
                ours.append(shown.seconds_to_picture)
            start = time.time()  # to when it has loaded, as torch is also slow to exit
            theirs.append(float(measure(python, "-c", _LOAD, model).output.split()[-1]) - start)
    title = "Start to first picture, a 30-layer `.pt2`, against `torch.export.load`"
    row = Row(title, statistics.median(ours), statistics.median(theirs), "s", 0.5)
    print_table(HEADINGS, [row.cells()])

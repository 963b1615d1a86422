"""Rules from a file, which run in a process of their own, against the same rules as objects."""

from __future__ import annotations

import sys
from pathlib import Path

import onnx
from onnx import helper

from benchmarks.measure import MEGABYTE, REAL_MODELS, measure, print_table

_RULES = Path(__file__).with_name("user_rules.py")
_REPEATS = 3
_CHAINS = 2_000, 20_000
_PROGRAM = """
import gc, runpy, sys
model, out, rules, form = sys.argv[1:]
gc.set_threshold(200_000)
if form == "file":  # as the command does
    from passlens.core.process.rules.launch import start_early
    start_early()
import passlens
if form == "objects":
    rules = [each for each in runpy.run_path(rules).values() if type(each).__name__ == "Rule"]
debugger = passlens.load(model, rules=rules)
print(len(debugger.run()))
debugger.save(out)
"""


def run(models: Path, scratch: Path) -> None:
    files = [models / f"{name}.onnx" for name in REAL_MODELS]
    files += [_chain(scratch, length) for length in _CHAINS]
    rows: list[list[object]] = []
    for model in files:
        words = sys.executable, "-c", _PROGRAM, model, scratch / "out.onnx", _RULES
        pairs = [[measure(*words, form) for form in ("objects", "file")] for _ in range(_REPEATS)]
        objects, file = (min(runs, key=lambda u: u.seconds) for runs in zip(*pairs, strict=True))
        if objects.output != file.output:
            raise RuntimeError(f"{model.name} took {objects.output} steps, then {file.output}")
        times = f"{objects.seconds:.2f}", f"{file.seconds:.2f}"
        extra = f"{(file.peak_bytes - objects.peak_bytes) / MEGABYTE:.0f}"
        ratio = f"{file.seconds / objects.seconds:.2f}"
        rows.append([model.stem, file.output.strip(), *times, ratio, extra])
    print_table(["Model", "Steps", "Objects, s", "File, s", "Ratio", "More memory, MB"], rows)


def _chain(scratch: Path, length: int) -> Path:
    """Every node is a step, which is the worst case for a second process."""
    nodes = [helper.make_node("Relu", [f"t{at}"], [f"t{at + 1}"]) for at in range(length)]
    ends = (helper.make_tensor_value_info(f"t{at}", 1, [1, 8]) for at in (0, length))
    graph = helper.make_graph(nodes, "chain", [next(ends)], [next(ends)])
    onnx.save(helper.make_model(graph), path := scratch / f"chain{length}.onnx")
    return path

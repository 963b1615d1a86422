"""Rules from a file, which run in a process of their own, against the release and objects."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

import onnx
from onnx import helper

from benchmarks.measure import MEGABYTE, REAL_MODELS, measure, print_table

_RULES = Path(__file__).with_name("user_rules.py")
_REPEATS = 3
_TARGET = 1.5
_CHAINS = 2_000, 20_000
_RELEASE = "ecaa2f6"
"""It runs a file of rules in the command's own process."""
_COMMAND = "from passlens.viewer.cli import main; main()"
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
    _against_release(models, scratch)
    _against_objects(models, scratch)


def _against_release(models: Path, scratch: Path) -> None:
    programs = f"import sys; sys.path.insert(0, {str(_release(scratch))!r}); {_COMMAND}", _COMMAND
    rows: list[list[object]] = []
    for name in ("ocr_cls", "minilm", "stack_10k"):
        words = "run", models / f"{name}.onnx", "-o", scratch / "out.onnx", "--rules", _RULES
        pairs = [
            [measure(sys.executable, "-c", program, *words).seconds for program in programs]
            for _ in range(_REPEATS)
        ]
        then, now = map(min, zip(*pairs, strict=True))
        met = "yes" if now <= _TARGET * then else "no"
        rows.append([name, f"{then:.2f}", f"{now:.2f}", f"{now / then:.2f}", _TARGET, met])
    print_table(["Model", "Release, s", "Now, s", "Ratio", "Target", "Met"], rows)


def _release(scratch: Path) -> Path:
    """A folder from which the release can be imported."""
    archive, tree = scratch / "release.zip", scratch / "tree"
    subprocess.run(["git", "archive", "-o", archive, _RELEASE], cwd=_RULES.parents[1], check=True)
    shutil.unpack_archive(archive, tree)
    package = (tree / "api").rename(tree / "passlens")
    for part in ("assets", "core", "viewer"):
        (tree / part).rename(package / part)
    return tree


def _against_objects(models: Path, scratch: Path) -> None:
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

"""Prints each benchmark as a Markdown table."""

import argparse
import importlib
import tempfile
from pathlib import Path

SUITES = (
    "optimisers",
    "grappler",
    "checks",
    "mutants",
    "diff",
    "accuracy",
    "weights",
    "rule_files",
    "recording",
    "compiling",
    "page",
    "classroom",
    "exported",
)
PARTS = ("keystrokes",)
"""Rows of a suite that can be run alone."""

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("models", type=Path, help="the folder of models that docs/benchmarks.md lists")
parser.add_argument("--only", choices=SUITES + PARTS, action="append", help="run just this one")
arguments = parser.parse_args()
for suite in arguments.only or SUITES:
    with tempfile.TemporaryDirectory() as scratch:
        importlib.import_module(f"benchmarks.{suite}").run(arguments.models, Path(scratch))

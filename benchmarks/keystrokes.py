"""The rows of the page's benchmark that time typing in the rule editor."""

from pathlib import Path

from benchmarks.measure import compile_package, print_table
from benchmarks.page import HEADINGS, typing_rows
from benchmarks.visiting import chromium


def run(models: Path, scratch: Path) -> None:
    compile_package()
    with chromium() as browser:
        print_table(HEADINGS, (row.cells() for row in typing_rows(browser, models)))

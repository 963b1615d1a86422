"""The examples of other tools in the guides."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from passlens import load
from passlens.core.debugger import internals

ROOT = Path(__file__).parents[3]
PAGES = (ROOT / "docs/guides/bisect.md", ROOT / "docs/guides/other-optimisers.md")
MANUAL = "".join(page.read_text(encoding="utf-8") for page in PAGES)


def blocks(language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.slow
def test_the_worked_example_prints_what_the_manual_says():
    command, *shown = blocks("console")[0].splitlines()
    words = [sys.executable, "-c", "from passlens.viewer.cli import main; main()"]
    words += shlex.split(command.removeprefix("$ passlens"))
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[: len(shown)]) == (1, shown)


def test_the_manuals_files_load_and_run(tmp_path):
    (tmp_path / "mine.py").write_text("\n".join(blocks("python")))
    model = Path(__file__).with_name("tiny_epsilon_before_log.onnxtxt")
    debugger = load(model, rules=tmp_path / "mine.py", skip="slim")
    names = [each.name for each in internals(debugger).finders.extensions.passes]
    assert names == ["times_one", "no_identities", "relu-to-abs", "slim"]
    assert [str(step) for step in debugger.run()] == ["relu-to-abs: applied at r"]

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

pytest.importorskip("resource")

from tests.core.formats.damage import ROOT


@pytest.mark.slow
def test_damaged_files_give_no_traceback_and_no_hang(tmp_path):
    command = [sys.executable, "-m", "tests.core.formats.damage", str(tmp_path), "200", "0"]
    # Each thread reserves address space, so the cap would otherwise depend on the machine.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    child = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    results = [json.loads(line) for line in child.stdout.splitlines()]
    assert len(results) == 400
    assert [result for result in results if result["status"] not in (0, 1, 2)] == []
    assert [result for result in results if "MemoryError" in result["problems"]] == []
    refusals = [r["problems"] for r in results if (r["command"], r["status"]) == ("passes", 2)]
    assert all(text.startswith("error: ") and text.count("\n") == 1 for text in refusals)
    # The damage is neither so light that all pass, nor so heavy that none reach the passes.
    statuses = Counter(result["status"] for result in results)
    assert min(statuses[0], statuses[2]) > 80

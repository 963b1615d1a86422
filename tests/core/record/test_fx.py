"""Importing torch is slow, so one child runs all of `fx_cases.py`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("fx_cases.py")
RUN = """
import runpy, site, sys
for folder in sys.argv[3:]:
    site.addsitedir(folder)
sys.argv = sys.argv[1:3]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def outcomes(torch_python, tmp_path_factory):
    ours = [folder for folder in sys.path if folder.endswith("site-packages")]
    words = [torch_python, "-c", RUN, CASES, tmp_path_factory.mktemp("fx"), *ours]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_every_case_passes(outcomes):
    assert list(outcomes) == re.findall(r"^def case_(\w+)", CASES.read_text(), re.MULTILINE)
    failures = [failure for failure in outcomes.values() if failure]
    assert not failures, "\n".join(failures)

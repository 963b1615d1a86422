import re
import runpy
import shlex
import sys
from pathlib import Path

GUIDE = Path(__file__).parent.parent / "docs/guides/write-a-rule.md"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def test_the_tutorial_does_what_it_says(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    ran = []
    for language, name, text in BLOCK.findall(GUIDE.read_text(encoding="utf-8")):
        if name:
            Path(name).write_text(text, encoding="utf-8")
        if name.startswith("test_"):
            tests = [f for key, f in runpy.run_path(name).items() if key.startswith("test_")]
            ran += [test() for test in tests]
        elif language == "console":
            typed, *printed = text.splitlines()
            done = command(*shlex.split(typed)[2:])
            assert done.status == 0
            assert set(printed) <= set(done.out.splitlines()), done.out
            ran.append(typed)
        elif not name:
            ran.append(exec(text, {}))
    del sys.modules["my_rules"]
    assert len(ran) >= 5

"""The time and the peak memory of a whole command, its children included."""

from __future__ import annotations

import compileall
import contextlib
import itertools
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

import passlens.core
import passlens.viewer

PASSLENS = str(Path(sys.executable).with_name("passlens"))
REAL_MODELS = ("minilm", "piper", "ocr_rec", "ocr_cls", "silero", "magika")
MEGABYTE = 1e6

_SAMPLE_SECONDS = 0.02


@dataclass
class Usage:
    seconds: float = 0.0
    peak_bytes: int = 0
    output: str = ""


@contextlib.contextmanager
def watching(pid: int) -> Iterator[Usage]:
    """Sample the resident memory of a process and its children until the block ends."""
    usage, done, start = Usage(), threading.Event(), time.perf_counter()

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            with contextlib.suppress(psutil.Error):
                family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
                resident = sum(member.memory_info().rss for member in family)
                usage.peak_bytes = max(usage.peak_bytes, resident)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        done.set()
        sampler.join()


def measure(*words: str | Path) -> Usage:
    """Run a command, which must succeed."""
    with tempfile.TemporaryFile("w+") as printed:
        process = subprocess.Popen(words, stdout=printed, stderr=subprocess.STDOUT)
        with watching(process.pid) as usage:
            status = process.wait()
        printed.seek(0)
        usage.output = printed.read()
    if status:
        raise RuntimeError(
            f"{' '.join(map(str, words))} ended with {status}: {usage.output[-800:]}"
        )
    return usage


def compile_package() -> None:
    """An installed package has its bytecode, as its peers do, but a checkout may not."""
    for folder in (*passlens.core.__path__, *passlens.viewer.__path__):
        compileall.compile_dir(folder, quiet=1)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in itertools.chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()

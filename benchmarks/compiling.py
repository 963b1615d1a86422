"""Recording `torch.compile`, against running it plainly. Both have torch's caches off."""

from __future__ import annotations

import os
import re
from pathlib import Path

from benchmarks.measure import MEGABYTE, PASSLENS, Usage, measure, print_table

_PROGRAM = """
import sys, torch
from torch import nn

torch.compiler.config.force_disable_caches = True
torch.manual_seed(0)

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.RMSNorm(64), nn.RMSNorm(64)
        self.qkv, self.out = nn.Linear(64, 192), nn.Linear(64, 64)
        self.mlp = nn.Sequential(nn.Linear(64, 128), nn.SiLU(), nn.Linear(128, 64))

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).chunk(3, -1)
        q, k, v = (part.view(2, 16, 4, 16).transpose(1, 2) for part in parts)
        mixed = (q @ k.transpose(-2, -1)).div(4.0).softmax(-1) @ v
        x = x + self.out(mixed.transpose(1, 2).reshape(2, 16, 64))
        return x + self.mlp(self.norm2(x))

layers, training = int(sys.argv[1]), sys.argv[2] == "training"
model = nn.Sequential(*(Block() for _ in range(layers))).train(training)
with torch.set_grad_enabled(training):
    result = torch.compile(model)(torch.randn(2, 16, 64)).sum()
if training:
    result.backward()
open(sys.argv[3], "w").write(repr(result.item()))
"""
_CASES = ((12, "inference"), (4, "training"))


def run(models: Path, scratch: Path) -> None:
    if not (python := os.environ.get("PASSLENS_TORCH_PYTHON")):
        print("Recording torch.compile is left out, since PASSLENS_TORCH_PYTHON is not set.\n")
        return
    times = "Plain, s", "Recorded, s", "Ratio", "Plain, CPU s", "Recorded, CPU s", "Ratio"
    memory = "Plain, MB", "Recorded, MB", "Ratio"
    rows = (_row(python, layers, mode, scratch) for layers, mode in _CASES)
    print_table(["Transformer", "Graphs", "Steps", *times, *memory], rows)


def _with_cpu_seconds(*words: str | Path) -> tuple[Usage, float]:
    start, usage, end = os.times(), measure(*words), os.times()
    user = end.children_user - start.children_user
    return usage, user + end.children_system - start.children_system


def _row(python: str, layers: int, mode: str, scratch: Path) -> list[object]:
    script, outputs = scratch / "program.py", (scratch / "plain.txt", scratch / "recorded.txt")
    script.write_text(_PROGRAM)
    recorder = PASSLENS, "record", "-o", scratch / "t.passlens", "--"
    program = python, script, str(layers), mode
    plain, plain_cpu = _with_cpu_seconds(*program, outputs[0])
    recorded, recorded_cpu = _with_cpu_seconds(*recorder, *program, outputs[1])
    if outputs[0].read_bytes() != outputs[1].read_bytes():
        raise RuntimeError(f"recording changed the result of {mode}")
    steps = re.findall(r"passlens: wrote .*?: ([\d,]+) step", recorded.output)
    if not steps or "the recording ended" in recorded.output:
        raise RuntimeError(f"the recording of {mode} is not whole: {recorded.output[-800:]}")
    return [
        f"{layers} layers, {mode}",
        len(steps),
        sum(int(count.replace(",", "")) for count in steps),
        *(f"{usage.seconds:.1f}" for usage in (plain, recorded)),
        f"{recorded.seconds / plain.seconds:.2f}",
        *(f"{seconds:.1f}" for seconds in (plain_cpu, recorded_cpu)),
        f"{recorded_cpu / plain_cpu:.2f}",
        *(f"{usage.peak_bytes / MEGABYTE:.0f}" for usage in (plain, recorded)),
        f"{recorded.peak_bytes / plain.peak_bytes:.2f}",
    ]

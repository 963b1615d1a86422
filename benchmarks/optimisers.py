"""`run` against the other ONNX optimisers."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from benchmarks.measure import MEGABYTE, PASSLENS, REAL_MODELS, measure, print_table
from passlens.core.ops.onnx.runtime import start_runtime

_PEERS = {
    "onnxslim": "import onnxslim; onnxslim.slim(source, target)",
    "onnxsim": "import onnx, onnxsim; onnx.save(onnxsim.simplify(onnx.load(source))[0], target)",
    "onnxscript": "import onnx, onnxscript.optimizer as o; "
    "onnx.save(o.optimize(onnx.load(source)), target)",
    "onnxruntime": "import onnxruntime as r; r.disable_telemetry_events(); s = r.SessionOptions(); "
    "s.graph_optimization_level = r.GraphOptimizationLevel.ORT_ENABLE_BASIC; "
    "s.optimized_model_filepath = target; r.InferenceSession(source, s)",
}
_TOOLS = ("passlens", *_PEERS)
_TIMED_RUNS = 7


def run(models: Path, scratch: Path) -> None:
    nodes: dict[str, list[int]] = {tool: [] for tool in ("original", *_TOOLS)}
    seconds, peak = dict.fromkeys(_TOOLS, 0.0), dict.fromkeys(_TOOLS, 0)
    inference: dict[str, list[float]] = {tool: [] for tool in _TOOLS}
    for name in REAL_MODELS:
        source = models / f"{name}.onnx"
        results = {"original": source, **{tool: scratch / f"{tool}.onnx" for tool in _TOOLS}}
        for tool in _TOOLS:
            usage = measure(*_command(tool, source, results[tool]))
            seconds[tool] += usage.seconds
            peak[tool] = max(peak[tool], usage.peak_bytes)
        times = _inference_times(results, source.with_suffix(".npz"))
        for tool, path in results.items():
            nodes[tool].append(_count(onnx.load(path).graph))
            inference.setdefault(tool, []).append(times[tool] / times["original"])
    rows = ([tool, *(f"{n:,}" for n in (*counts, sum(counts)))] for tool, counts in nodes.items())
    print_table(["Nodes", *REAL_MODELS, "all"], rows)
    print_table(
        [
            "Tool",
            "Time, s",
            "Against onnxslim",
            "Peak memory, MB",
            "Inference time, against original",
        ],
        (
            [
                tool,
                f"{seconds[tool]:.1f}",
                f"{seconds[tool] / seconds['onnxslim']:.2f}",
                f"{peak[tool] / MEGABYTE:,.0f}",
                f"{statistics.geometric_mean(inference[tool]):.2f}",
            ]
            for tool in _TOOLS
        ),
    )


def _command(tool: str, source: Path, target: Path) -> list[str | Path]:
    if tool == "passlens":
        return [PASSLENS, "run", source, "-o", target]
    program = f"import sys; _, source, target = sys.argv; {_PEERS[tool]}"
    return [sys.executable, "-c", program, source, target]


def _count(graph: onnx.GraphProto) -> int:
    bodies = (body for node in graph.node for a in node.attribute for body in (a.g, *a.graphs))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(_count, bodies))


def _inference_times(models: Mapping[str, Path], feeds: Path) -> dict[str, float]:
    """The best of several runs, taken in turns, with the runtime's own optimiser off."""
    feed = dict(np.load(feeds))
    runtimes = {tool: start_runtime(str(path)) for tool, path in models.items()}
    best = dict.fromkeys(models, float("inf"))
    for _ in range(_TIMED_RUNS):
        for tool, runtime in runtimes.items():
            start = time.perf_counter()
            runtime.run(None, feed)
            best[tool] = min(best[tool], time.perf_counter() - start)
    return best

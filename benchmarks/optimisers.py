"""`run` against the other ONNX optimisers."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from benchmarks.measure import MEGABYTE, PASSLENS, REAL_MODELS, measure, print_table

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
_TIMED_RUNS = 30
_ERRORS_ONLY = 3


def run(models: Path, scratch: Path) -> None:
    nodes: dict[str, list[int]] = {tool: [] for tool in ("original", *_TOOLS)}
    fused: dict[str, list[int]] = {tool: [] for tool in nodes}
    inference: dict[str, list[float]] = {tool: [] for tool in nodes}
    seconds, peak = dict.fromkeys(_TOOLS, 0.0), dict.fromkeys(_TOOLS, 0)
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
            fused[tool].append(_count_once_fused(path, scratch / "fused.onnx"))
            inference[tool].append(times[tool] / times["original"])
    _print_counts("Nodes after onnxruntime", fused)
    print_table(
        ["Inference time, against original", *REAL_MODELS, "geometric mean"],
        (
            [tool, *(f"{r:.2f}" for r in (*ratios, statistics.geometric_mean(ratios)))]
            for tool, ratios in inference.items()
            if tool in _TOOLS
        ),
    )
    _print_counts("Nodes in the file", nodes)
    print_table(
        ["Tool", "Time, s", "Against onnxslim", "Peak memory, MB"],
        (
            [
                tool,
                f"{seconds[tool]:.1f}",
                f"{seconds[tool] / seconds['onnxslim']:.2f}",
                f"{peak[tool] / MEGABYTE:,.0f}",
            ]
            for tool in _TOOLS
        ),
    )


def _print_counts(title: str, nodes: Mapping[str, list[int]]) -> None:
    rows = ([tool, *(f"{n:,}" for n in (*counts, sum(counts)))] for tool, counts in nodes.items())
    print_table([title, *REAL_MODELS, "all"], rows)


def _command(tool: str, source: Path, target: Path) -> list[str | Path]:
    if tool == "passlens":
        return [PASSLENS, "run", source, "-o", target]
    program = f"import sys; _, source, target = sys.argv; {_PEERS[tool]}"
    return [sys.executable, "-c", program, source, target]


def _count(graph: onnx.GraphProto) -> int:
    bodies = (body for node in graph.node for a in node.attribute for body in (a.g, *a.graphs))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(_count, bodies))


def _count_once_fused(model: Path, target: Path) -> int:
    """At the extended level, the highest whose result does not depend on the processor."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    _session(model, options)
    return _count(onnx.load(target).graph)


def _session(model: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def _inference_times(models: Mapping[str, Path], feeds: Path) -> dict[str, float]:
    """The best of several runs, taken in turns, with the runtime's own optimiser fully on."""
    feed = dict(np.load(feeds))
    runtimes = {tool: _session(path, onnxruntime.SessionOptions()) for tool, path in models.items()}
    best = dict.fromkeys(models, float("inf"))
    for _ in range(_TIMED_RUNS):
        for tool, runtime in runtimes.items():
            start = time.perf_counter()
            runtime.run(None, feed)
            best[tool] = min(best[tool], time.perf_counter() - start)
    return best

"""Recording a program, against running it plainly."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from benchmarks.measure import MEGABYTE, PASSLENS, measure, print_table

_REPEATS = 3
_ONNXSCRIPT = """
import sys, onnx, onnxscript.optimizer
onnx.save(onnxscript.optimizer.optimize(onnx.load(sys.argv[1])), sys.argv[2])
"""
_ONNXSLIM = """
import sys, onnx, onnxslim
onnx.save(onnxslim.slim(onnx.load(sys.argv[1])), sys.argv[2])
"""
_BERT = """
import sys
from onnxruntime.transformers.optimizer import optimize_model
optimize_model(sys.argv[1], "bert", 12, 384, opt_level=0).save_model_to_file(sys.argv[2])
"""
_BY_HAND = """
import sys, onnx
from onnx import helper

def spell_out_subtractions(graph):
    for node in [node for node in graph.node if node.op_type == "Sub"]:
        negated = node.output[0] + "_negated"
        negation = helper.make_node("Neg", [node.input[1]], [negated])
        graph.node.insert(list(graph.node).index(node), negation)
        node.op_type, node.input[1] = "Add", negated

def lift_constants(graph):
    for node in [node for node in graph.node if node.op_type == "Constant"]:
        if node.attribute[0].name == "value":
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = node.output[0]
            graph.node.remove(node)

model = onnx.load(sys.argv[1])
spell_out_subtractions(model.graph)
lift_constants(model.graph)
onnx.save(model, sys.argv[2])
"""
_PROGRAMS = (
    ("onnxscript's optimiser", _ONNXSCRIPT, "ocr_cls"),
    ("onnxslim", _ONNXSLIM, "ocr_cls"),
    ("onnxruntime's BERT optimiser", _BERT, "minilm"),
    ("two loops by hand", _BY_HAND, "piper"),
)


def run(models: Path, scratch: Path) -> None:
    rows = (_row(name, text, models / f"{model}.onnx", scratch) for name, text, model in _PROGRAMS)
    times = "Plain, s", "Recorded, s", "Ratio"
    memory = "Plain, MB", "Recorded, MB", "Ratio"
    print_table(["Program", "Model", "Steps", *times, *memory, "Trace / model"], rows)


def _row(name: str, text: str, model: Path, scratch: Path) -> list[object]:
    script, trace, report = scratch / "program.py", scratch / "t.passlens", scratch / "report.json"
    outputs = scratch / "plain.onnx", scratch / "recorded.onnx"
    script.write_text(text)
    recorder = PASSLENS, "record", "-o", trace, "--report", report, "--"
    program = sys.executable, script, model
    pairs = [
        (measure(*program, outputs[0]), measure(*recorder, *program, outputs[1]))
        for _ in range(_REPEATS)
    ]
    if outputs[0].read_bytes() != outputs[1].read_bytes():
        raise RuntimeError(f"recording changed the result of {name}")
    plain, recorded = (min(runs, key=lambda u: u.seconds) for runs in zip(*pairs, strict=True))
    steps = len(json.loads(report.read_text())["steps"])
    report.unlink()
    return [
        name,
        model.stem,
        steps,
        *(f"{usage.seconds:.1f}" for usage in (plain, recorded)),
        f"{recorded.seconds / plain.seconds:.1f}",
        *(f"{usage.peak_bytes / MEGABYTE:.0f}" for usage in (plain, recorded)),
        f"{recorded.peak_bytes / plain.peak_bytes:.2f}",
        f"{trace.stat().st_size / model.stat().st_size:.2f}",
    ]

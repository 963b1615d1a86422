"""Runs onnxruntime's graph transformers. It imports no passlens.

`transformers` prints those that can be switched off, in their order.
`ops` prints the ops that it knows in ONNX's own domain, each with its opset.
`level LEVEL IN OUT` runs a whole level.
`only NAME IN OUT IDLE` runs one. If that changes nothing, IDLE names it, and those of the
following ones that would change nothing either.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryFile

_APPLIED = re.compile(r"GraphTransformer (\S+) modified: (\d)")
_INFO = 1


def _optimise(
    model: str | bytes, level: str, target: str = "", disabled: Sequence[str] = ()
) -> list[tuple[str, bool]]:
    """Gives each transformer that ran, and whether it changed the graph. Only the log tells."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = target
    options.log_severity_level = _INFO
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_prepacking", "1")
    stderr = os.dup(2)
    with TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            onnxruntime.InferenceSession(
                model, options, ["CPUExecutionProvider"], disabled_optimizers=set(disabled)
            )
        finally:
            os.dup2(stderr, 2)
        log.seek(0)
        text = log.read().decode(errors="replace").replace("\0", "")  # Windows logs in UTF-16
    return [(name, flag == "1") for name, flag in _APPLIED.findall(text)]


def _switchable() -> Counter[str]:
    """How often each one runs on a model that none changes. Some are in two levels."""
    import onnx.parser

    text = '<ir_version: 8, opset_import: ["" : 13]> g (float x) => (float y) { y = Neg(x) }'
    model = onnx.parser.parse_model(text).SerializeToString()
    every = [name for name, _ in _optimise(model, "ORT_ENABLE_ALL")]
    fixed = {name for name, _ in _optimise(model, "ORT_ENABLE_ALL", disabled=every)}
    return Counter(name for name in every if name not in fixed)


def _ops() -> list[str]:
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    return [f"{op.name} {op.since_version}" for op in get_all_operator_schema() if not op.domain]


def _run_one(name: str, source: str, target: str, report: str) -> None:
    turns = _switchable()
    names = list(turns)
    others = [each for each in names if each != name]
    if (name, True) in _optimise(source, "ORT_ENABLE_ALL", target, others):
        return
    # Most change nothing. One more session finds the next that does, and saves a process for each.
    later = _optimise(source, "ORT_ENABLE_ALL", disabled=names[: names.index(name) + 1])
    quiet = Counter(each for each, _ in takewhile(lambda ran: not ran[1], later))
    idle = [name, *(each for each in names if quiet[each] >= turns[each])]
    Path(report).write_text("\n".join(idle), encoding="utf-8")


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    match sys.argv[1:]:
        case ["ops"]:
            sys.stdout.write("\n".join(_ops()))
        case ["transformers"]:
            sys.stdout.write("\n".join(_switchable()))
        case ["level", level, source, target]:
            _optimise(source, level, target)
        case ["only", *arguments]:
            _run_one(*arguments)

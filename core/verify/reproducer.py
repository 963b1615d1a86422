"""Writes the two sides of a check as tiny standalone models."""

from __future__ import annotations

import inspect
import json
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.errors import UsageError
from passlens.core.formats import (
    usual_suffix,
    write_model,
)
from passlens.core.formats.files import atomic_write
from passlens.core.graph import Array, Edge, Fact, Graph, Node, Output, Value
from passlens.core.graph.ends import model_ends
from passlens.core.inference.facts import Facts
from passlens.core.verify import reproducer_script
from passlens.core.verify.check import dtypes_in
from passlens.core.verify.compare import allowance
from passlens.core.verify.cutout import Cutout
from passlens.core.verify.engines import Failure
from passlens.core.verify.evaluation import fact_of
from passlens.core.verify.local import Trial
from passlens.core.verify.tolerance import Tolerance


def write_reproducer(
    trial: Trial, title: str, folder: Path, tolerance: Tolerance | None
) -> list[Path]:
    """Write `before`, `after`, `inputs.npz`, a script and a note into a new or empty folder."""
    region, sample = trial.region, trial.check.sample
    arrays: dict[Value, Array] = {}
    for value, results in trial.inputs.items():
        if not isinstance(data := results[sample], np.ndarray):
            why = data.message if isinstance(data, Failure) else "an input is not a tensor"
            raise UsageError(f"cannot write a reproducer: {why}")
        arrays[value] = data
    if not region.names:
        raise UsageError(f"cannot write a reproducer: {trial.check.reason}")
    check_folder(folder)
    # Both sides get every input, and the same names, so that one file of inputs serves both.
    inputs = {
        value: _typed(side.graph[node], fact_of([arrays[value]], Fact(), side.graph.info.format))
        for side in (region.after, region.before)
        for node, value in side.inputs.items()
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, side in (("before", region.before), ("after", region.after)):
            graph = _standalone(side, inputs)
            write_model(graph, folder / f"{name}{usual_suffix(graph.info.format)}", Facts(graph))
        _write_npz(folder / "inputs.npz", {inputs[v].name: array for v, array in arrays.items()})
        outputs = "".join(f"result_{at} is {name}\n" for at, name in enumerate(region.names))
        texts = {"README.txt": f"{title}\n{trial.check}\n\n{outputs}"}
        if script := _script(graph):
            names = [inputs[value].name for value in sorted(inputs)]
            texts["check.json"] = _script_data(trial, names, tolerance)
            texts["run.py"] = script
            texts["README.txt"] += "\n`python run.py` runs both models and compares them.\n"
        for name, text in texts.items():
            with atomic_write(folder / name) as stream:
                stream.write(text.encode())
    except OSError as error:
        raise UsageError(f"cannot write {folder}: {error.strerror}") from error
    return sorted(folder.iterdir())


def check_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use; a reproducer needs a new or empty folder")


def _script(graph: Graph) -> str:
    """It is the same for every model of a dialect: nothing from the model becomes code."""
    if (run := definition_of(graph.info.format).runtime.standalone) is None:
        return ""
    start = f'if __name__ == "__main__":\n    raise SystemExit(main({run.__name__}))\n'
    return "\n\n".join([inspect.getsource(reproducer_script), inspect.getsource(run), start])


def _script_data(trial: Trial, inputs: list[str], tolerance: Tolerance | None) -> str:
    graph, given = trial.region.before.graph, tolerance or Tolerance()
    facts, suffix = Facts(graph), usual_suffix(graph.info.format)
    tensors = (Value(node.id, port) for node in graph for port in range(len(node.outputs)))
    dtypes = {dtype for value in tensors if (dtype := facts(value).dtype) is not None}
    rounding = allowance(dtypes | dtypes_in([*trial.inputs.values()], trial.after))
    data = {
        "before": f"before{suffix}",
        "after": f"after{suffix}",
        "inputs": inputs,
        "results": list(trial.region.names),
        "rtol": rounding if given.rtol is None else given.rtol,
        "atol": given.atol,
    }
    return json.dumps(data, indent=2) + "\n"


def _write_npz(path: Path, arrays: Mapping[str, Array]) -> None:
    """`numpy.savez` takes the names as keywords, so it cannot store one called "file"."""
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                plain = array.astype(bytes) if array.dtype == object else array
                np.save(member, plain, allow_pickle=False)


def _typed(node: Node, fact: Fact) -> Node:
    return replace(node, outputs=(replace(node.outputs[0], stated=fact),))


def _standalone(side: Cutout, inputs: dict[Value, Node]) -> Graph:
    graph = side.graph
    ids = {value: graph.next_id + at for at, value in enumerate(sorted(inputs))}
    nodes = [replace(inputs[value], id=at) for value, at in ids.items()]
    ends = [end.id for end in model_ends(graph)]
    for node in graph:
        if node.id in ends:
            name = f"result_{ends.index(node.id)}"
            nodes.append(replace(node, name=name, outputs=(Output(name),)))
        elif node.id not in side.inputs:
            nodes.append(node)
    moved = {node: ids[value] for node, value in side.inputs.items()}
    edges = (Edge(moved.get(e.source, e.source), *e[1:]) for e in graph.edges())
    return Graph(graph.info, nodes, edges)

import subprocess
from pathlib import Path

import numpy as np

import passlens
from passlens.core.dialects.openvino.kernels import indexing, layers
from passlens.core.dialects.runtime import Engine
from passlens.core.graph import Kind
from passlens.core.verify.engines.interpreter import Interpreter


def test_kernels_give_what_openvino_gives(runtimes_python, tmp_path):
    script = Path(__file__).with_name("models_in_openvino.py")
    done = subprocess.run([runtimes_python, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen, wrong = set(), {}
    for path in tmp_path.glob("*.xml"):
        graph = passlens.load(path).graph
        seen.update(node.op for node in graph)
        with np.load(path.with_suffix(".npz")) as arrays:
            given, *expected = arrays.values()
        (x,) = (node for node in graph.of_kind(Kind.INPUT) if node.scope is None)
        found = Interpreter(60, lambda dialect: Engine()).run(graph, {x.id: given})
        if not isinstance(found, list) or not all(
            (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            and np.allclose(ours, theirs, atol=1e-5)
            for ours, theirs in zip(found, expected, strict=True)
        ):
            wrong[path.stem] = found if not isinstance(found, list) else "differs"
    assert wrong == {}
    assert seen >= {*indexing.FUNCTIONS, *layers.FUNCTIONS, "If", "Loop", "TensorIterator"}

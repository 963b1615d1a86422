"""Our kernels against outputs that TensorFlow and OpenVINO gave."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from passlens.core.debugger import Debugger
from passlens.core.formats import read_model
from passlens.core.graph import Kind
from passlens.core.verify.engines import Engines, Failure

FOLDER = os.environ.get("PASSLENS_CASES")
CASES = [
    pytest.param(Path(FOLDER, group), case, id=case["name"])
    for group in (("tf", "ir", "mobilenet") if FOLDER else ())
    for case in json.loads(Path(FOLDER, group, "cases.json").read_text())
    if case["feeds"]
]


def assert_reproduces(graph, stored, outputs):
    def array(side, name):
        return stored[next(key for key in (f"{side}:{name}", f"{side}:{name}:0") if key in stored)]

    feed = {node.id: array("in", node.name) for node in graph.of_kind(Kind.INPUT)}
    with Engines() as engines:
        (results,) = engines.run(graph, [feed])
    assert not isinstance(results, Failure), results
    for name, result in zip(outputs, results, strict=True):
        np.testing.assert_allclose(result, array("out", name), rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_true_outputs_are_reproduced_before_and_after_the_pipeline(folder, case):
    graph = read_model(folder / case["file"], case["outputs"])
    debugger = Debugger(graph.fork())
    debugger.run()
    for name in case["feeds"]:
        with np.load(folder / name) as stored:
            assert_reproduces(graph, stored, case["outputs"])
            assert_reproduces(debugger.graph, stored, case["outputs"])

"""onnx's own operator tests, put through every pass."""

import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.files import from_proto, to_proto

SHARDS = 4
SLOW_SHARDS = [pytest.param(shard, marks=pytest.mark.slow) for shard in range(1, SHARDS)]


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted(collect_testcases(None), key=lambda case: case.name)


def plain(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def prepared(case, as_constants):
    """The case's model and feed. Only tensors can become initializers."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    feed = {}
    for declared, value in zip(case.model.graph.input, case.data_sets[0][0], strict=True):
        value = plain(value)
        if not declared.type.HasField("tensor_type"):
            feed[declared.name] = value
        elif as_constants:
            model.graph.input.remove(declared)
            model.graph.initializer.append(numpy_helper.from_array(np.array(value), declared.name))
            model.ir_version = max(model.ir_version, 4)  # before, initializers had to be inputs
        else:
            feed[declared.name] = np.array(value)
    return model, feed


def assert_equal(got, want, case):
    if want is None:
        assert got is None
    elif isinstance(want, list):
        for item, wanted in zip(got, want, strict=True):
            assert_equal(item, wanted, case)
    else:
        want = np.asarray(plain(want))
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, case.rtol, case.atol)
        else:
            np.testing.assert_array_equal(got, want)


def assert_expected_outputs(model, feed, case):
    outputs = start_runtime(model.SerializeToString()).run(None, feed)
    assert_equal(outputs, list(case.data_sets[0][1]), case)


def assert_valid(model):
    onnx.checker.check_model(model, full_check=True)


def holds(check, *arguments):
    try:
        check(*arguments)
    except Exception:
        return False
    return True


def optimise_and_check(case, as_constants, counts):
    before, feed = prepared(case, as_constants)
    valid = holds(assert_valid, before)
    runs = holds(assert_expected_outputs, before, feed, case)
    debugger = Debugger(from_proto(before), Pipeline.build((), None, ()))
    steps = debugger.run()
    assert [step.reason for step in steps if step.status != "applied"] == []
    after = to_proto(debugger.graph, internals(debugger).facts)
    if valid:
        assert_valid(after)
    if runs:
        assert_expected_outputs(after, feed, case)
    counts.update(models=1, valid=valid, compared=runs, rewritten=runs and bool(steps))


@pytest.mark.parametrize("shard", [0, *SLOW_SHARDS])
@pytest.mark.parametrize("as_constants", [False, True], ids=["inputs", "constants"])
def test_expected_outputs_survive_every_pass(cases, as_constants, shard):
    counts, faults = Counter(), {}
    for case in cases[shard::SHARDS]:
        try:
            optimise_and_check(case, as_constants, counts)
        except Exception as error:
            faults[case.name] = f"{type(error).__name__}: {str(error)[:400]}"
    print(dict(counts))
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())
    assert counts["compared"] > counts["models"] / 2
    assert counts["rewritten"] > counts["models"] / 10

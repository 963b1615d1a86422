from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from passlens.core.graph import Dialect, Edge, Graph, Kind, ModelInfo, Node
from passlens.core.verify.engines import Cause, Engines

TF, IR = Dialect.TENSORFLOW, Dialect.OPENVINO
FLOAT = np.dtype(np.float32)
X = np.float32([[1, 2], [3, 4]])


@pytest.fixture(scope="module")
def engines():
    with Engines() as engines:
        yield engines


def run(engines, dialect, op, *inputs, order=0, version="opset1", **attrs):
    at = len(inputs)
    nodes = [Node(n, "Input", dialect, kind=Kind.INPUT) for n in range(at)]
    nodes.append(Node(at, op, dialect, "node", attrs=attrs, order=order, version=version))
    nodes.append(Node(at + 1, "Output", dialect, kind=Kind.OUTPUT))
    edges = [*(Edge(n, 0, at, n) for n in range(at)), Edge(at, 0, at + 1, 0)]
    (row,) = engines.run(Graph(ModelInfo(dialect), nodes, edges), [dict(enumerate(inputs))])
    return row


def test_a_kernels_exception_is_a_failure(engines):
    assert run(engines, IR, "Reshape", X, np.array([3])).cause is Cause.INVALID


def test_draws_follow_the_nodes_place(engines):
    first, again, other = (
        run(engines, TF, "RandomUniform", np.array([8]), order=order, dtype=FLOAT)[0].tolist()
        for order in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("dialect", [TF, IR])
def test_an_unknown_op_is_unsupported(engines, dialect):
    failure = run(engines, dialect, "Unheard", X)
    assert failure.cause is Cause.UNSUPPORTED
    assert (f"install passlens[{dialect}]" in failure.message) == (find_spec(dialect) is None)


@pytest.mark.skipif(find_spec("tensorflow") is None, reason="TensorFlow is not installed")
def test_tensorflow_runs_what_we_lack_unless_it_has_side_effects(engines, tmp_path):
    np.testing.assert_allclose(run(engines, TF, "MatrixDeterminant", X)[0], -2, rtol=1e-5)
    assert run(engines, TF, "MatrixDeterminant", X[:1]).cause is Cause.INVALID
    (file := tmp_path / "notes").write_text("text")
    assert run(engines, TF, "ReadFile", np.array(bytes(file), object)).cause is Cause.UNSUPPORTED


@pytest.mark.skipif(find_spec("openvino") is None, reason="OpenVINO is not installed")
def test_openvino_runs_what_we_lack(engines):
    (result,) = run(engines, IR, "Tile", X, np.array([1, 2]))
    assert result.tolist() == [[1, 2, 1, 2], [3, 4, 3, 4]]


def test_runtimes_that_only_the_users_python_has(runtimes_python, tmp_path):
    (file := tmp_path / "words").write_text("a\nb\n")
    name = np.array(bytes(file), object)
    with Engines(python=Path(runtimes_python)) as theirs:
        np.testing.assert_allclose(run(theirs, TF, "MatrixDeterminant", X)[0], -2, rtol=1e-5)
        assert run(theirs, IR, "Tile", X, np.array([1, 2]))[0].shape == (2, 4)
        vocabulary = {"new_vocab_offset": 0, "num_new_vocab": 2}
        sampler = {"num_true": 1, "num_sampled": 1, "unique": False, "range_max": 2}
        for op, inputs, attrs in [
            ("ReadFile", [name], {}),
            ("GenerateVocabRemapping", [name, name], vocabulary),
            (
                "FixedUnigramCandidateSampler",
                [np.int64([[0]])],
                {"vocab_file": str(file), **sampler},
            ),
        ]:
            assert "has side effects" in run(theirs, TF, op, *inputs, **attrs).message

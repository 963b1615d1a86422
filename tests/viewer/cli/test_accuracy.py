import json

import numpy as np
import onnx
import pytest

from tests.core.accuracy.models import build, convnet
from tests.quantised import converted, with_bad_scale, with_scaled_weights


@pytest.fixture
def accuracy(command, tmp_path):
    def run(before, after, *words):
        onnx.save(before, tmp_path / "before.onnx")
        onnx.save(after, tmp_path / "after.onnx")
        return command("accuracy", tmp_path / "before.onnx", tmp_path / "after.onnx", *words)

    return run


def test_it_prints_the_worst_nodes_first(accuracy, tmp_path):
    model, feed = convnet()
    np.savez(tmp_path / "feed.npz", **feed)
    after = with_bad_scale(model, converted(model, "qdq", feed), "c2", 0.1)
    result = accuracy(model, after, "--feeds", tmp_path / "feed.npz", "--top", 2)
    heading, first, _, summary, output = result.out.splitlines()
    assert (result.status, result.err) == (0, "")
    assert heading.split()[:2] == ["Node", "Op"]
    assert first.startswith("c2 ")
    assert first.endswith("of the values lie beyond it")
    assert summary.endswith("add noise, on 1 batch")
    assert output.startswith("output y: ")


def test_an_overflow_is_a_finding_and_generated_inputs_get_a_warning(accuracy):
    model, feed = convnet()
    model = with_scaled_weights(model, "c2", 6e4)
    result = accuracy(model, converted(model, "fp16", feed), "--json")
    answer = json.loads(result.out)
    assert (result.status, answer["worst"], answer["first_overflow"]) == (1, "c2", "c2")
    assert "say little about calibration" in result.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "(float[4] z) => (float[4] y) { y = Neg(z) }",
            'the first has "x" where the second has "z"',
        ),
        ("(float[5] x) => (float[5] y) { y = Neg(x) }", 'different inputs: "x" is'),
        ("(float[4] x) => (float[4] z) { z = Exp(x) }", "nothing to pair"),
        ("(float[4] x) => (float[4] y) { y = com.microsoft.Odd(x) }", "second model does not run"),
    ],
)
def test_models_that_cannot_be_compared_get_one_line(accuracy, text, message):
    result = accuracy(build("g (float[4] x) => (float[4] y) { y = Neg(x) }"), build(f"g {text}"))
    (line,) = result.err.splitlines()
    assert (result.status, result.out) == (2, "")
    assert message in line


def test_a_bad_folder_of_feeds_names_the_cause(accuracy, tmp_path):
    model, feed = convnet()
    (folder := tmp_path / "feeds").mkdir()
    assert "holds no .npz files" in accuracy(model, model, "--feeds", folder).err
    np.savez(folder / "a.npz", **feed)
    np.savez(folder / "b.npz", x=np.zeros(3))
    result = accuracy(model, model, "--feeds", folder)
    assert result.status == 2
    assert 'b.npz: the feed "x" is' in result.err

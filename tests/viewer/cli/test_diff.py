import json

import onnx
import pytest

from passlens.viewer.examples import TOUR
from tests.onnx_models import model_from_text


@pytest.fixture
def saved(tmp_path):
    def save(name, body):
        model = model_from_text(f"g (float[4] x) => (float[4] y) {{ {body} }}")
        onnx.save(model, tmp_path / f"{name}.onnx")
        return tmp_path / f"{name}.onnx"

    return save


def test_only_results_that_differ_are_a_finding(command, saved):
    before = saved("before", "a = Identity(x) b = Relu(a) c = Sin(b) y = Neg(c)")
    right = saved("right", "b = Relu(x) c = Sin(b) y = Neg(c)")
    wrong = saved("wrong", "b = Relu(x) c = Cos(b) y = Neg(c)")
    assert command("diff", before, before).out == "no change\n"
    assert command("diff", before, right, "--verify").status == 0
    assert command("diff", before, wrong).status == 0
    assert "first difference: c" in command("diff", before, wrong, "--verify").out
    result = command("diff", before, wrong, "--verify", "--json")
    assert result.status == 1
    expected = {"removed": ["a", "c"], "added": ["c"], "changed": [], "first_difference": "c"}
    assert expected.items() <= json.loads(result.out).items()


def test_two_formats_are_bad_usage(command, saved):
    result = command("diff", saved("before", "y = Neg(x)"), TOUR)
    assert result.status == 2
    assert "one format" in result.err


def test_each_node_is_listed_with_its_op(command, saved):
    before, after = (
        saved("before", "c = Sin(x) y = Neg(c)"),
        saved("after", "c = Cos(x) y = Neg(c)"),
    )
    assert command("diff", before, after).out.splitlines()[1:] == ["- c (Sin)", "+ c (Cos)"]


def test_a_changed_weight_is_named_and_placed(command, saved):
    before, after = (
        saved(name, f"w = Constant <value = float[4] {{1, 2, {third}, 4}}> () y = Mul(x, w)")
        for name, third in (("before", 3), ("after", 5))
    )
    line = 'weight "w", read by y: 1 of 4 elements changed, at [2], by 2'
    assert line in command("diff", before, after).out.splitlines()
    (weight,) = json.loads(command("diff", before, after, "--json").out)["weights"]
    assert (weight["name"], weight["box"], weight["largest"]) == ("w", [[2, 2]], 2)

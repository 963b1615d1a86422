import json

import pytest

from passlens import load
from tests.core.rule_text.models import ASSORTED

LEAKY = "Relu(x) => LeakyRelu(x, alpha=0.0)"


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.onnxtxt").write_text(ASSORTED)
    return path


def test_run_applies_only_the_given_rules(command, model, tmp_path):
    out = tmp_path / "out.onnx"
    ran = command("run", model, "--rewrite", LEAKY, "--rewrite", "Mul(x, 1) => x", "-o", out)
    counts = load(out).graph.op_counts()
    assert (ran.status, counts["LeakyRelu"], counts["Mul"], counts["Transpose"]) == (0, 2, 2, 2)


def test_every_relu_of_a_real_model_is_replaced(command, real_models, tmp_path):
    out = tmp_path / "out.onnx"
    ran = command("run", real_models / "ocr_cls.onnx", "--rewrite", LEAKY, "--verify", "-o", out)
    assert (ran.status, "Relu" in load(out).graph.op_counts()) == (0, False)


def test_bisect_and_why_know_a_rule_by_its_name(command, model):
    wrong = ("--rewrite", "wrong: Sigmoid(x) => Tanh(x) if rank(x) == 2", "--json")
    assert json.loads(command("bisect", model, *wrong).out)["first_bad"]["pass"] == "wrong"
    answer = command("why", model, "--pass", "wrong", "--node", "gate", *wrong)
    assert json.loads(answer.out)["verdict"] == "matches"
    assert "relu-to-leakyrelu" in command("passes", "--rewrite", LEAKY).out


def test_a_mistake_is_shown_with_carets(command, model, tmp_path):
    ran = command("run", model, "--rewrite", "Relu(x)\n=> Gelu(x)", "-o", tmp_path / "out.onnx")
    assert (ran.status, ran.err.splitlines()) == (
        2,
        [
            "  => Gelu(x)",
            "     ^^^^",
            "error: Gelu is not in opset 17, the model's; it needs opset 20, "
            "or use onnxruntime's com.microsoft.Gelu",
        ],
    )


def test_a_runaway_rule_writes_no_model(command, model, tmp_path):
    out = tmp_path / "out.onnx"
    ran = command("run", model, "--rewrite", "Relu(x) => Relu(Relu(x))", "-o", out)
    assert (ran.status, out.exists(), "rewrite-relu" in ran.out + ran.err) == (1, False, True)


def test_find_lists_matches_and_refusals(command, model):
    text = "Relu(x) if rank(x) == 2"
    assert command("find", model, text).out.splitlines() == [
        "r",
        "h (refused: rank(x) == 2 does not hold: rank(x) is 1)",
        "1 match, 1 refused",
    ]
    places = json.loads(command("find", model, text, "--json").out)["places"]
    assert places[0] == {"verdict": "matches", "reason": "", "nodes": ["r"]}


def test_the_printed_python_is_a_file_of_rules(command, model, tmp_path):
    (rules := tmp_path / "rules.py").write_text(command("find", model, LEAKY, "--as-python").out)
    assert command("run", model, "--rules", rules, "-o", out := tmp_path / "out.onnx").status == 0
    assert load(out).graph.op_counts()["LeakyRelu"] == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Div(x, 4.0001)", "at the nearest miss, port 1 of q is 4.0, not 4.0001"),
        ("Relu(Max(x, y))", "the model has no Max; it has MaxPool"),
    ],
)
def test_find_says_why_nothing_matches(command, model, text, said):
    assert command("find", model, text).out == f"0 matches: {said}\n"

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from passlens import const, load, op, rule, value
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from tests.core.verify.wrong_rules import WRONG
from tests.onnx_models import model_from_text

CASES = Path(__file__).parent / "cases"


def bisected(model, wrong, passes=(), **options):
    debugger = load(model, rules=wrong, passes=[*passes, wrong.name], **options)
    try:
        return debugger, debugger.bisect()
    finally:
        debugger.close()


@pytest.mark.parametrize("name", WRONG)
def test_the_wrong_step_is_named_among_good_ones(name):
    wrong, text, at = WRONG[name]
    model = model_from_text(text)
    for node in model.graph.node:
        node.input[:] = ["copy" if each == "x" else each for each in node.input]
    model.graph.node.insert(0, onnx.helper.make_node("Identity", ["x"], ["copy"]))
    _, found = bisected(model, wrong, ["remove-identity"])
    assert (found.first_bad.pass_name, found.first_bad.names[0], found.number) == (name, at, 2)


@rule(op("Reshape", op("Reshape", op("CropAndResize", role="crop"))))
def any_two_reshapes(m, edit):
    edit.replace_uses(m.root, m.crop)


@rule(op("SparseReshape"))
def any_sparse_reshape(m, edit):
    for port in range(2):
        edit.replace_uses(m.root.outputs[port], m.root.input(port))


@rule(op("Reshape", op("Mul", op("Reshape", value("x")), const())))
def any_multiplier(m, edit):
    size = edit.constant(m.root.output.shape[1:3], np.int32)
    edit.replace(m.root, "ResizeNearestNeighbor", m.x, size, T=m.x.dtype)


@pytest.mark.parametrize(
    ("case", "wrong"),
    [
        ("crop_other_shape", any_two_reshapes),
        ("sparse_other_shape", any_sparse_reshape),
        ("upsample_not_ones", any_multiplier),
    ],
)
def test_unguarded_founding_rules_on_tensorflow(case, wrong):
    _, found = bisected(CASES / f"{case}.pb", wrong)
    assert (found.first_bad.pass_name, found.number) == (wrong.name, 1)


def test_a_fault_planted_mid_run_on_minilm(real_models):
    @rule(
        op("Softmax", where=lambda node: "layer.3" in node.name),
        phase="middle",
        before="common-subexpression",
    )
    def wrong_axis(m, edit):
        edit.set_attrs(m.root, axis=2)

    debugger = load(real_models / "minilm.onnx", rules=wrong_axis, passes="default")
    for _ in range(10):
        debugger.step()
    debugger.apply(debugger.matches("wrong-axis")[0])
    found = debugger.bisect()
    debugger.close()
    assert (found.number, found.first_bad.pass_name) == (11, "wrong-axis")
    assert len(debugger.steps) > 20


def test_roundings_that_add_up_are_told_from_a_bad_step():
    @rule(op("Mul", None, const(1, role="one")))
    def drift(m, edit):
        extra = 2e-5 if m.root.name == "v7" else 1e-5
        edit.set_input(m.root, 1, edit.constant(1 + extra))

    chain = " ".join(f"v{at + 1} = Mul(v{at}, one)" for at in range(60))
    _, found = bisected(
        model_from_text(f"g (float[64] v0) => (float[64] v60) <float one = {{1}}> {{ {chain} }}"),
        drift,
    )
    assert (found.first_bad, found.number, found.differs) == (None, 7, True)
    assert "add up" in found.summary


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(model_from_text(WRONG["pad-into-maxpool"][1]), "m.onnx")
    shutil.copy(Path(__file__).with_name("wrong_rules.py"), "wrong.py")
    return "m.onnx", "--rules", "wrong.py", "--passes", "pad-into-maxpool"


def test_the_command_writes_a_reproducer_that_stands_alone(faulty, command):
    done = command("bisect", *faulty, "--json", "--reproducer", "bug")
    first = json.loads(done.out)["first_bad"]
    assert (done.status, first["pass"], first["check"]) == (1, "pad-into-maxpool", "differs")
    results = []
    for side in ("before", "after"):
        onnx.checker.check_model(f"bug/{side}.onnx", full_check=True)
        results += start_runtime(f"bug/{side}.onnx").run(None, dict(np.load("bug/inputs.npz")))
    assert not np.array_equal(*results)
    assert command("bisect", *faulty, "--reproducer", "bug").status == 2
    clean = command("bisect", "m.onnx", "--json")
    assert (clean.status, json.loads(clean.out)["first_bad"]) == (0, None)


def test_run_verify_writes_no_model_unless_told_to_keep_going(faulty, command):
    words = "run", *faulty, "-o", "out.onnx", "--verify", "--report", "r.json"
    assert (command(*words).status, Path("out.onnx").exists()) == (1, False)
    assert json.loads(Path("r.json").read_text())["steps"][0]["check"] == "differs"
    assert (command(*words, "--keep-going").status, Path("out.onnx").exists()) == (1, True)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"z": np.zeros(1)}, 'no input named "z"'),
        ({"x": np.zeros((2, 2))}, 'the feed "x" is [2,2], not [1,1,4,4]'),
        ({"x": np.full((1, 1, 4, 4), "a")}, "not float32"),
        ({"x": np.full((1, 1, 4, 4), None)}, "is not a file from numpy.savez"),
    ],
)
def test_feeds_that_do_not_suit_the_model(feeds, message, faulty, command):
    np.savez("f.npz", **feeds)
    done = command("bisect", "m.onnx", "--feeds", "f.npz")
    assert (done.status, message in done.err) == (2, True)


def test_the_command_opens_one_persons_page_on_the_bad_step(faulty, command, monkeypatch):
    served = []
    monkeypatch.setattr(
        "passlens.viewer.server.server.serve",
        lambda debugger, **options: served.append((debugger.steps[-1].pass_name, options)),
    )
    command("bisect", *faulty, "--open", "--port", "0", "--no-browser")
    assert served == [("pad-into-maxpool", {"host": None, "port": 0, "open_browser": False})]

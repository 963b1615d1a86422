import urllib.request

import pytest

import passlens
from passlens import op, require, rule
from passlens.testing import assert_fires, assert_no_match, assert_refuses
from tests.onnx_models import model_from_text


@rule(op("Relu", op("Relu")))
def double_relu(m, edit):
    require(m.root.output.rank == 1, "only vectors")
    edit.replace_uses(m.root, m.root.input())


def model(shape="4", first="Relu"):
    return model_from_text(
        f"g (float[{shape}] x) => (float[{shape}] y) {{ a = {first}(x) y = Relu(a) }}"
    )


def test_every_public_name_exists():
    assert all(getattr(passlens, name) is not None for name in passlens.__all__)
    assert passlens.show.__module__ == "passlens.viewer.show"


def test_a_model_in_memory_is_copied_and_can_be_shown(capsys):
    original = model()
    debugger = passlens.load(original, rules=double_relu)
    debugger.run()
    assert (len(debugger.to_onnx().graph.node), len(original.graph.node)) == (1, 2)
    with passlens.show(original, block=False, browser=False, port=0) as server:
        assert b"2 nodes" in urllib.request.urlopen(f"{server.url}_dash-layout").read()
    assert server.url in capsys.readouterr().out


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: assert_fires(double_relu, model("2,2")), "did not fire: only vectors"),
        (lambda: assert_fires(double_relu, model(first="Exp"), "y"), 'from Exp "a", not from Relu'),
        (lambda: assert_fires(double_relu, model(), times=2), "fired 1 times, not 2"),
        (lambda: assert_refuses(double_relu, model()), "fires at y"),
        (lambda: assert_refuses(double_relu, model(first="Exp")), "fits nowhere"),
        (lambda: assert_refuses(double_relu, model("2,2"), because="type"), "because only vectors"),
        (lambda: assert_no_match(double_relu, model(), "a"), "matches"),
    ],
)
def test_a_failed_assertion_says_why(check, message):
    with pytest.raises(AssertionError, match=message):
        check()

import re
import urllib.request
from pathlib import Path

import networkx as nx
import pytest

import passlens
from passlens import op, require, rule
from passlens.testing import assert_fires, assert_no_match, assert_refuses
from passlens.viewer.examples import TOUR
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
        (lambda: assert_fires(double_relu, model(), times=2), "fired 1 time, not 2"),
        (lambda: assert_refuses(double_relu, model()), "fires at y"),
        (lambda: assert_refuses(double_relu, model(first="Exp")), "fits nowhere"),
        (lambda: assert_refuses(double_relu, model("2,2"), because="type"), "because only vectors"),
        (lambda: assert_no_match(double_relu, model(), "a"), "matches"),
    ],
)
def test_a_failed_assertion_says_why(check, message):
    with pytest.raises(AssertionError, match=message):
        check()


def test_a_debugger_shows_only_its_documented_members():
    manual = (Path(__file__).parents[1] / "docs/reference/python.md").read_text(encoding="utf-8")
    table = manual.partition("## `Debugger`")[2].partition("\n## ")[0]
    members = [name for name in dir(passlens.load(TOUR)) if not name.startswith("_")]
    assert [name for name in members if not re.search(rf"`{name}\b", table)] == []


def test_the_networkx_graph_follows_the_steps_and_cannot_be_changed():
    debugger = passlens.load("g (float[2] x) => (float[2] y) { a = Identity(x)  y = Add(a, a) }")
    network = debugger.graph.network
    assert type(network) is nx.MultiDiGraph
    assert [network.nodes[n]["op"] for n in nx.dag_longest_path(network)][1:3] == [
        "Identity",
        "Add",
    ]
    debugger.run()
    x, add = debugger.node("x").id, debugger.node("y").id
    assert sorted(network.in_edges(add, keys=True)) == [(x, add, (0, 0)), (x, add, (0, 1))]
    assert network.nodes[add] == {"name": "y", "op": "Add", "node": debugger.node("y")}
    with pytest.raises(nx.NetworkXError, match="Frozen"):
        network.remove_node(x)

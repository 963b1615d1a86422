from dataclasses import replace

import numpy as np
import pytest

from passlens import Debugger, Status
from passlens.core.graph import Fact, Graph, Output
from tests.core.dialects.torch.calls import calls, debugger_of, graph_of
from tests.core.dialects.torch.traps import CASES, X


@pytest.mark.parametrize("case", CASES)
def test_the_shared_passes_remove_all_that_is_harmless_and_nothing_else(case):
    debugger = debugger_of(CASES[case])
    staying = [name for name in calls(debugger.graph) if not name.startswith("gone")]
    assert all(step.status is not Status.ERROR for step in debugger.run())
    assert calls(debugger.graph) == staying
    assert bool(debugger.steps) == ("gone" in CASES[case])


def test_an_unknown_op_is_taken_to_write():
    debugger = debugger_of(X + "a = aten.clone(self=x); w = mylib.fill(x=a); return x")
    debugger.run()
    assert calls(debugger.graph) == ["a", "w"]
    assert "w may write" in debugger.explain("remove-identity", "a").reason


def test_a_refusal_lapses_when_the_write_goes():
    debugger = debugger_of(CASES["copy that is written"])
    assert not debugger.matches("remove-identity")
    debugger.edit.bypass("b")
    assert len(debugger.matches("remove-identity")) == 1


def test_a_type_that_autocast_chose_stands():
    graph = graph_of(
        X
        + """a = torch.mm(x, x); b = torch.mm(x, x); c = Tensor.float(b); y = torch.add(a, c)
        return y"""
    )
    half = (Output("b", Fact.of(np.dtype("float16"), (4, 4))),)
    nodes = (replace(node, outputs=half) if node.name == "b" else node for node in graph)
    assert Debugger(Graph(graph.info, nodes, graph.edges())).run() == []


@pytest.mark.parametrize(("padding", "sizes"), [("same", "8,w"), ("valid", "6,w-2"), (2, "10,w+2")])
def test_a_layer_that_states_no_type_gets_one(padding, sizes):
    text = "x = float32[1, 3, 8, 'w']; k = ones[5, 3, 3, 3]; "
    text += f"y = nn.Conv2d(x, weight=k, padding={padding!r})"
    *_, (_, inferred) = debugger_of(text).inferring()
    assert str(inferred.output(0)) == f"float32[1,5,{sizes}]"

"""However an attribute is damaged, no note, refusal or failure is a Python exception's text."""

import re
from dataclasses import replace
from itertools import cycle, product

import numpy as np
import pytest

from passlens import Debugger, Verdict, load
from passlens.core.debugger import internals
from passlens.core.errors import reason_of
from passlens.core.graph import Delta, Kind, Opaque, Value
from passlens.core.graph.ends import model_inputs
from passlens.core.inference.facts import Facts
from passlens.core.verify.engines import Engines, Failure
from passlens.viewer.examples import TOUR
from tests.core.dialects.tensorflow.files.graphs import const, node, placeholder
from tests.core.dialects.tensorflow.inference.programs import recorded
from tests.core.dialects.tflite import models
from tests.core.dialects.torch.calls import graph_of

PYTHON = re.compile(
    r"\w+Error\b|object (is|has|of|cannot)|NoneType|unsupported operand|not supported between"
    r"|(list|tuple|string) ind|values to unpack|invalid literal|argument must|zip\(\)|ufunc"
    r"|broadcast together|concatenate (str|tuple)|: '\w+'$"
)
DAMAGE = (None, "x", (), 1.5, (-7, "a"), Opaque(b"", "?"), -3)
ONNX = """g (float[1,2,4,4] x) => (float[?,?] y) <float[2,2,1,1] w = {1, 2, 3, 4}> {
    c = Conv<strides = [1, 1], group = 1>(x, w)  t = Transpose<perm = [0, 2, 3, 1]>(c)
    u = Transpose<perm = [0, 3, 1, 2]>(t)  j = Concat<axis = 1>(u, u)  k = Cast<to = 1>(j)
    p = MaxPool<kernel_shape = [2, 2]>(k)  y = Flatten<axis = 1>(p) }"""
ONES, SAME = "list { i: 1 i: 1 i: 1 i: 1 }", 's: "SAME"'
TENSORFLOW = (
    placeholder("x", 1, 4, 4, 1)
    + const("w", "DT_FLOAT", (1, 1, 1, 4), "float_val: 2")
    + node("conv", "Conv2D", "x", "w", strides=ONES, padding=SAME, data_format='s: "NHWC"')
    + node("pool", "MaxPool", "conv", ksize=ONES, strides=ONES, padding=SAME)
    + node("space", "DepthToSpace", "pool", block_size="i: 2")
    + node("cast", "Cast", "w", DstT="type: DT_HALF")
    + node("pack", "Pack", "space", "space", axis="i: 0")
    + node("y", "Squeeze", "pack", squeeze_dims="list { i: 1 }")
)
TORCH = """x = float32[2, 4]; p = aten.permute(self=x, dims=[1, 0]); v = aten.view(self=p, size=[8])
    c = aten.cat(tensors=[v, v], dim=0); s = aten.softmax.int(self=c, dim=0); return s"""


def _file(path, content):
    path.write_bytes(content)
    return load(path).graph


GRAPHS = {
    "onnx": lambda folder: load(ONNX).graph,
    "tensorflow": lambda folder: _file(folder / "m.pbtxt", TENSORFLOW.encode()),
    "loops": lambda folder: _file(folder / "m.pb", recorded()["growing-2"].graph_def),
    "openvino": lambda folder: load(TOUR.with_name("resize.xml")).graph,
    "tflite": lambda folder: _file(folder / "m.tflite", models.dense()),
    "torch": lambda folder: graph_of(TORCH),
}


def damaged(graph):
    """Damage each attribute of each op in two ways, and mend it again."""
    nodes, ways = {each.op: each for each in graph.of_kind(Kind.OP)}, cycle(DAMAGE)
    for each in nodes.values():
        for name in (name for name in each.attrs for _ in range(2) if not name.startswith("_")):
            attrs = {k: v for k, v in {**each.attrs, name: next(ways)}.items() if v is not None}
            delta = Delta(changed=((each, replace(each, attrs=attrs)),))
            graph.apply(delta)
            yield
            graph.apply(delta.inverse())


def reasons(graph, engines, feed):
    debugger = Debugger(graph.fork())
    for each in debugger.graph:
        inferred = internals(debugger).facts.of_node(each.id)
        yield from (inferred.error, *(text for _, text in inferred.notes))
    for one, verdict in product(debugger.pipeline.passes, (Verdict.REFUSED, Verdict.ERROR)):
        yield from (outcome.reason for outcome in debugger.outcomes(one.name, verdict))
    yield from (row.message for row in engines.run(graph, [feed]) if isinstance(row, Failure))


@pytest.mark.parametrize("name", GRAPHS)
def test_no_reason_is_an_exception(name, tmp_path):
    graph = GRAPHS[name](tmp_path)
    facts = {each.id: Facts(graph)(Value(each.id)) for each in model_inputs(graph)}
    feed = {
        at: np.ones([n if isinstance(n, int) else 1 for n in fact.shape], fact.dtype)
        for at, fact in facts.items()
    }
    with Engines() as engines:
        healthy = set(reasons(graph, engines, feed))
        said = {text for _ in damaged(graph) for text in reasons(graph, engines, feed)}
    assert said - healthy
    assert not [text for text in said if PYTHON.search(text)]


def test_only_a_deliberate_sentence_is_a_reason():
    def deliberate():
        raise ValueError("the stride is zero")

    def reason(function):
        with pytest.raises((ValueError, TypeError)) as caught:
            function()
        return reason_of(caught.value, "otherwise")

    assert reason(deliberate) == "the stride is zero"
    assert reason(lambda: iter(Opaque(b"", ""))) == "otherwise"
    assert reason(lambda: np.stack([])) == "otherwise"

"""A dialect gets the shared passes from a table of traits alone."""

import sys

import numpy as np
import pytest

from passlens import Dialect
from passlens.core.dialects import definition_of, registry
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.runtime import Runtime
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait
from tests.sketch import Sketch, constant, source


class Tabled(DialectDefinition):
    name = title = "tabled"
    formats = ()
    runtime = Runtime({"plus": lambda node, inputs: [inputs[0] + inputs[1]]})
    ops = OpSet(
        {
            "copy": Trait.PURE | Trait.IDENTITY,
            "plus": Trait.PURE | Trait.COMMUTATIVE | Trait.ADD,
            "permute": OpDefinition(Trait.PURE | Trait.TRANSPOSE, order=Operand(attr="dims")),
        }
    )


@pytest.fixture
def sketch(tmp_path, monkeypatch):
    metadata = tmp_path / "tabled-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: tabled\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[passlens.dialects]\ntabled = tabled:Tabled\n")
    monkeypatch.setitem(sys.modules, "tabled", sys.modules[__name__])
    monkeypatch.syspath_prepend(tmp_path)
    registry._installed.cache_clear()
    yield Sketch(Dialect("tabled"))
    registry._installed.cache_clear()
    definition_of.cache_clear()


def test_a_table_is_enough(sketch):
    g = sketch
    x, y = g.input("x", [2, 2]), g.input("y", [2, 2])
    idle = g.op("plus", g.op("permute", g.op("copy", x), dims=(0, 1)), np.float32(0))
    sums = g.op("plus", idle, y, name="sum"), g.op("plus", y, x)
    three = g.op("plus", np.float32(1), np.float32(2))
    debugger = g.debugger(g.op("use", *sums, three, name="use"))
    debugger.run()
    assert debugger.graph.op_counts() == {"plus": 1, "use": 1}
    assert [source(debugger, "use", port).name for port in (0, 1)] == ["sum", "sum"]
    assert constant(debugger, "use", 2) == 3


def test_another_dialects_name_for_a_trait_means_nothing(sketch):
    same = sketch.op("Identity", sketch.input("x", [2]))
    assert not sketch.debugger(sketch.op("use", same)).run()


def test_an_op_under_several_keys_has_all_that_they_give():
    ops = OpSet({"a b": OpDefinition(Trait.SPLIT, data=1), "b": Trait.PURE})
    assert ops["b"] == OpDefinition(Trait.SPLIT | Trait.PURE, data=1)
    assert ops.named(Trait.PURE | Trait.ADD) == {"b"}

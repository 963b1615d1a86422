"""A recording that is put together by hand, so that it has one of everything."""

from dataclasses import replace

import onnx.parser
import pytest

import passlens
from passlens.core.debugger import internals, load
from passlens.core.debugger.provenance import Attempt, Excerpt, PassRun, Place, Program, Provenance
from passlens.core.trace.passes import recorded_pass

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[2] x) => (float[2] y) {
    [copy0] a = Identity(x)
    [tanh] b = Tanh(a)
    [copy1] c = Identity(b)
    [add] d = Add(c, c)
    [copy2] e = Identity(d)
    [sin] y = Sin(e)
}"""


def forget_second_inputs(graph):
    for node in [each for each in graph.node if each.op_type == "Identity"]:
        reader = next(each for each in graph.node if node.output[0] in each.input)
        reader.input[0] = node.input[0]
        graph.node.remove(node)


@pytest.fixture
def trace(tmp_path):
    """Step 2 of 3 breaks the graph, step 3 is a guess, and the program fails."""
    model = onnx.parser.parse_model(MODEL)
    with passlens.record() as recording:
        forget_second_inputs(model.graph)
    debugger = recording.debugger
    parts = internals(debugger)
    filler = ("    pass",) * 80
    own = Excerpt("/nowhere/opt.py", "drop", 10, ("def drop():", *filler, "    '<b>'", "    two()"))
    main = Place(Excerpt("/nowhere/main.py", "<module>", 1, ("import opt", "opt.drop()")), 2)
    name = debugger.steps[0].pass_name
    passes = PassRun("optimise", 1), PassRun(name, 2)
    sources = [
        Provenance((Place(own, 91), main), (Place(own, 91), Place(own, 92)), passes),
        Provenance((Place(own, 91), main), (Place(own, 91),), passes),
        Provenance((Place(own, 92), main), (), passes, "it ran in C++"),
    ]
    steps = [replace(s, source=source) for s, source in zip(debugger.steps, sources, strict=True)]
    parts.stepper.replay(steps, 3)
    fuse = Excerpt("/nowhere/fuse.py", "fuse", 5, ("def fuse():", "    return", "    return"))

    def attempt(position, names, reason, line):
        nodes = tuple(debugger.node(name).id for name in names)
        return Attempt(position, "fuse", nodes, names, reason, Place(fuse, line))

    attempts = (
        attempt(0, ("sin",), "no Add", 6),
        attempt(1, ("add", "copy1"), "no mask", 7),
        attempt(2, ("tanh", "add"), "no mask", 7),
    )
    parts.record.program = Program(
        ("python", "/nowhere/main.py"), "KeyError: 'c'", (main,), ("a hook is missing",), attempts
    )
    pipeline = debugger.pipeline
    passes = (*pipeline.passes, recorded_pass("fuse"))
    debugger.pipeline = replace(pipeline, passes=passes, on=pipeline.on | {"fuse"})
    debugger.save_trace(tmp_path / "run.passlens")
    return tmp_path / "run.passlens"


@pytest.fixture
def recorded(trace):
    return load(trace)

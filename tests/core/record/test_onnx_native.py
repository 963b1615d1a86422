import subprocess

import onnx
import onnxoptimizer
import onnxruntime
import onnxsim
import pytest

import passlens

MODEL = """<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) {
    a = Identity(x) b = Tanh(a) c = Abs(b) d = Identity(c) e = Tanh(d) f = Exp(e)
    g = Identity(f) y = Sin(g) }"""


def in_a_session(source, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / "out.onnx")
    onnxruntime.InferenceSession(source, options)


TOOLS = [
    ("onnxruntime", lambda path: in_a_session(path, path.parent)),
    ("onnxruntime", lambda path: in_a_session(path.read_bytes(), path.parent)),
    ("onnxoptimizer", lambda path: onnxoptimizer.optimize(onnx.load(path))),
    ("onnxsim", lambda path: onnxsim.simplify(onnx.load(path))),
    ("onnxsim", lambda path: onnxsim.simplify(str(path))),
]


@pytest.fixture
def path(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "in.onnx")
    return tmp_path / "in.onnx"


def assert_split(recording, tool, identities=0):
    (debugger,) = recording.debuggers
    assert {step.pass_name for step in debugger.steps} == {tool}
    assert all(step.source.split for step in debugger.steps)
    assert all(step.source.stack[0].excerpt.file == __file__ for step in debugger.steps)
    assert debugger.graph.op_counts().get("Identity", 0) == identities


@pytest.mark.parametrize(("tool", "run"), TOOLS)
def test_what_native_code_does_is_split_and_labelled(tool, run, path):
    with passlens.record() as recording:
        run(path)
    assert_split(recording, tool)
    assert len(recording.debugger.steps) >= 3


def test_the_version_converter_is_labelled(path):
    with passlens.record() as recording:
        onnx.version_converter.convert_version(onnx.load(path), 18)
    assert_split(recording, "convert_version", identities=3)


def test_a_file_that_a_command_writes_is_split(path):
    onnx.save(onnxoptimizer.optimize(onnx.load(path)), path.with_name("ready"), format="protobuf")
    command = ["sh", "-c", 'cp ready "$1"', "in.onnx", "out.onnx"]
    with passlens.record() as recording:
        subprocess.run(command, cwd=path.parent, check=True)
        onnx.load(path.with_name("out.onnx"))
    assert_split(recording, "sh")


def test_a_session_that_only_runs_is_not_recorded(path):
    with passlens.record() as recording:
        onnxruntime.InferenceSession(path)
    assert not recording.debuggers


def test_symbolic_shape_inference_is_no_step(path):
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    with passlens.record() as recording:
        model = onnx.load(path)
        model.graph.node[1].op_type = "Relu"
        model = SymbolicShapeInference.infer_shapes(model)
        model.graph.node[2].op_type = "Neg"
    assert [len(debugger.steps) for debugger in recording.debuggers] == [2]

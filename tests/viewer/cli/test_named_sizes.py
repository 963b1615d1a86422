import pytest

from passlens import PasslensError, load
from passlens.core.editing.literals import parse_sizes
from passlens.core.graph.ends import model_ends, model_inputs
from tests.viewer.driving import act, session_on

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[1,3,h,8] x) => (float[1,3,h,8] y) { y = Relu(x) }"""


def shapes(debugger):
    ends = (*model_inputs(debugger.graph), *model_ends(debugger.graph))
    return [str(node.outputs[0].stated.shape) for node in ends]


@pytest.mark.parametrize(
    ("typed", "sizes"),
    [
        ("batch,3,224,224", ["batch", 3, 224, 224]),
        ("Nx3x224x224", ["N", 3, 224, 224]),
        ("batchx3x224x224", ["batch", 3, 224, 224]),
        ("NxCxHxW", ["N", "C", "H", "W"]),
        ("1x3xHxW", [1, 3, "H", "W"]),
        ("1xmax_len", [1, "max_len"]),
        ("Nx-1x?", ["N", -1, -1]),
        ("1x3,4", [1, 3, 4]),
        ("x,context,idx2", ["x", "context", "idx2"]),
    ],
)
def test_sizes_may_have_names(typed, sizes):
    assert parse_sizes(typed) == sizes


def test_an_x_within_a_name_is_not_guessed_at():
    with pytest.raises(PasslensError, match='"batchxseq" may be one size or several; put commas'):
        parse_sizes("batchxseqx768")


@pytest.mark.parametrize("typed", ["N,3,rows,8", "Nx3x?x8"])
def test_the_option_python_and_the_page_agree(tmp_path, command, typed):
    (path := tmp_path / "m.onnxtxt").write_text(MODEL)
    out, trace = tmp_path / "o.onnx", tmp_path / "t.passlens"
    assert command("run", path, "--input", f"x={typed}", "-o", out, "--trace", trace).status == 0
    session = session_on(path)
    act(session, "input-shape", f"{session.debugger.node('x').id} {typed}")
    expected = shapes(session.debugger)
    assert expected == [f"[N,3,{'h' if '?' in typed else 'rows'},8]"] * 2
    for debugger in (load(out), load(trace), load(path, inputs={"x": typed})):
        assert shapes(debugger) == expected

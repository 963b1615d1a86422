import onnx
import pytest

from passlens.viewer.cli import main

TEXT = "g (float[n,2] x) => (float[n,2] y) { a = Relu(x) b = Neg(a) c = Relu(b) y = Neg(c) }"


@pytest.fixture
def passlens(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnxtxt").write_text(TEXT)

    def call(command, *words):
        with pytest.raises(SystemExit) as ended:
            main([command, "m.onnxtxt", *words])
        return ended.value.code, "".join(capsys.readouterr())

    return call


def test_edits_are_made_in_order(passlens):
    edits = ["keep-up-to b", "rename b 'the end'", "insert x 'Clip(0, 6)' a", "bypass a 0"]
    words = [word for each in (*edits, "set-input-shape x 3x2") for word in ("-e", each)]
    assert passlens("edit", "-o", "out.onnx", *words)[0] == 0
    graph = onnx.load("out.onnx").graph
    assert [node.op_type for node in graph.node] == ["Clip", "Neg"]
    assert graph.output[0].name == "the end"
    assert graph.output[0].type.tensor_type.shape.dim[0].dim_value == 3


def test_inputs_are_added_fixed_and_typed(passlens):
    def inputs(*edits):
        assert passlens("edit", "-o", "out.onnx", *(w for e in edits for w in ("-e", e)))[0] == 0
        return [onnx.helper.printable_value_info(i) for i in onnx.load("out.onnx").graph.input]

    assert inputs("set-input-shape x 2", "add-input z - a", "fix-input x 1") == ["%z[FLOAT, 2]"]
    assert inputs("set-input-shape x ?", "cut b a=float32[rows]") == ["%a[FLOAT, rows]"]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ("delete a", "b still reads it"),
        ("bypas a", 'did you mean "bypass"'),
        ("rename a", "write rename OLD NEW"),
        ("reconnect b first x", "a port is a number"),
        ("", "a verb"),
    ],
)
def test_a_refused_edit_writes_nothing(passlens, tmp_path, edit, reason):
    status, said = passlens("edit", "-o", "out.onnx", "-e", edit)
    assert (status, reason in said) == (2, True)
    assert not (tmp_path / "out.onnx").exists()


def test_a_printed_rule_loads(passlens, tmp_path):
    nodes = ("--node", "a", "--node", "b")
    assert passlens("rule", *nodes, "--occurrences") == (0, "c, y\n1 other place\n")
    (tmp_path / "mine.py").write_text(passlens("rule", *nodes)[1])
    assert "my-relu-neg" in passlens("passes", "--rules", "mine.py")[1]

import pytest

from passlens import load


def reshaping(target):
    return f"""g (float[N,3] x) => (float[A,B] y) <int64[2] to = {{{target}}}>
    {{ y = Reshape(x, to) }}"""


@pytest.mark.parametrize(
    ("target", "fits"), [("3,2", True), ("0,-1", True), ("4,2", False), ("4,-1", False)]
)
def test_a_reshape_must_keep_the_number_of_elements(target, fits):
    _, inferred = list(load(reshaping(target), inputs={"x": [2, 3]}).inferring())[-1]
    assert bool(inferred.error) != fits


def test_another_size_outdates_the_shapes_that_an_ir_states(tmp_path):
    port = '<port id="{}" precision="FP32"><dim>1</dim><dim>3</dim></port>'.format
    (tmp_path / "m.bin").touch()
    (tmp_path / "m.xml").write_text(f"""<net name="m" version="11"><layers>
        <layer id="0" name="x" type="Parameter" version="opset1">
            <data shape="1,3" element_type="f32"/><output>{port(0)}</output></layer>
        <layer id="1" name="scaled" type="GRN" version="opset1">
            <data bias="1"/><input>{port(0)}</input><output>{port(1)}</output></layer>
        <layer id="2" name="y" type="Result" version="opset1"><input>{port(0)}</input></layer>
        </layers><edges>
        <edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
        <edge from-layer="1" from-port="1" to-layer="2" to-port="0"/></edges></net>""")
    load(tmp_path / "m.xml", inputs={"x": [4, 3]}).save(tmp_path / "out.xml")
    saved = (tmp_path / "out.xml").read_text()
    assert "<dim>4</dim>" in saved
    assert "<dim>1</dim>" not in saved

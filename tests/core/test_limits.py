import tracemalloc
from pathlib import Path

import pytest

import passlens
from passlens.core import limits
from passlens.core.errors import ModelError
from passlens.core.formats import read_model
from tests.core.extremes import SHAPES, WRITERS
from tests.onnx_models import debugger_from_text, model_from_text


def nested_ifs(depth):
    body = "y0 = Relu(x)"
    for at in range(depth):
        other = f"else_branch = e () => (float[1] z{at}) {{ z{at} = Neg(x) }}"
        body = f"y{at + 1} = If(c) <{other}, then_branch = t () => (float[1] y{at}) {{ {body} }}>"
    return f"g (float[1] x, bool c) => (float[1] y{depth}) {{ {body} }}"


def test_bodies_at_the_limit_open_run_and_save(tmp_path):
    debugger = passlens.load(nested_ifs(limits.MAX_BODY_DEPTH))
    debugger.run()
    debugger.save(tmp_path / "deep.onnx")
    assert read_model(tmp_path / "deep.onnx").op_counts()["If"] == limits.MAX_BODY_DEPTH


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.onnxtxt", nested_ifs(31), "30 levels of nested bodies"),
        ("a.onnxtxt", "g (" + "seq(" * 200_000, "100 levels of nested brackets"),
        ("a.onnxtxt", ")" * 200_000 + "g (" + "seq(" * 200_000, "not valid ONNX text"),
        ("a.onnxtxt", "g () => () { y = F<a = " * 50_000, "100 levels of nested brackets"),
        ("a.pbtxt", "node { " + "attr { value { func { " * 50_000, "100 levels of nested brackets"),
        ("a.xml", "<net>" + "<a>" * 200_000, "100 levels of nested elements"),
    ],
    ids=["bodies", "types", "closed first", "graphs", "attributes", "elements"],
)
def test_deep_nesting_is_refused(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ModelError, match=cause):
        read_model(tmp_path / name)


def test_brackets_in_strings_and_comments_are_not_nesting(tmp_path):
    path = tmp_path / "a.pbtxt"
    path.write_text(f"# it's {'(' * 200}\nnode {{ name: \"\\\"{'{' * 200}\" op: '{'[' * 200}' }}")
    assert read_model(path).op_counts() == {"[" * 200: 1}


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt", ".pb", ".pbtxt", ".xml"])
def test_a_huge_file_is_refused_unread(suffix, tmp_path):
    with (path := tmp_path / f"huge{suffix}").open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ModelError, match=r"has more than [\d,]+ bytes"):
        read_model(path)


@pytest.mark.parametrize("suffix", WRITERS)
def test_too_many_nodes_are_refused(suffix, tmp_path, monkeypatch):
    WRITERS[suffix](SHAPES["chain of relus"](20), path := tmp_path / f"long{suffix}")
    monkeypatch.setattr(limits, "MAX_NODES", 10)
    with pytest.raises(ModelError, match="has more than 10 nodes"):
        read_model(path)


def test_a_small_file_cannot_claim_millions_of_tensors(tmp_path):
    many = 'op: "Unpack" attr { key: "num" value { i: 60000 } }'
    path = tmp_path / "a.pbtxt"
    path.write_text("".join(f'node {{ name: "n{at}" {many} }}' for at in range(100)))
    with pytest.raises(ModelError, match="tensors"):
        read_model(path)


@pytest.mark.parametrize("values", ["", "float_val: 1", "float_val: [1, 2]"])
def test_a_huge_constant_of_few_values_is_never_expanded(values, tmp_path):
    shape = "tensor_shape { dim { size: 20000 } dim { size: 20000 } }"
    tensor = f'attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT {shape} {values} }} }} }}'
    floats = 'attr { key: "T" value { type: DT_FLOAT } }'
    path = tmp_path / "a.pbtxt"
    path.write_text(
        f'node {{ name: "c" op: "Const" {tensor} }} node {{ name: "d" op: "Const" {tensor} }}'
        f'node {{ name: "p" op: "Pack" input: "c" input: "d" {floats} }}'
    )
    debugger = passlens.load(path, passes=["default", "lower-pack"])
    tracemalloc.start()
    try:
        assert [step.status for step in debugger.run()] == ["applied"]
        assert debugger.check(1).verdict == "unchecked"
        assert len({debugger.node(name).data for name in "cd"}) == 2
        debugger.save(tmp_path / "b.pb")
        passlens.load(path, against=tmp_path / "b.pb").run()
        for embed in (True, False):
            debugger.save_trace(tmp_path / "a.passlens", embed=embed)
            reopened = passlens.load(tmp_path / "a.passlens")
            assert not reopened.node("c").data.readable
        assert tracemalloc.get_traced_memory()[1] < limits.MAX_EXPANDED_BYTES
    finally:
        tracemalloc.stop()
    assert debugger.faults() == []
    assert read_model(tmp_path / "b.pb").weight_bytes > 2 * 4 * 20000**2


@pytest.mark.parametrize(
    ("nodes", "error"),
    [
        ("y = Relu(x, x)", "Relu takes 1 input, not 2"),
        ("y = Add(x)", "Add takes 2 inputs, not 1"),
        ("y = Sum()", "Sum takes at least 1 input, not 0"),
        ("y = Gemm(x)", "Gemm takes 2 to 3 inputs, not 1"),
        ("y, z = Tanh(x)", "Tanh gives 1 output, not 2"),
        ('y = Add("", x)', "Add needs its input 0, which is left out"),
        ("y = Constant<value_float = 1.0>(x)", "Constant takes 0 inputs, not 1"),
    ],
)
def test_a_standard_node_with_the_wrong_number_of_ports_is_an_error(nodes, error):
    debugger = debugger_from_text(f"g (float[4] x) => (float[4] y) {{ {nodes} }}")
    assert [(step.pass_name, step.reason) for step in debugger.run()] == [("infer", f"y: {error}")]


@pytest.mark.parametrize("shape", ["4", "100000,100000"])
def test_an_onnx_constant_with_too_few_values_is_a_fault(shape):
    text = f"g (float[1] x) => (float[] y) <float[{shape}] w = {{1, 2}}> {{ y = Mul(x, w) }}"
    (fault,) = debugger_from_text(text).faults()
    assert fault.message.startswith('the constant "w" has a shape of')


@pytest.mark.parametrize("location", [b"\xff\xff", b"a\n"])
def test_weights_at_a_garbled_location_are_a_fault(location, tmp_path):
    text = 'g (float[1] x) => (float[1] y) <float[1] w = ["location": "@@"]> { y = Mul(x, w) }'
    path = tmp_path / "a.onnx"
    path.write_bytes(model_from_text(text).SerializeToString().replace(b"@@", location))
    (fault,) = passlens.load(path).faults()
    assert fault.message == 'the weights of "w" have no valid location'


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
    counts = ("NODES", "TENSORS", "BODY_DEPTH", "NESTING", "RANK")
    assert all(f"| {getattr(limits, f'MAX_{name}'):,}" in manual for name in counts)
    for size in (limits.MAX_TEXT_BYTES, limits.MAX_EXPANDED_BYTES):
        assert f"| {size >> 20} MiB" in manual
